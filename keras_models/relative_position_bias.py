"""MPNet's bias on attention, by the distance between two tokens."""

from typing import Any

import keras
import numpy as np
from keras import ops

from keras_models.tokens import Tensor

BUCKETS = 32
_FARTHEST = 128


class RelativePositionBias(keras.layers.Layer):
    """Takes `token_ids` of shape `(batch, length)`, and returns `(heads, length, length)`.

    Half of the buckets are for keys after the query. In each half, eight hold one distance each,
    and the others grow geometrically up to a distance of 128.
    """

    def __init__(self, heads: int, max_tokens: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.max_tokens = max_tokens
        self.table = self.add_weight((BUCKETS, heads), "zeros", name="table")
        self.built = True

    def by_offset(self) -> Tensor:
        """`(heads, 2 * max_tokens)`, for a key from `max_tokens` before the query."""
        buckets = _buckets(np.arange(-self.max_tokens, self.max_tokens))
        return ops.transpose(ops.take(self.table, buckets, axis=0))

    def call(self, token_ids: Tensor) -> Tensor:
        positions = ops.cumsum(ops.ones_like(token_ids[0]))
        offsets = ops.expand_dims(positions, 0) - ops.expand_dims(positions, 1)
        return ops.take(self.by_offset(), offsets + self.max_tokens, axis=1)


def _buckets(offsets: np.ndarray) -> np.ndarray:
    half, exact = BUCKETS // 2, BUCKETS // 4
    distances = np.abs(offsets)
    # Base 2 is exact at 16, 32 and 64, where buckets begin.
    growth = np.log2(np.maximum(distances, exact) / exact) / np.log2(_FARTHEST / exact)
    far = np.minimum(exact + (growth * (half - exact)).astype(int), half - 1)
    return (np.where(distances < exact, distances, far) + half * (offsets > 0)).astype(np.int32)
