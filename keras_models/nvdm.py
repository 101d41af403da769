"""The neural variational document model (Miao et al., 2016), alone or with a classifier."""

from typing import Any

import keras
import numpy as np
from keras import ops

from keras_models import replicas
from keras_models.bag_encoder import BagEncoder
from keras_models.label_threshold import LabelThreshold
from keras_models.objective_model import UNLABELED, ObjectiveModel, mean_bound, mean_where
from keras_models.sequence_classifier import as_class_indices, cross_entropy
from keras_models.tokens import Tensor, as_float32

# The evidence is per word. These damp a short document's, bring it to about unit size, and cap it.
EVIDENCE_PRIOR_WORDS = 10.0
EVIDENCE_GAIN = 10.0
EVIDENCE_LIMIT = 3.0


@keras.saving.register_keras_serializable("ssvae")
class NVDM(ObjectiveModel):
    """A VAE over bags of words, whose decoder draws each word from `softmax(W z + b)`.

    Takes `counts` of shape `(batch, vocabulary_size)`. Without a `classifier` it is unsupervised,
    and calling it returns the mean of z. With one, which maps z to logits, it is NVDM + MLP:
    calling it returns class probabilities, and it minimises

        alpha · mean(cross-entropy of labelled rows) - mean(ELBO of all rows)

    Labels are class indices, with -1 for an unlabelled row. With a `threshold` the task is
    multi-label: labels are multi-hot, an unlabelled row is all -1, and `select` gives each
    document's set. `softmax_labels` scores such labels by one softmax, as the poster does, in place
    of a sigmoid each. For `labeled_share`, see `SSVAE`.
    """

    terms = ("loss", "classification_loss", "word_loss", "kl")

    def __init__(
        self,
        vocabulary_size: int,
        encoder: BagEncoder,
        classifier: keras.layers.Layer | None = None,
        threshold: LabelThreshold | None = None,
        softmax_labels: bool = False,
        alpha: float = 50.0,
        labeled_share: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size = vocabulary_size
        self.encoder = encoder
        self.decoder = keras.layers.Dense(vocabulary_size)
        self.classifier = classifier
        self.threshold = threshold
        self.softmax_labels = softmax_labels
        self.alpha = alpha
        self.labeled_share = labeled_share
        self.seed_generator = keras.random.SeedGenerator()

    def build(self, input_shape: Any = None) -> None:
        latent_shape = (None, self.encoder.latent_dim)
        if not self.encoder.built:
            self.encoder.build((None, self.vocabulary_size))
        for part in (self.decoder, self.classifier, self.threshold):
            if part is not None and not part.built:
                part.build(latent_shape)

    def adapt(self, word_counts: np.ndarray, document_counts: np.ndarray, documents: int) -> None:
        """Start the decoder as the unigram model, and give the encoder its IDF."""
        self.decoder.bias.assign(np.log((word_counts + 1.0) / (word_counts + 1.0).sum()))
        self.encoder.adapt(document_counts, documents)

    def posterior(
        self, counts: Tensor, noise: Tensor | None = None, training: bool = False
    ) -> tuple[Tensor, Tensor]:
        """z and each unit's KL: `(batch, latent_dim)`. Without `noise`, z is the mean."""
        counts = as_float32(counts)
        return self.encoder(counts, noise, self._evidence(counts), training=training)

    def _evidence(self, counts: Tensor) -> Tensor:
        """The slope of the log-likelihood at z = 0.

        With the length, it determines the true posterior. An MLP alone learns the training
        documents' posteriors by heart, and misses those of new ones.
        """
        length = ops.sum(counts, axis=1, keepdims=True)
        surplus = counts - length * ops.softmax(self.decoder.bias)
        slope = ops.stop_gradient(ops.matmul(surplus, ops.transpose(self.decoder.kernel)))
        scaled = EVIDENCE_GAIN * slope / (length + EVIDENCE_PRIOR_WORDS)
        return EVIDENCE_LIMIT * ops.tanh(scaled / EVIDENCE_LIMIT)

    def call(self, counts: Tensor) -> Tensor:
        latent, _ = self.posterior(counts)
        return latent if self.classifier is None else self._scores(self.classifier(latent))

    def select(self, counts: Tensor) -> tuple[Tensor, Tensor]:
        """For a multi-label model, the scores and whether each passes the document's threshold."""
        if self.classifier is None or self.threshold is None:
            raise ValueError("Only a model with a classifier and a threshold selects labels.")
        latent, _ = self.posterior(counts)
        scores = self._scores(self.classifier(latent))
        return scores, scores > self.threshold(latent)[:, None]

    def _scores(self, logits: Tensor) -> Tensor:
        independent = self.threshold is not None and not self.softmax_labels
        return (ops.sigmoid if independent else ops.softmax)(as_float32(logits))

    def bounds(self, counts: Tensor, noise: Tensor) -> Tensor:
        """Each document's ELBO, KL included, at the z that standard normal `noise` picks."""
        latent, kl = self.posterior(counts, noise)
        return self._log_likelihood(counts, latent) - ops.sum(kl, axis=1)

    def _log_likelihood(self, counts: Tensor, latent: Tensor) -> Tensor:
        return ops.sum(counts * ops.log_softmax(as_float32(self.decoder(latent))), axis=1)

    def objective(self, counts: Tensor, labels: Tensor, training: bool) -> dict[str, Tensor]:
        counts = as_float32(counts)
        labeled = ops.not_equal(ops.reshape(labels, (ops.shape(counts)[0], -1))[:, 0], UNLABELED)
        shape = (ops.shape(counts)[0], self.encoder.latent_dim)
        noise = keras.random.normal(shape, seed=self.seed_generator)
        latent, kl = self.posterior(counts, noise, training)
        kl = ops.sum(kl, axis=1)
        log_likelihood = self._log_likelihood(counts, latent)
        classification_loss = self._label_loss(latent, labels, labeled, training)
        bound = mean_bound(log_likelihood - kl, labeled, self.labeled_share)
        return {
            "loss": self.alpha * classification_loss - bound,
            "classification_loss": classification_loss,
            "word_loss": replicas.ratio(kl - log_likelihood, counts),
            "kl": replicas.mean(kl),
        }

    def _label_loss(
        self, latent: Tensor, labels: Tensor, labeled: Tensor, training: bool
    ) -> Tensor:
        if self.classifier is None or self.alpha == 0:
            return ops.zeros(())
        logits = as_float32(self.classifier(latent, training=training))
        if self.threshold is None:
            return cross_entropy(ops.log_softmax(logits), as_class_indices(labels))
        labels = ops.reshape(ops.cast(labels, logits.dtype), (ops.shape(logits)[0], -1))
        targets = ops.maximum(labels, 0.0) + ops.zeros_like(logits)
        if self.softmax_labels:
            shares = ops.divide_no_nan(targets, ops.sum(targets, axis=1, keepdims=True))
            losses = -shares * ops.log_softmax(logits)
        else:
            losses = ops.binary_crossentropy(targets, logits, from_logits=True)
        regression = self.threshold.regression_loss(latent, self._scores(logits), targets, labeled)
        return mean_where(ops.sum(losses, axis=1), labeled) + regression

    def get_config(self) -> dict[str, Any]:
        serialize = keras.saving.serialize_keras_object
        return {
            **super().get_config(),
            "vocabulary_size": self.vocabulary_size,
            "encoder": serialize(self.encoder),
            "classifier": serialize(self.classifier),
            "threshold": serialize(self.threshold),
            "softmax_labels": self.softmax_labels,
            "alpha": self.alpha,
            "labeled_share": self.labeled_share,
        }
