"""One layer of BERT, MPNet or XLM-R."""

from typing import Any

import keras
from keras import ops

from keras_models.tokens import Tensor


def frozen_dense(inputs: int, units: int) -> keras.layers.Dense:
    # Its weights are about to be loaded, and drawing random ones would take seconds.
    layer = keras.layers.Dense(units, kernel_initializer="zeros")
    layer.build((None, inputs))
    return layer


def layer_norm(width: int, epsilon: float) -> keras.layers.LayerNormalization:
    layer = keras.layers.LayerNormalization(epsilon=epsilon)
    layer.build((None, width))
    return layer


class TransformerBlock(keras.layers.Layer):
    """Self-attention and then a GELU network, each added to its input and normalised.

    Takes `states` of shape `(batch * length, width)`, and returns new ones. With a row for each
    token, a dense layer is one matrix product, which is much faster than one for each text.
    `attention_bias`, of shape `(batch, heads or 1, length or 1, length)`, is added to the scores.
    """

    def __init__(
        self, width: int, heads: int, inner_width: int, epsilon: float, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.heads = heads
        self.head_width = width // heads
        self.query, self.key, self.value, self.mixed = (frozen_dense(width, width) for _ in "qkvo")
        self.attention_norm = layer_norm(width, epsilon)
        self.widened = frozen_dense(width, inner_width)
        self.narrowed = frozen_dense(inner_width, width)
        self.output_norm = layer_norm(width, epsilon)
        self.built = True

    def call(self, states: Tensor, attention_bias: Tensor) -> Tensor:
        states = self.attention_norm(states + self._attend(states, attention_bias))
        inner = ops.gelu(self.widened(states), approximate=False)
        return self.output_norm(states + self.narrowed(inner))

    def _attend(self, states: Tensor, attention_bias: Tensor) -> Tensor:
        length, width = ops.shape(attention_bias)[-1], self.heads * self.head_width

        def by_head(values: Tensor) -> Tensor:
            values = ops.reshape(values, (-1, length, self.heads, self.head_width))
            return ops.transpose(values, (0, 2, 1, 3))

        queries = self._placed(by_head(self.query(states) * self.head_width**-0.5))
        keys = self._placed(by_head(self.key(states)))
        scores = ops.matmul(queries, ops.transpose(keys, (0, 1, 3, 2)))
        context = ops.matmul(ops.softmax(scores + attention_bias), by_head(self.value(states)))
        return self.mixed(ops.reshape(ops.transpose(context, (0, 2, 1, 3)), (-1, width)))

    def _placed(self, values: Tensor) -> Tensor:
        """Queries or keys, `(batch, heads, length, head_width)`, marked with their position."""
        return values
