"""A pretrained transformer that gives a text a vector from each of some layers."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from keras_models.relative_position_bias import RelativePositionBias
from keras_models.rotary_block import RotaryBlock
from keras_models.tokens import Tensor, as_float32, pool
from keras_models.transformer_block import TransformerBlock, layer_norm


class SentenceEncoder(keras.layers.Layer):
    """BERT, MPNet, XLM-R or ModernBERT, frozen, with sentence-transformers' pooling.

    Takes `token_ids` of shape `(batch, length)` and a `padding_mask` that is true at real tokens.
    Returns `(batch, layers, width)`. First come the `inner_layers`, counted from 1: each one's mean
    state, at unit length. Last is the sentence vector: the `"mean"` of the last states or the
    `"first"`, at unit length if `normalize`. `positions` includes the embedding of the one segment
    that a text has.

    `relative_positions` adds MPNet's bias to attention. With `rows_a_table`, the embeddings of
    words are cut into `words` and `more_words`, so that no weight is too large to copy.
    `rotary` is for ModernBERT, which has no `positions`: each `RotaryBlock`'s theta and window.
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
        relative_positions: bool = False,
        rows_a_table: int | None = None,
        inner_layers: Sequence[int] = (),
        rotary: Sequence[tuple[float, int | None]] = (),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.width = width
        self.inner_layers = tuple(inner_layers)
        self.pooling = pooling
        self.normalize = normalize
        rows = min(rows_a_table or vocabulary_size, vocabulary_size)
        self.words = self.add_weight((rows, width), "zeros", name="words")
        self.positions: Any = None
        if not rotary:
            self.positions = self.add_weight((max_tokens, width), "zeros", name="positions")
        self.more_words = [
            self.add_weight((min(rows, vocabulary_size - start), width), "zeros")
            for start in range(rows, vocabulary_size, rows)
        ]
        self.relative_bias = RelativePositionBias(heads, max_tokens) if relative_positions else None
        self.norm = layer_norm(width, epsilon)
        sizes = width, heads, inner_width, epsilon
        self.blocks = [
            RotaryBlock(*sizes, *rotary[index], index == 0) if rotary else TransformerBlock(*sizes)
            for index in range(depth)
        ]
        self.final_norm = layer_norm(width, epsilon) if rotary else None
        self.built = True
        self.trainable = False

    def call(self, token_ids: Tensor, padding_mask: Tensor) -> Tensor:
        length = ops.shape(token_ids)[1]
        bias = ops.reshape(ops.where(padding_mask, 0.0, -1e9), (-1, 1, 1, length))
        if self.relative_bias is not None:
            bias += as_float32(self.relative_bias(token_ids))
        states = self._embed(token_ids)
        if self.positions is not None:
            states += self.positions[:length]
        states = self.norm(ops.reshape(states, (-1, self.width)))

        def pooled(states: Tensor, pooling: str, normalize: bool) -> Tensor:
            states = as_float32(ops.reshape(states, (-1, length, self.width)))
            vectors = states[:, 0] if pooling == "first" else pool(states, padding_mask, "mean")
            return ops.normalize(vectors) if normalize else vectors

        inner = []
        for index, block in enumerate(self.blocks):
            if index in self.inner_layers:
                inner.append(pooled(states, "mean", normalize=True))
            states = block(states, bias)
        if self.final_norm is not None:
            states = self.final_norm(states)
        return ops.stack([*inner, pooled(states, self.pooling, self.normalize)], axis=1)

    def _embed(self, token_ids: Tensor) -> Tensor:
        def look_up(table: Tensor, ids: Tensor) -> Tensor:
            return ops.take(table, ops.clip(ids, 0, table.shape[0] - 1), axis=0)

        vectors = look_up(self.words, token_ids)
        for index, table in enumerate(self.more_words, 1):
            ids = token_ids - index * self.words.shape[0]
            vectors = ops.where(ops.expand_dims(ids >= 0, -1), look_up(table, ids), vectors)
        return vectors
