"""SSVAE's objective, end to end: a pretrained transformer is the classifier."""

from typing import Any

import numpy as np
from keras import ops

from keras_models.sentence_encoder import SentenceEncoder
from keras_models.tokens import Tensor
from keras_models.vector_ssvae import VectorSSVAE

PADDING = -1


class EncoderSSVAE(VectorSSVAE):
    """`VectorSSVAE` on the vectors of an `encoder`, whose blocks the gradients train too.

    Fit it on `(token_ids, evidence)`. `token_ids` is `(batch, length)`, padded with -1. The
    embeddings stay frozen, so that words without a label keep their place among the others.
    """

    def __init__(self, encoder: SentenceEncoder, class_count: int, **kwargs: Any) -> None:
        super().__init__(class_count, **kwargs)
        self.encoder = encoder
        encoder.trainable = True
        for table in (encoder.words, encoder.positions, *encoder.more_words):
            if table is not None:  # ModernBERT has no table of positions.
                table.trainable = False
        self.centre = self.add_weight((encoder.width,), "zeros", trainable=False, name="centre")
        self.scale = self.add_weight((), "ones", trainable=False, name="scale")
        self.build((None, encoder.width))

    def standardise(self, vectors: np.ndarray) -> None:
        """Some encoders put all texts in a narrow cone. `vectors` are the encoder's own."""
        self.centre.assign(vectors.mean(axis=0))
        self.scale.assign(1 / np.sqrt(vectors.var(axis=0).mean() + 1e-12))

    def standardised(self, vectors: Tensor) -> Tensor:
        return ops.subtract(vectors, self.centre) * self.scale

    def vectors_of(self, token_ids: Tensor) -> Tensor:
        layers = self.encoder(ops.maximum(token_ids, 0), token_ids != PADDING)
        return self.standardised(layers[:, -1])

    def call(self, token_ids: Tensor) -> Tensor:
        return super().call(self.vectors_of(token_ids))

    def objective(self, inputs: Tensor, labels: Tensor, training: bool) -> dict[str, Tensor]:
        token_ids, evidence = inputs
        return super().objective((self.vectors_of(token_ids), evidence), labels, training)
