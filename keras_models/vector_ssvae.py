"""SSVAE's objective on the vectors of a frozen sentence encoder."""

from typing import Any

import keras
import numpy as np
from keras import ops

from keras_models.gaussian_decoder import GaussianDecoder
from keras_models.objective_model import UNLABELED, ObjectiveModel, mean_bound, mean_where
from keras_models.tokens import Tensor

BALANCING_STEPS = 10


@keras.saving.register_keras_serializable("ssvae")
class VectorSSVAE(ObjectiveModel):
    """A linear classifier that also learns from unlabelled texts, by helping to explain them.

    Fit it on `(vectors, evidence)` and on class indices, with -1 for an unlabelled text. `vectors`
    is `(batch, width)`, centred and of mean variance 1. `evidence` is `(batch, class_count)`: any
    other decoder's `log p(text|y)`, up to a constant a row, or zeros. Calling it on `vectors`
    returns `q(y|x)`. It minimises eq. 3 per text, with no z and with the label summed out:

        q(y|x)  = softmax(x W + b + log p(y))
        L(x, y) = log N(x; μ_y, variance · I) + evidence_y + log p(y) + λ_y         (eq. 1)
        U(x)    = Σ_y q(y|x) (L(x, y) - log q(y|x))                                 (eq. 2)
        loss    = alpha · mean(cross-entropy) - r · mean(L) - (1 - r) · mean(U)     (eq. 3)

    Gradients train W and b. Between runs of `fit`, `decoder.adapt` sets μ from q and the labels,
    and `set_prior` sets p(y) and λ.

    The cross-entropy leaves p(y) out of q, so draw the labelled rows evenly from the classes.

    Args:
        labeled_share: r, the labelled share of the data set. By default, of the batch.
        noise: the deviation of the Gaussian noise on the classifier's input, in training.
    """

    terms = ("loss", "classification_loss", "bound")

    def __init__(
        self,
        class_count: int,
        alpha: float = 1.0,
        labeled_share: float | None = None,
        variance: float = 20.0,
        noise: float = 0.9,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{"dtype": "float32", **kwargs})
        self.class_count = class_count
        self.alpha = alpha
        self.labeled_share = labeled_share
        self.noise = noise
        self.seed = seed
        self.seeds = keras.random.SeedGenerator(seed)
        self.classifier = keras.layers.Dense(
            class_count, kernel_initializer="zeros", dtype="float32"
        )
        self.decoder = GaussianDecoder(class_count, variance)
        even = keras.initializers.Constant(-float(np.log(class_count)))
        self.log_prior = self.add_weight((class_count,), even, trainable=False, name="log_prior")
        self.balance = self.add_weight((class_count,), "zeros", trainable=False, name="balance")

    def build(self, vectors_shape: tuple[int | None, ...]) -> None:
        self.classifier.build(vectors_shape)
        self.decoder.build(vectors_shape)

    def call(self, vectors: Tensor) -> Tensor:
        return ops.softmax(self.classifier(vectors) + self.log_prior)

    def objective(self, inputs: Tensor, labels: Tensor, training: bool) -> dict[str, Tensor]:
        vectors, evidence = inputs
        bounds = self.decoder(ops.stop_gradient(vectors)) + evidence + self.log_prior + self.balance
        if training:
            vectors += keras.random.normal(ops.shape(vectors), stddev=self.noise, seed=self.seeds)
        logits = self.classifier(vectors)
        log_q = ops.log_softmax(logits + self.log_prior)

        labeled = ops.not_equal(labels, UNLABELED)
        given = ops.one_hot(ops.cast(labels, "int32"), self.class_count)
        bounds = ops.where(
            labeled,
            ops.sum(given * bounds, axis=1),
            ops.sum(ops.exp(log_q) * (bounds - log_q), axis=1),
        )
        bound = mean_bound(bounds, labeled, self.labeled_share)
        classification_loss = mean_where(-ops.sum(given * ops.log_softmax(logits), axis=1), labeled)
        return {
            "loss": self.alpha * classification_loss - bound,
            "classification_loss": classification_loss,
            "bound": bound,
        }

    def set_prior(
        self, prior: np.ndarray, vectors: np.ndarray, evidence: np.ndarray, weights: np.ndarray
    ) -> None:
        """Set p(y), and λ so that the decoders give each class that share of these texts."""
        means = self.decoder.means.numpy()
        likelihoods = (vectors @ means - np.sum(means**2, axis=0) / 2) / self.decoder.variance
        self.log_prior.assign(np.log(prior))
        self.balance.assign(sinkhorn(likelihoods + evidence, prior, weights) - np.log(prior))

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "class_count": self.class_count,
            "alpha": self.alpha,
            "labeled_share": self.labeled_share,
            "variance": self.decoder.variance,
            "noise": self.noise,
            "seed": self.seed,
        }


def sinkhorn(logits: np.ndarray, prior: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The bias under which `softmax(logits + bias)` has the mean `prior`, over weighted rows.

    Without it, the class that starts ahead would take all the unlabelled texts.
    """
    odds = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -30), dtype=float)
    scales = prior
    for _ in range(BALANCING_STEPS):
        scales = prior * weights.sum() / (odds.T @ (weights / (odds @ scales)))
    return np.log(scales).astype(np.float32)
