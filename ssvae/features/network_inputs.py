"""Turning ragged token ids into the dense batch that each kind of network reads."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import tensorflow as tf

from keras_models.tokens import PADDING_ID, RESERVED_TOKENS, UNKNOWN_ID

RAGGED_IDS = tf.RaggedTensorSpec([None, None], tf.int32, ragged_rank=1)
TEXTS = tf.TensorSpec([None], tf.string)
Rows: TypeAlias = Any  # ragged token ids, or a tensor of texts
# The bytes of text, or the token ids, in one batch. A longer text goes alone.
MAX_BATCH_LENGTH = 2**18
DEFAULT_BATCH_SIZE = 128


def compiled(function: Callable[..., Any], *inputs: tf.TypeSpec) -> Any:
    """One graph for batches of any shape. AutoGraph is slow, and no branch depends on a tensor."""
    graph = tf.function(function, input_signature=inputs, autograph=False)
    # Traced now, or TensorFlow would warn of retracing once a process has made a few models.
    graph.get_concrete_function()
    return graph


def view_of(variable: Any) -> np.ndarray:
    """A Keras variable's values as they are now. `numpy()` would copy them."""
    return np.asarray(memoryview(tf.convert_to_tensor(variable.value)))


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
    function: Callable[[Rows], dict[str, tf.Tensor]],
    rows: Rows,
    batch_size: int = DEFAULT_BATCH_SIZE,
) -> dict[str, np.ndarray]:
    """Apply `function` to batches of similar lengths, and return its rows in the first order."""
    is_ragged = isinstance(rows, tf.RaggedTensor)
    lengths = (rows.row_lengths() if is_ragged else tf.strings.length(rows)).numpy()
    if not lengths.size:
        # One empty text shows the outputs' shapes.
        blank = tf.constant([""])
        if is_ragged:
            blank = tf.RaggedTensor.from_row_lengths(rows.flat_values, tf.zeros([1], tf.int64))
        return {name: value.numpy()[:0] for name, value in function(blank).items()}
    waiting, outputs = np.argsort(lengths, kind="stable"), dict[str, np.ndarray]()
    while waiting.size:
        batch, waiting = np.split(waiting, [int(_fitting(lengths[waiting[:batch_size]]))])
        for name, value in function(tf.gather(rows, batch)).items():
            if name not in outputs:
                outputs[name] = np.empty((lengths.size, *value.shape[1:]), np.asarray(value).dtype)
            outputs[name][batch] = value
    return outputs


def map_in_graph(function: Callable[[tf.Tensor], Any], texts: tf.Tensor) -> Any:
    """`function(texts)`, a batch at a time, inside a graph that may be given any number."""
    graph = compiled(function, TEXTS).get_concrete_function()
    outputs, lengths = graph.structured_outputs, tf.strings.length(texts)

    def add_batch(index: tf.Tensor, start: tf.Tensor, arrays: Any) -> tuple[Any, ...]:
        end = start + _fitting(lengths[start : start + DEFAULT_BATCH_SIZE])
        values = graph(texts[start:end])
        return index + 1, end, tf.nest.map_structure(lambda a, v: a.write(index, v), arrays, values)

    def empty(output: tf.Tensor) -> tf.TensorArray:
        shape = [None, *output.shape[1:]]
        return tf.TensorArray(output.dtype, 0, True, infer_shape=False, element_shape=shape)

    *_, arrays = tf.while_loop(
        lambda _, start, __: start < tf.size(texts),
        add_batch,
        (0, 0, tf.nest.map_structure(empty, outputs)),
        parallel_iterations=1,
    )
    return tf.nest.map_structure(lambda array: array.concat(), arrays)


def _fitting(lengths: tf.Tensor | np.ndarray) -> tf.Tensor:
    """How many of the first rows make a batch: at least one."""
    fits = tf.cumsum(tf.cast(lengths, tf.int64)) <= MAX_BATCH_LENGTH
    return tf.maximum(tf.reduce_sum(tf.cast(fits, tf.int32)), 1)
