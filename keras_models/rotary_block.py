"""One layer of ModernBERT."""

from typing import Any

import numpy as np
from keras import ops

from keras_models.tokens import Tensor
from keras_models.transformer_block import TransformerBlock, frozen_dense

# Finite in float16, so that padding with no real token in its window gives no NaN.
OUT_OF_WINDOW = -1e4


class RotaryBlock(TransformerBlock):
    """Self-attention and then a gated GELU network, each of normalised input, and added to it.

    Its shapes are those of `TransformerBlock`. Queries and keys are turned by their position times
    `theta ** (-2i / head_width)`. With a `window`, a token attends only to those that near.
    The first block's input is normalised already.
    """

    def __init__(
        self,
        width: int,
        heads: int,
        inner_width: int,
        epsilon: float,
        theta: float,
        window: int | None,
        is_first: bool,
        **kwargs: Any,
    ) -> None:
        super().__init__(width, heads, inner_width, epsilon, **kwargs)
        self.theta, self.window, self.is_first = theta, window, is_first
        self.gate = frozen_dense(width, inner_width)

    def call(self, states: Tensor, attention_bias: Tensor) -> Tensor:
        if self.window is not None:
            places = ops.arange(ops.shape(attention_bias)[-1], dtype="int32")
            is_far = ops.abs(ops.expand_dims(places, 1) - places) > self.window
            attention_bias += ops.cast(is_far, attention_bias.dtype) * OUT_OF_WINDOW
        inputs = states if self.is_first else self.attention_norm(states)
        states += self._attend(inputs, attention_bias)
        inputs = self.output_norm(states)
        inner = ops.gelu(self.widened(inputs), approximate=False) * self.gate(inputs)
        return states + self.narrowed(inner)

    def _placed(self, values: Tensor) -> Tensor:
        rates = self.theta ** -np.arange(0, 1, 2 / self.head_width, np.float32)
        places = ops.cast(ops.arange(ops.shape(values)[2], dtype="int32"), "float32")
        angles = ops.expand_dims(places, 1) * rates
        cos, sin = (ops.cast(each(angles), values.dtype) for each in (ops.cos, ops.sin))
        first, second = ops.split(values, 2, axis=-1)
        return ops.concatenate([first * cos - second * sin, second * cos + first * sin], axis=-1)
