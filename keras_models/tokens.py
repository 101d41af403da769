"""The token ids that every sequence model reserves, and helpers for padded batches.

Padding always follows a text's tokens. A recurrent network never looks ahead, so it needs no mask:
it is enough to ignore its states at padded positions.
"""

from typing import Any, TypeAlias

from keras import ops

Tensor: TypeAlias = Any

PADDING_ID = 0
UNKNOWN_ID = 1
START_ID = 2
END_ID = 3
RESERVED_TOKENS = 4


def as_float32(values: Tensor) -> Tensor:
    """For softmaxes and sums, which float16 would round away or overflow."""
    return ops.cast(values, "float32")


def padding_mask_of(token_ids: Tensor) -> Tensor:
    """True at real tokens."""
    return ops.not_equal(token_ids, PADDING_ID)


def shift_for_decoding(token_ids: Tensor) -> tuple[Tensor, Tensor]:
    """Return `[START, x]` and `[x, END]`: what a decoder reads, and what it must predict."""
    lengths = ops.sum(ops.cast(padding_mask_of(token_ids), "int32"), axis=1, keepdims=True)
    previous_ids = ops.pad(token_ids, [[0, 0], [1, 0]], constant_values=START_ID)
    padded = ops.pad(token_ids, [[0, 0], [0, 1]], constant_values=PADDING_ID)
    positions = ops.cumsum(ops.ones_like(padded), axis=1) - 1
    return previous_ids, ops.where(ops.equal(positions, lengths), END_ID, padded)


def pool(states: Tensor, padding_mask: Tensor, pooling: str) -> Tensor:
    """The `"mean"` or the `"last"` of each text's states. An empty text gives zeros."""
    weights = ops.cast(padding_mask, states.dtype)
    if pooling == "mean":
        weights = weights / ops.maximum(ops.sum(weights, axis=1, keepdims=True), 1.0)
    elif pooling == "last":
        weights = weights - ops.pad(weights[:, 1:], [[0, 0], [0, 1]])
    else:
        raise ValueError(f"pooling must be 'mean' or 'last', not {pooling!r}")
    return ops.sum(states * weights[:, :, None], axis=1)
