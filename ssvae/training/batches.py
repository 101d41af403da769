"""Endless training batches, each of some labelled rows followed by some unlabelled ones."""

from typing import NamedTuple

import tensorflow as tf

from keras_models.objective_model import UNLABELED
from ssvae.features.network_inputs import bags_of_words, padded
from ssvae.training.labeled_rows import LabeledRows

SHUFFLE_ROWS = 50_000
# Rows for this many steps are drawn at once and sorted by length, so that a batch has little
# padding. Unlike fixed buckets, this draws every row equally often, whatever the lengths are.
STEPS_PER_DRAW = 48


class Source(NamedTuple):
    """Endless shuffled `(token_ids, targets)` rows, and how many of them a step takes."""

    rows: tf.data.Dataset
    batch_size: int
    pool_size: int  # how many different rows there are


def labeled_source(rows: LabeledRows, batch_size: int, seed: int) -> Source:
    dataset = tf.data.Dataset.from_tensor_slices((rows.token_ids, rows.targets))
    return Source(dataset.shuffle(len(rows), seed).repeat(), min(batch_size, len(rows)), len(rows))


def unlabeled_source(
    chunks: tf.data.Dataset,
    row_count: int,
    target_shape: tuple[int, ...],
    batch_size: int,
    seed: int,
) -> Source:
    def with_targets(token_ids: tf.RaggedTensor) -> tuple[tf.RaggedTensor, tf.Tensor]:
        token_ids = token_ids.with_row_splits_dtype(tf.int64)
        return token_ids, tf.fill([token_ids.nrows(), *target_shape], UNLABELED)

    rows = chunks.map(with_targets).unbatch()
    return Source(rows.shuffle(SHUFFLE_ROWS, seed).repeat(), min(batch_size, row_count), row_count)


def bag_batches(sources: list[Source], word_count: int) -> tf.data.Dataset:
    """Batches of word counts. Only the current batch is ever dense."""
    parts = tuple(source.rows.batch(source.batch_size) for source in sources)
    joined = tf.data.Dataset.zip(parts).map(_join)
    return joined.map(lambda ids, targets: (bags_of_words(ids, word_count), targets)).prefetch(2)


def sequence_batches(
    sources: list[Source], max_length: int, window: int, seed: int
) -> tf.data.Dataset:
    """Batches of padded ids. A text longer than `window` gives a new stretch each time."""
    parts = tuple(_by_length(source, max_length, window, seed) for source in sources)
    joined = tf.data.Dataset.zip(parts).map(_join).shuffle(STEPS_PER_DRAW, seed)
    return joined.map(lambda ids, targets: (padded(ids, window), targets)).prefetch(2)


def _join(*parts: tuple[tf.RaggedTensor, tf.Tensor]) -> tuple[tf.RaggedTensor, tf.Tensor]:
    token_ids, targets = zip(*parts, strict=True)
    return tf.concat(token_ids, axis=0), tf.concat(targets, axis=0)


def _by_length(source: Source, max_length: int, window: int, seed: int) -> tf.data.Dataset:
    def crop_and_sort(draw: tf.Tensor, rows: tuple[tf.RaggedTensor, tf.Tensor]) -> tf.data.Dataset:
        token_ids, targets = rows
        lengths = tf.minimum(token_ids.row_lengths(), max_length)
        kept = tf.minimum(lengths, window)
        chance = tf.random.stateless_uniform(
            tf.shape(kept), tf.stack([draw, seed]), dtype=tf.float64
        )
        offsets = tf.cast(chance * tf.cast(lengths - kept + 1, tf.float64), tf.int64)
        starts = token_ids.row_starts() + offsets
        cropped = tf.gather(token_ids.flat_values, tf.ragged.range(starts, starts + kept))
        steps = _group_by_length(kept, source)
        return tf.data.Dataset.from_tensor_slices(steps).map(
            lambda step: (tf.gather(cropped, step), tf.gather(targets, step))
        )

    draws = source.rows.batch(STEPS_PER_DRAW * source.batch_size)
    return draws.enumerate().flat_map(crop_and_sort)


def _group_by_length(lengths: tf.Tensor, source: Source) -> tf.Tensor:
    """Deal a draw's rows to its steps, `(STEPS_PER_DRAW, batch_size)`, the shortest step first."""
    # A draw holds a small pool several times over. Sorting it whole would fill a step with copies.
    parts = next(
        parts
        for parts in range(1, STEPS_PER_DRAW + 1)
        if STEPS_PER_DRAW % parts == 0
        and STEPS_PER_DRAW // parts * source.batch_size <= source.pool_size
    )
    rows = tf.reshape(tf.range(tf.size(lengths)), [parts, -1])
    order = tf.argsort(tf.gather(lengths, rows), stable=True)
    steps = tf.reshape(tf.gather(rows, order, batch_dims=1), [STEPS_PER_DRAW, source.batch_size])
    return tf.gather(steps, tf.argsort(tf.gather(lengths, steps[:, -1]), stable=True))
