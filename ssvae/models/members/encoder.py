"""A linear head on a pretrained encoder's sentence vectors."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from ssvae.features.encoder.spec import EncoderSpec
from ssvae.features.encoder.text_encoder import TextEncoder
from ssvae.models.members.member import Batch, Member, Weights
from ssvae.models.model import Basis


class EncoderMember(Member):
    kind = "encoder"
    is_slow = True

    def __init__(self, basis: Basis, encoder: TextEncoder | dict[str, Any]) -> None:
        """`encoder` is a pretrained one, or the spec of one whose weights are still to load."""
        if not isinstance(encoder, TextEncoder):
            encoder = TextEncoder(EncoderSpec.model_validate(encoder))
        self.encoder = encoder
        self.vectors: Callable[[tf.Tensor], tf.Tensor] = encoder
        self.head = keras.layers.Dense(len(basis.classes), kernel_initializer="zeros")
        self.head.build((None, encoder.network.width))
        self.weights = Weights(encoder.network, self.head)

    def logits(self, batch: Batch) -> tf.Tensor:
        return self.head(self.vectors(batch.texts))

    def config(self) -> dict[str, Any]:
        return {"encoder": self.encoder.spec.model_dump()}

    @property
    def lookup_tables(self) -> list[tf.Module]:
        return [self.encoder.word_pieces]
