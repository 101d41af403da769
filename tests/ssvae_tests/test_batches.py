from collections import Counter

import numpy as np
import tensorflow as tf

from keras_models.tokens import RESERVED_TOKENS
from ssvae.training import batches
from ssvae.training.labeled_rows import LabeledRows


def numbered(lengths, first=RESERVED_TOKENS):
    """Each row repeats an id of its own."""
    ids = np.repeat(np.arange(len(lengths), dtype="int32") + first, lengths)
    return tf.RaggedTensor.from_row_lengths(ids, np.array(lengths, "int64"))


def labeled(token_ids, batch_size, seed=0):
    targets = np.arange(int(token_ids.nrows()), dtype="int32")
    return batches.labeled_source(LabeledRows(token_ids, targets), batch_size, seed)


def first_steps(dataset, steps):
    return list(dataset.take(steps).as_numpy_iterator())


def test_rows_are_drawn_equally_often_with_their_labels_and_little_padding():
    lengths = np.random.default_rng(0).lognormal(2.5, 0.8, 300).astype(int) + 1
    chunks = tf.data.Dataset.from_tensors(numbered(lengths[100:], 1000))
    sources = [
        labeled(numbered(lengths[:100]), 8),
        batches.unlabeled_source(chunks, 200, (), 16, 0),
    ]
    steps = first_steps(batches.sequence_batches(sources, 400, 60, 0), 1000)

    for token_ids, targets in steps:
        np.testing.assert_array_equal(targets, [*token_ids[:8, 0] - RESERVED_TOKENS, *[-1] * 16])
    draws = Counter(np.concatenate([token_ids[:, 0] for token_ids, _ in steps]))
    assert len(draws) == 300
    assert 73 <= min(draws.values()) <= max(draws.values()) <= 87

    filled = sum(np.count_nonzero(ids) for ids, _ in steps) / sum(ids.size for ids, _ in steps)
    assert filled > 0.7
    assert np.minimum(lengths, 60).mean() / 60 < 0.3  # what padding to the window would fill


def test_long_texts_give_every_stretch_of_the_window_within_the_maximum_length():
    token_ids = tf.ragged.constant([list(range(10, 40)), [5, 6]])
    dataset = batches.sequence_batches([labeled(token_ids, 2)], max_length=12, window=8, seed=0)
    stretches = {tuple(row[row > 0]) for ids, _ in first_steps(dataset, 100) for row in ids}
    assert stretches == {(5, 6), *(tuple(range(start, start + 8)) for start in range(10, 15))}


def test_a_step_from_a_small_pool_is_not_filled_with_copies():
    source = labeled(numbered(list(range(1, 33))), 16)
    for _, targets in first_steps(batches.sequence_batches([source], 40, 40, 0), 24):
        assert len(set(targets)) == 16


def test_the_seed_fixes_the_order():
    def order(seed):
        source = labeled(numbered([1, 2, 3] * 10), 4, seed)
        steps = first_steps(batches.sequence_batches([source], 10, 10, seed), 10)
        return [targets.tolist() for _, targets in steps]

    assert order(0) == order(0) != order(1)


def test_empty_texts_still_fill_a_batch():
    dataset = batches.sequence_batches([labeled(numbered([0, 0]), 2)], 10, 10, 0)
    assert first_steps(dataset, 1)[0][0].tolist() == [[0], [0]]


def test_bags_hold_whole_texts_and_mark_unlabeled_label_sets():
    rows = LabeledRows(numbered([500, 2]), np.array([[1, 0], [0, 0]], "int32"))
    chunks = tf.data.Dataset.from_tensors(numbered([3], RESERVED_TOKENS + 2))
    sources = [batches.labeled_source(rows, 32, 0), batches.unlabeled_source(chunks, 1, (2,), 1, 0)]
    [(counts, targets)] = first_steps(batches.bag_batches(sources, 3), 1)
    assert sorted(zip(counts.tolist(), targets.tolist(), strict=True)) == [
        ([0, 0, 3], [-1, -1]),
        ([0, 2, 0], [0, 0]),
        ([500, 0, 0], [1, 0]),
    ]
