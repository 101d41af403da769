"""Turning ragged token ids into the dense batch that each kind of network reads."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import tensorflow as tf

from keras_models.tokens import PADDING_ID, RESERVED_TOKENS, UNKNOWN_ID

RAGGED_IDS = tf.RaggedTensorSpec([None, None], tf.int32, ragged_rank=1)
TEXTS = tf.TensorSpec([None], tf.string)
Rows: TypeAlias = Any  # ragged token ids, or a tensor of texts


def compiled(function: Callable[..., Any], *inputs: tf.TypeSpec) -> Callable[..., Any]:
    """One graph for batches of any shape. AutoGraph is slow, and no branch depends on a tensor."""
    graph = tf.function(function, input_signature=inputs, autograph=False)
    # Traced now, or TensorFlow would warn of retracing once a process has made a few models.
    graph.get_concrete_function()
    return graph


def within(token_ids: tf.RaggedTensor, word_count: int) -> tf.RaggedTensor:
    """The ids under a vocabulary of the first words alone."""
    ids = token_ids.flat_values
    return token_ids.with_flat_values(tf.where(ids < word_count + RESERVED_TOKENS, ids, UNKNOWN_ID))


def padded(token_ids: tf.RaggedTensor, max_length: int) -> tf.Tensor:
    """The start of each text. At least one column wide, since an RNN cannot take zero steps."""
    width = tf.clip_by_value(token_ids.bounding_shape(axis=1), 1, max_length)
    dense = token_ids.to_tensor(PADDING_ID, shape=tf.stack([token_ids.nrows(), width]))
    return tf.ensure_shape(dense, [None, None])


def bags_of_words(token_ids: tf.RaggedTensor, word_count: int) -> tf.Tensor:
    """How often each known word occurs in each text."""
    columns = tf.cast(token_ids.flat_values, tf.int64) - RESERVED_TOKENS
    rows = tf.cast(token_ids.value_rowids(), tf.int64)
    cells = tf.boolean_mask(tf.stack([rows, columns], axis=1), columns >= 0)
    shape = tf.stack([token_ids.nrows(tf.int64), word_count])
    counts = tf.scatter_nd(cells, tf.ones(tf.shape(cells)[:1]), shape)
    return tf.ensure_shape(counts, [None, word_count])


def map_by_length(
    function: Callable[[Rows], dict[str, tf.Tensor]], rows: Rows, batch_size: int = 128
) -> dict[str, np.ndarray]:
    """Apply `function` to batches of similar lengths, and return its rows in the first order."""
    is_ragged = isinstance(rows, tf.RaggedTensor)
    order = np.argsort(rows.row_lengths() if is_ragged else tf.strings.length(rows), kind="stable")
    if not order.size:
        # One empty text shows the outputs' shapes.
        blank = tf.constant([""])
        if is_ragged:
            blank = tf.RaggedTensor.from_row_lengths(rows.flat_values, tf.zeros([1], tf.int64))
        return {name: value.numpy()[:0] for name, value in function(blank).items()}
    batches = [
        function(tf.gather(rows, order[start : start + batch_size]))
        for start in range(0, len(order), batch_size)
    ]
    restore = np.argsort(order)
    return {name: np.concatenate([each[name] for each in batches])[restore] for name in batches[0]}
