"""SSVAE's encoder q(z|x,y)."""

from typing import Any

import keras
from keras import ops

from keras_models.candidates import Candidates
from keras_models.gaussian_posterior import GaussianPosterior
from keras_models.hoisted_lstm import states_of
from keras_models.recurrent_classifier import normalisation
from keras_models.tokens import Tensor, pool


@keras.saving.register_keras_serializable("ssvae")
class SequenceEncoder(keras.layers.Layer):
    """An LSTM over the text, joined with the label to give a Gaussian over z (eqs. 6 to 9).

    Takes `embeddings` of shape `(texts, length, embedding_dim)`, their `padding_mask`, and the
    `candidates` to encode. The LSTM does not depend on the label, so it runs once per text, and a
    text's candidates share its dropout mask and its noise. Returns z and the KL of each unit,
    both `(candidates, latent_dim)`. z is a sample when `sample` is true, and else the mean.
    """

    def __init__(
        self,
        class_count: int,
        units: int = 64,
        latent_dim: int = 16,
        pooling: str = "mean",
        dropout: float = 0.5,
        batch_norm: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.class_count = class_count
        self.units = units
        self.latent_dim = latent_dim
        self.pooling = pooling
        self.batch_norm = batch_norm
        self.rnn = keras.layers.LSTM(units, return_sequences=True)
        self.normalisation = normalisation(batch_norm)
        self.dropout = keras.layers.Dropout(dropout)
        self.posterior = GaussianPosterior(latent_dim)
        self.seed_generator = keras.random.SeedGenerator()

    def build(self, embeddings_shape: tuple[int | None, ...]) -> None:
        self.rnn.build(embeddings_shape)
        self.normalisation.build((None, self.units))
        self.posterior.build((None, self.units + self.class_count))

    def call(
        self,
        embeddings: Tensor,
        padding_mask: Tensor,
        candidates: Candidates,
        sample: bool = True,
        training: bool = False,
    ) -> tuple[Tensor, Tensor]:
        pooled = pool(states_of(self.rnn, embeddings, training), padding_mask, self.pooling)
        pooled = self.dropout(self.normalisation(pooled, training=training), training=training)
        labels = ops.one_hot(candidates.labels, self.class_count)
        features = ops.concatenate([candidates.spread(pooled), labels], axis=-1)
        if not sample:
            return self.posterior(features)
        shape = (ops.shape(pooled)[0], self.latent_dim)
        noise = keras.random.normal(shape, seed=self.seed_generator)
        return self.posterior(features, candidates.spread(noise))

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "class_count": self.class_count,
            "units": self.units,
            "latent_dim": self.latent_dim,
            "pooling": self.pooling,
            "dropout": self.dropout.rate,
            "batch_norm": self.batch_norm,
        }
