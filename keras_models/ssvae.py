"""The semisupervised sequential variational autoencoder (Xu and Tan, 2019)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops

from keras_models import replicas
from keras_models.candidates import Candidates, every_label, indices_where
from keras_models.estimators import Enumeration, MovingAverageSampling
from keras_models.objective_model import UNLABELED, mean_bound
from keras_models.sequence_classifier import SequenceClassifier, as_class_indices, cross_entropy
from keras_models.sequence_decoder import SequenceDecoder
from keras_models.sequence_encoder import SequenceEncoder
from keras_models.tokens import Tensor, padding_mask_of, shift_for_decoding


class Reconstruction(NamedTuple):
    """The parts of eq. 1, with one row per candidate."""

    word_log_probabilities: Tensor  # (candidates, length + 1), ending with END; 0 at padding
    lengths: Tensor  # END included
    kl: Tensor
    charged_kl: Tensor  # with every unit's raised to `free_bits`
    log_prior: Tensor

    def bound(self, kl_weight: Tensor = 1.0) -> Tensor:
        words = ops.sum(self.word_log_probabilities, axis=1)
        return words + self.log_prior - kl_weight * self.charged_kl


@keras.saving.register_keras_serializable("ssvae")
class SSVAE(SequenceClassifier):
    """A classifier that also learns from unlabelled texts, by helping to reconstruct them.

    Fit it on `token_ids` of shape `(batch, length)`, padded at the end with 0, and on class
    indices, with -1 for an unlabelled text. Ids 1 to 3 are reserved for unknown words and a
    text's start and end. Calling it returns class probabilities. It minimises eq. 3 per text:

        alpha · mean(cross-entropy) - r · mean(L) - (1 - r) · mean(U)

    where L and U are the bounds of eqs. 1 and 2, and `γ = alpha / r`.

    Args:
        embedding: shared by the classifier, the encoder and the decoder.
        classifier: see `SequenceClassifier`.
        estimator: how the label of an unlabelled text is marginalised. Exactly, by default.
        labeled_share: r, the labelled share of the data set. By default, of the batch.
        class_prior: p(y). Uniform by default.
        reweighting: weigh each word in the classifier's reward by its attention (eq. 24).
        per_token_reward: leave the rewards of eqs. 24 and 26 as means per word, as the paper
            does. Otherwise they are scaled by the text's length, so that a skewed prior does not
            swamp them.
        free_bits: in training, the nats that each unit of z may carry at no cost (Kingma et al.,
            2016). Without them or `KLAnnealing`, the decoder learns to do without z.
        perturbation: see `SequenceClassifier`. Its term covers the unlabelled texts too, and is
            added to the cross-entropy.
    """

    terms = ("loss", "classification_loss", "word_loss", "kl")

    def __init__(
        self,
        embedding: keras.layers.Embedding,
        classifier: keras.Model,
        encoder: SequenceEncoder,
        decoder: SequenceDecoder,
        estimator: keras.layers.Layer | None = None,
        alpha: float = 2.0,
        labeled_share: float | None = None,
        class_prior: Sequence[float] | None = None,
        reweighting: bool = False,
        per_token_reward: bool = False,
        *,
        free_bits: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(embedding, classifier, **kwargs)
        self.encoder = encoder
        self.decoder = decoder
        self.estimator = Enumeration() if estimator is None else estimator
        self.alpha = alpha
        self.labeled_share = labeled_share
        self.reweighting = reweighting
        self.per_token_reward = per_token_reward
        self.free_bits = free_bits
        self.kl_weight = self.add_weight((), "ones", trainable=False, name="kl_weight")
        self.log_prior = self.add_weight(
            (decoder.class_count,), "zeros", trainable=False, name="log_prior"
        )
        self.set_class_prior([1.0] * decoder.class_count if class_prior is None else class_prior)

    def set_class_prior(self, weights: Sequence[float] | np.ndarray) -> None:
        prior = np.asarray(weights, float)
        self.log_prior.assign(np.log(prior / prior.sum()))

    def build(self, input_shape: Any = None) -> None:
        super().build(input_shape)
        for part in (self.encoder, self.decoder):
            if not part.built:
                part.build((None, None, self.embedding.output_dim))

    def reconstruct(
        self,
        token_ids: Tensor,
        embeddings: Tensor,
        candidates: Candidates,
        sample: bool = True,
        training: bool = False,
    ) -> Reconstruction:
        latent, kl = self.encoder(
            embeddings, padding_mask_of(token_ids), candidates, sample=sample, training=training
        )
        previous_ids, target_ids = shift_for_decoding(token_ids)
        log_probabilities = self.decoder(
            self.embedding(previous_ids), target_ids, candidates, latent, training=training
        )
        mask = candidates.spread(ops.cast(padding_mask_of(target_ids), log_probabilities.dtype))
        return Reconstruction(
            log_probabilities * mask,
            ops.sum(mask, axis=1),
            ops.sum(kl, axis=1),
            ops.sum(ops.maximum(kl, self.free_bits) if training and self.free_bits else kl, axis=1),
            ops.take(self.log_prior, candidates.labels),
        )

    def objective(self, token_ids: Tensor, labels: Tensor, training: bool) -> dict[str, Tensor]:
        token_ids, labels = ops.cast(token_ids, "int32"), as_class_indices(labels)
        embeddings, padding_mask = self.embed(token_ids, training)
        log_q, attention, unsteadiness = self.classify_steadily(embeddings, padding_mask, training)

        # One decoder batch: each labelled text with its label, then the others' candidates.
        labeled = indices_where(ops.not_equal(labels, UNLABELED))
        unlabeled = indices_where(ops.equal(labels, UNLABELED))
        unlabeled_log_q = ops.take(log_q, unlabeled, axis=0)
        proposed = self.estimator.propose(unlabeled_log_q)
        given = Candidates(labeled, ops.take(labels, labeled))
        candidates = given.followed_by(Candidates.of(unlabeled, proposed))
        parts = self.reconstruct(token_ids, embeddings, candidates, training=training)
        bounds = parts.bound(self.kl_weight)
        rewards, scale = self._rewards(parts, candidates, attention)

        def per_unlabeled_text(values: Tensor) -> Tensor:
            return ops.reshape(values[ops.shape(labeled)[0] :], (-1, proposed.shape[1]))

        weights, surrogate = self.estimator(
            unlabeled_log_q,
            proposed,
            ops.stop_gradient(per_unlabeled_text(rewards)),
            per_unlabeled_text(scale)[:, 0],
            training=training,
        )
        # The autoencoder learns from the bounds, and the classifier from the surrogate, which
        # adds its gradient and not its value.
        unlabeled_bounds = (
            ops.sum(ops.stop_gradient(weights) * per_unlabeled_text(bounds), axis=1)
            + (surrogate - ops.stop_gradient(surrogate))
            - ops.sum(ops.exp(unlabeled_log_q) * unlabeled_log_q, axis=1)
        )
        bound = mean_bound(
            ops.concatenate([bounds[: ops.shape(labeled)[0]], unlabeled_bounds]),
            ops.concatenate([ops.ones_like(labeled, "bool"), ops.zeros_like(unlabeled, "bool")]),
            self.labeled_share,
        )
        classification_loss = cross_entropy(log_q, labels)
        return {
            "loss": self.alpha * (classification_loss + unsteadiness) - bound,
            "classification_loss": classification_loss,
            "word_loss": -replicas.ratio(parts.word_log_probabilities, parts.lengths),
            "kl": replicas.mean(parts.kl),
        }

    def _rewards(
        self, parts: Reconstruction, candidates: Candidates, attention: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """Each candidate's reward to the classifier, and the factor by which length swells it."""
        if self.reweighting:
            if attention is None:
                raise ValueError("Reweighting needs a classifier that returns `attention`.")
            attention = ops.divide_no_nan(attention, ops.sum(attention, axis=1, keepdims=True))
            weighted = candidates.spread(attention) * parts.word_log_probabilities[:, :-1]
            per_word = ops.sum(weighted, axis=1)
        else:
            per_word = ops.sum(parts.word_log_probabilities, axis=1) / parts.lengths
        normalised = self.reweighting or isinstance(self.estimator, MovingAverageSampling)
        literal = normalised and self.per_token_reward
        scale = ops.ones_like(parts.lengths) if literal else parts.lengths
        return per_word * scale + parts.log_prior - self.kl_weight * parts.charged_kl, scale

    def label_bounds(self, token_ids: Tensor) -> Tensor:
        """`L(x, y)` for every label, `(batch, class_count)`: the full softmax, z at its mean."""
        embeddings, _ = self.embed(token_ids)
        parts = self.reconstruct(token_ids, embeddings, self._all_candidates(token_ids), False)
        return ops.reshape(parts.bound(), (-1, self.decoder.class_count))

    def posterior(self, token_ids: Tensor) -> tuple[Tensor, Tensor]:
        """The mean of z and each unit's KL, averaged over `q(y|x)`: `(batch, latent_dim)`."""
        embeddings, padding_mask = self.embed(token_ids)
        q = ops.exp(self.classify(embeddings, padding_mask)[0])[:, :, None]
        candidates = self._all_candidates(token_ids)
        shape = (-1, self.decoder.class_count, self.encoder.latent_dim)
        mean, kl = self.encoder(embeddings, padding_mask, candidates, sample=False)
        return ops.sum(q * ops.reshape(mean, shape), 1), ops.sum(q * ops.reshape(kl, shape), 1)

    def _all_candidates(self, token_ids: Tensor) -> Candidates:
        texts = ops.arange(ops.shape(token_ids)[0], dtype="int32")
        return Candidates.of(texts, every_label(texts, self.decoder.class_count))

    def get_config(self) -> dict[str, Any]:
        serialize = keras.saving.serialize_keras_object
        return {
            **super().get_config(),
            "encoder": serialize(self.encoder),
            "decoder": serialize(self.decoder),
            "estimator": serialize(self.estimator),
            "alpha": self.alpha,
            "labeled_share": self.labeled_share,
            "class_prior": np.exp(self.log_prior.numpy()).tolist(),
            "reweighting": self.reweighting,
            "per_token_reward": self.per_token_reward,
            "free_bits": self.free_bits,
        }
