"""Texts are drawn from known mixes of words, and the answers have known recalls."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import accuracy_score

from ssvae.data.examples import text_hash
from ssvae.evaluation.comparison import score
from ssvae.evaluation.estimate import Labels, Pool, estimate, estimate_of, weighted_accuracy
from ssvae.models.answers import Answers
from ssvae.models.record import Record, RunRecord

NO_POOL = Pool([])


def texts_of(classes, random, first_filler=500, length=12):
    """Each class has 30 words of its own, which make up a third of its texts."""
    own = 30 * np.asarray(classes)[:, None] + random.integers(30, size=(len(classes), length))
    filler = first_filler + random.integers(100, size=own.shape)
    return list(np.where(random.random(own.shape) < 1 / 3, own, filler))


def labelled(counts, recalls, seed=0):
    classes = np.repeat(np.arange(len(counts)), counts)
    is_right = np.concatenate(
        [np.arange(count) < recall * count for count, recall in zip(counts, recalls, strict=True)]
    )
    texts, one_hot = [f"text {row}" for row in range(len(classes))], np.eye(len(counts), dtype=bool)
    expected, chosen = one_hot[classes], one_hot[(classes + ~is_right) % len(counts)]
    ids = texts_of(classes, np.random.default_rng(seed))
    answers = Answers(texts, list("abcdefgh"[: len(counts)]), expected, chosen, np.ones(len(texts)))
    return answers, Labels(texts, ids, expected, np.arange(len(texts)))


def pool_of(shares, believed=None, rows=600, seed=1, **style):
    random = np.random.default_rng(seed)
    ids = texts_of(random.choice(len(shares), rows, p=shares), random, **style)
    return Pool(ids, believed and np.array(believed))


def test_classes_with_no_label_are_said_to_be_left_out():
    answers, labels = labelled([5, 5, 0], [1, 1, 1])
    (warning,) = estimate(answers, labels, pool_of([0.3, 0.3, 0.4], [0.3, 0.3, 0.4])).warnings
    assert "'c'" in warning and "40%" in warning
    assert not estimate(answers, labels, pool_of([0.5, 0.5, 0], [0.5, 0.49, 0.01])).warnings


def hashes(texts):
    return frozenset(map(text_hash, texts))


@pytest.mark.parametrize("rows", [25, 600])
@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.9, 0.1], [0.5, 0.25, 0.15, 0.1]])
def test_a_fair_sample_gets_its_plain_score_and_no_warning(shares, rows):
    for seed in range(2):
        counts = np.random.default_rng(seed).multinomial(150, shares)
        answers, labels = labelled(counts, [0.9, 0.5, 0.7, 0.7][: len(shares)], seed)
        found = estimate(answers, labels, pool_of(shares, shares, rows, seed + 10))
        assert found.warnings == found.notes == []
        assert found.accuracy.value == pytest.approx(answers.correct.mean())


@pytest.mark.parametrize("believed", [None, [0.9, 0.1], [0.5, 0.5]])
def test_lopsided_labels_are_found_out_whatever_the_model_believes(believed):
    answers, labels = labelled([180, 20], [1.0, 0.1])
    found = estimate(answers, labels, pool_of([0.5, 0.5], believed), of_small=answers)
    (warning,) = found.warnings
    assert "'a' has 90% of the labels" in warning or "'b' has 10% of the labels" in warning
    assert found.accuracy.value == pytest.approx(0.55, abs=0.06)
    assert found.accuracy.low < 0.55 < found.accuracy.high < 0.8
    assert found.small_accuracy == found.accuracy
    assert found.commonest < 0.6


def test_even_labels_are_weighed_by_the_shares_that_the_model_sees():
    answers, labels = labelled([10, 10], [1.0, 0.5])
    found = estimate(answers, labels, pool_of([0.7, 0.3], [0.7, 0.3]))
    assert found.accuracy.value == pytest.approx(0.7 + 0.3 * 0.5)
    assert not found.warnings and "weighs each class" in found.notes[0]


@pytest.mark.parametrize("style", [{"first_filler": 550}, {"length": 30}])
def test_other_wording_is_warned_of(style):
    answers, labels = labelled([90, 110], [0.8, 0.8])
    assert estimate(answers, labels, pool_of([0.45, 0.55], **style)).warnings


def test_multi_label_data_is_warned_of_but_not_weighed():
    answers, labels = labelled([180, 20], [1.0, 0.1])
    found = estimate(answers, replace(labels, multi_label=True), pool_of([0.5, 0.5]))
    assert found.warnings and found.accuracy.value == pytest.approx(0.91)


def test_texts_with_no_words_break_nothing():
    answers, labels = labelled([20, 20], [0.5, 0.5])
    blank = [np.empty(0, int)] * 40
    assert not estimate(answers, replace(labels, token_ids=blank), Pool(blank)).warnings
    assert estimate(answers, labels, Pool(blank)).warnings


def test_weighing_agrees_with_scikit_learn_and_its_interval_covers():
    counts, shares, recalls = np.array([60, 10, 30]), np.array([0.2, 0.5, 0.3]), [0.9, 0.6, 0.7]
    random, held = np.random.default_rng(0), 0
    for _ in range(200):
        answers, labels = labelled(counts, (random.binomial(counts, recalls) - 0.5) / counts)
        figure = weighted_accuracy(answers, labels.units, shares[None])
        held += figure.low <= shares @ recalls <= figure.high
    weights = answers.expected @ (shares / counts)
    truth = accuracy_score(answers.expected, answers.chosen, sample_weight=weights)
    assert figure.value == pytest.approx(truth)
    assert held >= 185 and figure.high - figure.low < 0.4


def test_suggested_rows_are_left_out_unless_there_are_no_others():
    answers, labels = labelled([50, 50], [0.5, 0.5])
    hard = [answers.texts[row] for row in answers.mistakes[5:45]]
    found = estimate(answers, replace(labels, suggested=hashes(hard)), NO_POOL)
    assert (found.rows, found.accuracy.value) == (60, pytest.approx(50 / 60))
    assert not found.warnings and found.notes[0].startswith("40 labels came from")
    found = estimate(answers, replace(labels, suggested=hashes(answers.texts)), pool_of([0.5, 0.5]))
    assert (found.rows, found.accuracy.value) == (100, 0.5)
    assert "harder than most" in found.warnings[0]


def test_classes_with_one_example_stand_for_those_with_none():
    answers, labels = labelled([30, 15, 1, 1, 1, 1, 1], [1.0] * 7)
    answers = answers.without(hashes(answers.texts[45:]))
    assert estimate(answers, labels, NO_POOL).accuracy.value == pytest.approx(45 / 50)
    assert estimate(answers, replace(labels, lists_classes=True), NO_POOL).accuracy.value == 1


def test_copies_that_are_all_right_count_once():
    right = np.ones((30, 1), bool)
    assert score(right, right, np.arange(30) // 3).low == pytest.approx(0.7225, abs=1e-3)


def test_with_nothing_held_out_the_accuracy_is_unknown():
    found = estimate(None, labelled([1, 1], [1, 1])[1], NO_POOL)
    assert found.accuracy is None and "unknown" in found.warnings[0]


def test_a_record_from_before_estimates_gives_its_plain_score():
    run = RunRecord(
        steps=1,
        epochs=1,
        seconds_per_step=1,
        stopped="time",
        validation_rows=10,
        validation_error=0,
    )
    assert estimate_of(Record(run=run)).accuracy == pytest.approx((1, 0.7225, 1), abs=1e-3)
    assert estimate_of(Record(run=run, suggested=[7])).warnings
    assert estimate_of(Record(class_counts={"a": 1})).warnings
    assert not estimate_of(Record()).warnings
