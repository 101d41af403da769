"""NVDM's inference network."""

from typing import Any

import keras
import numpy as np
from keras import ops

from keras_models.gaussian_posterior import GaussianPosterior
from keras_models.tokens import Tensor, as_float32

# A unit-length row spread over thousands of words would barely move a freshly initialised layer.
INPUT_NORM = 10.0


@keras.saving.register_keras_serializable("ssvae")
class BagEncoder(keras.layers.Layer):
    """An MLP from a bag of words to a Gaussian over z.

    Takes `counts` of shape `(batch, vocabulary_size)` and, like `GaussianPosterior`, optional
    `noise`; returns z and the KL of each unit. The MLP sees normalised TF-IDF and the log of the
    length, so a huge document cannot overflow it. `word_dropout` hides words while training.
    Optional `evidence`, of shape `(batch, latent_dim)`, joins the MLP's output.
    """

    def __init__(
        self,
        hidden_units: int = 500,
        latent_dim: int = 50,
        word_dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.autocast = False
        self.latent_dim = latent_dim
        self.word_dropout = keras.layers.Dropout(word_dropout)
        self.hidden = keras.layers.Dense(hidden_units, activation="relu")
        self.posterior = GaussianPosterior(latent_dim)

    def build(self, counts_shape: tuple[Any, ...]) -> None:
        self.idf = self.add_weight((counts_shape[-1],), "ones", trainable=False, name="idf")
        self.hidden.build((None, counts_shape[-1] + 1))
        self.posterior.build((None, self.hidden.units + 1 + self.latent_dim))

    def adapt(self, document_counts: np.ndarray, documents: int) -> None:
        self.idf.assign(1.0 + np.log((1.0 + documents) / (1.0 + document_counts)))

    def call(
        self,
        counts: Tensor,
        noise: Tensor | None = None,
        evidence: Tensor | None = None,
        training: bool = False,
    ) -> tuple[Tensor, Tensor]:
        weights = as_float32(self.word_dropout(ops.log1p(counts) * self.idf, training=training))
        norms = ops.sqrt(ops.sum(ops.square(weights), axis=1, keepdims=True))
        log_length = ops.log1p(ops.sum(counts, axis=1, keepdims=True)) - 4.0
        features = weights * ops.divide_no_nan(INPUT_NORM, norms)
        hidden = self.hidden(ops.concatenate([features, log_length], axis=1))
        if evidence is None:
            evidence = ops.zeros((ops.shape(counts)[0], self.latent_dim))
        return self.posterior(ops.concatenate([hidden, log_length, evidence], axis=1), noise)

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "hidden_units": self.hidden.units,
            "latent_dim": self.latent_dim,
            "word_dropout": self.word_dropout.rate,
        }
