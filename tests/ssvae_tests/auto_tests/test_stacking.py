"""Folds, weights and intervals."""

from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf
from scipy.special import expit

from ssvae.evaluation.comparison import compare
from ssvae.training.auto import label_sets
from ssvae.training.auto.label_sets import best_threshold, fit_logistic
from ssvae.training.labeled_rows import LabeledRows


def rows_of(targets, texts=None, groups=None):
    texts = range(len(targets)) if texts is None else texts
    token_ids = tf.ragged.constant([[text] for text in texts], tf.int32)
    return LabeledRows(token_ids, np.array(targets), groups and np.array(groups, object))


def test_folds_spread_each_class_and_never_take_its_only_example():
    rows = rows_of([0] * 600 + [1] * 10 + [2])
    folds = rows.folds(3, seed=0)
    assert [np.bincount(rows.targets[fold]).tolist() for fold in folds.held_out] == [[120, 2]] * 5
    assert sorted(folds.scored) == list(range(610))
    assert folds.for_network.tolist() == folds.scored[:100].tolist()
    assert rows_of([0, 1]).folds(2, seed=0).held_out == []


@pytest.mark.parametrize("seed", range(5))
def test_copies_and_groups_are_held_out_together(seed):
    # Rows 0 to 2 are a group, row 3 is a copy of row 2, and rows 3 and 4 are another group.
    texts = [text + 4 * chain for chain in range(20) for text in (0, 1, 2, 2, 3)]
    groups = [f"{name}{chain}" for chain in range(20) for name in "aaabb"]
    rows = rows_of(np.arange(100) // 5 % 2, texts, groups)
    for fold in rows.folds(2, seed).held_out:
        assert np.unique(fold // 5, return_counts=True)[1].tolist() == [5] * 4
    validation = rows.take(rows.validation_rows(2, 0.2, seed))
    assert (
        np.unique(validation.token_ids.flat_values // 4, return_counts=True)[1].tolist() == [5] * 4
    )


def test_the_weights_that_drew_sets_of_labels_are_recovered():
    random = np.random.default_rng(0)
    scores = random.normal(size=(2, 8000, 3))
    y = random.random((8000, 3)) < expit(2 * scores[0] - 1)
    fit = fit_logistic(scores, y, np.array([0.5, 3]))
    np.testing.assert_allclose([*fit.weights, *fit.bias], [2, 0, -1, -1, -1], atol=0.1)


def test_a_threshold_is_not_scored_on_the_row_that_chose_it(monkeypatch):
    logits = np.arange(10.0).reshape(5, 2) - 5
    # A threshold that lets through exactly the rows that chose it, or stronger ones.
    monkeypatch.setattr(label_sets, "best_threshold", lambda scores, _: expit(scores.min() - 0.1))
    context = SimpleNamespace(multi_label=True, scored=logits > 0, at_least_one=False)
    selected = label_sets.predictions_of(logits, context).selected
    assert selected.all(axis=1).tolist() == [False, True, True, True, True]


def test_the_interval_of_a_gain_is_paired_and_counts_a_group_once():
    y = np.eye(2, dtype=bool)[[0] * 400]
    before, after = y.copy(), y.copy()
    before[:160], after[:120] = ~y[:160], ~y[:120]
    alone = compare(before, after, y, np.arange(400))
    assert (alone.before[0], alone.after[0]) == (0.6, 0.7)
    margin = 1.96 * np.sqrt(0.1 * 0.9 / 400)
    assert alone.gain == pytest.approx([0.1, 0.1 - margin, 0.1 + margin], abs=0.006)
    # All forty rows that changed are one customer's.
    assert compare(before, after, y, np.arange(400) // 40).gain[1] == 0
    assert compare(before, after, y, np.arange(400) % 5).gain == pytest.approx([0.1, -1, 1])
    assert compare(after, after, y, np.arange(400)).gain == (0, -3 / 400, 3 / 400)


def test_weak_scores_do_not_select_every_label():
    # No probability reaches one half. Choosing each row's first class gives the best F1, 0.4.
    logits = np.tile([-0.4, *[-4.0] * 9], (10, 1))
    y = np.eye(10, dtype=bool)[[0, 0, 0, 0, 1, 2, 3, 4, 5, 6]]
    assert best_threshold(logits, y) == pytest.approx(0.2)


def test_a_few_large_groups_of_mixed_classes_are_all_scored():
    rows = rows_of(np.arange(60) // 2 % 3, groups=[f"g{row % 3}" for row in range(60)])
    assert sorted(rows.folds(3, seed=0).scored) == list(range(60))
