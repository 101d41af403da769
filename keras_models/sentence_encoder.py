"""A pretrained BERT that gives one vector for a text."""

from typing import Any

import keras
from keras import ops

from keras_models.tokens import Tensor, pool
from keras_models.transformer_block import TransformerBlock, layer_norm


class SentenceEncoder(keras.layers.Layer):
    """BERT, frozen, with sentence-transformers' pooling.

    Takes `token_ids` of shape `(batch, length)` and a `padding_mask` that is true at real tokens.
    Returns `(batch, width)`: the `"mean"` of the states or the `"first"`, scaled to unit length if
    `normalize`. `positions` includes the embedding of the one segment that a text has.
    """

    def __init__(
        self,
        vocabulary_size: int,
        max_tokens: int,
        width: int,
        depth: int,
        heads: int,
        inner_width: int,
        epsilon: float,
        pooling: str,
        normalize: bool,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.width = width
        self.pooling = pooling
        self.normalize = normalize
        self.words = self.add_weight((vocabulary_size, width), "zeros", name="words")
        self.positions = self.add_weight((max_tokens, width), "zeros", name="positions")
        self.norm = layer_norm(width, epsilon)
        self.blocks = [TransformerBlock(width, heads, inner_width, epsilon) for _ in range(depth)]
        self.built = True
        self.trainable = False

    def call(self, token_ids: Tensor, padding_mask: Tensor) -> Tensor:
        positions = self.positions[: ops.shape(token_ids)[1]]
        states = self.norm(ops.take(self.words, token_ids, axis=0) + positions)
        for block in self.blocks:
            states = block(states, padding_mask)
        vectors = states[:, 0] if self.pooling == "first" else pool(states, padding_mask, "mean")
        return ops.normalize(vectors) if self.normalize else vectors
