from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf

from ssvae.training.labeled_rows import LabeledRows, encode_labels


def rows_of(targets, texts=None):
    """One-word texts, all different unless given."""
    texts = np.arange(len(targets)) if texts is None else texts
    token_ids = tf.RaggedTensor.from_row_lengths(texts.astype("int32"), np.ones(len(texts), int))
    return LabeledRows(token_ids, np.array(targets, "int32"))


def hold_out(rows, share, seed):
    return rows.split(rows.validation_rows(21, share, seed))


def texts_of(rows):
    return rows.token_ids.flat_values.numpy().tolist()


def test_labels_become_indices_or_multi_hot_rows():
    assert encode_labels(["b", "a"], ["a", "b"], False).tolist() == [1, 0]
    sets = encode_labels([("a", "c"), (), "b"], ["a", "b", "c"], True)
    assert sets.tolist() == [[1, 0, 1], [0, 0, 0], [0, 1, 0]]


def test_validation_rows_keep_the_classes_proportions_and_their_labels():
    rows = rows_of(np.repeat([0, 1, 2], [140, 40, 20]))
    training, validation = hold_out(rows, 0.1, seed=0)
    assert np.bincount(validation.targets).tolist() == [14, 4, 2]
    assert sorted(texts_of(training) + texts_of(validation)) == list(range(200))
    for part in (training, validation):
        np.testing.assert_array_equal(part.targets, rows.targets[texts_of(part)])
    again, other = (texts_of(hold_out(rows, 0.1, seed)[1]) for seed in (0, 1))
    assert again == texts_of(validation) != other


@pytest.mark.parametrize("seed", range(3))
def test_copies_of_a_text_stay_on_one_side_even_if_their_labels_differ(seed):
    random = np.random.default_rng(seed)
    rows = rows_of(random.integers(2, size=200), random.integers(60, size=200))
    training, validation = hold_out(rows, 0.3, seed)
    assert 50 <= len(validation) <= 60
    assert not set(texts_of(training)) & set(texts_of(validation))


@pytest.mark.parametrize("multi_label", [False, True])
def test_every_class_keeps_a_row_to_train_on(multi_label):
    classes = np.array([*range(1, 21), *[0] * 20])
    targets = np.eye(21)[classes] if multi_label else classes
    training, validation = hold_out(rows_of(targets), 0.5, seed=0)
    assert len(validation) > 0
    assert set(classes[texts_of(training)]) == set(range(21))


@pytest.mark.parametrize(("count", "share"), [(0, 0.1), (4, 0.5), (100, 0.0)])
def test_nothing_is_held_out_when_there_is_too_little(count, share):
    training, validation = hold_out(rows_of(np.arange(count) % 2), share, seed=0)
    assert (len(training), len(validation)) == (count, 0)


def test_near_copies_and_groups_link_rows_through_each_other():
    texts = ["my card was charged twice", "RE: my card was charged twice", "any news", "it broke"]
    groups = np.array([None, "ann", "ann", None], object)
    rows = replace(rows_of([0, 0, 1, 1]), groups=groups, clean_texts=np.array(texts, object))
    first, reply, same_customer, other = rows.link_numbers()
    assert first == reply == same_customer != other
