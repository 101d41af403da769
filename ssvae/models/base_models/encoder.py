"""A linear head on a pretrained encoder's vectors."""

import math
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_models.resemblance import Resemblance
from ssvae.features.encoder.spec import EncoderSpec
from ssvae.features.encoder.text_encoder import TextEncoder
from ssvae.models.base_models.base_model import BaseClassifier, Batch, Weights
from ssvae.models.model import Basis


class EncoderBase(BaseClassifier):
    kind = "encoder"
    is_slow = embeds = True

    def __init__(
        self, basis: Basis, encoder: TextEncoder | dict[str, Any], has_prototypes: bool = False
    ) -> None:
        """`encoder` is a pretrained one, or the spec of one whose weights are still to load.

        The head's kernel has a block of rows for each layer that is read, in their order.
        With `has_prototypes`, all of a text's logits rise with its nearness to a class. A softmax
        ignores that, and `in_scope` does not.
        """
        if not isinstance(encoder, TextEncoder):
            encoder = TextEncoder(EncoderSpec.model_validate(encoder))
        self.encoder = encoder
        self.head = keras.layers.Dense(len(basis.classes), kernel_initializer="zeros")
        self.head.build((None, math.prod(encoder.spec.architecture.shape)))
        layers = [self.head]
        self.similarity = None
        if has_prototypes:
            self.similarity = Resemblance(encoder.network.width, len(basis.classes))
            layers.append(self.similarity)
        self.weights, self.frozen = Weights(*layers), Weights(encoder.network)

    def logits(self, batch: Batch) -> tf.Tensor:
        vectors = self.encoder.layers(batch.texts)
        logits = self.head(tf.reshape(vectors, [-1, self.head.kernel.shape[0]]))
        return logits if self.similarity is None else logits + self.similarity(vectors[:, -1])

    def embed(self, batch: Batch) -> tf.Tensor:
        return self.encoder(batch.texts)

    def describe(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        config, arrays = self.encoder.describe()
        arrays["head.kernel"], arrays["head.bias"] = self.head.get_weights()
        if self.similarity is not None:
            arrays["centre"], arrays["prototypes"] = self.similarity.get_weights()
        return config | {"kind": self.kind}, arrays

    def config(self) -> dict[str, Any]:
        return {
            "encoder": self.encoder.spec.model_dump(),
            "has_prototypes": self.similarity is not None,
        }

    @property
    def lookup_tables(self) -> list[tf.Module]:
        return [self.encoder.word_pieces]
