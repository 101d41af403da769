from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from ssvae.labeling.accuracy import accuracy
from ssvae.labeling.state import Entry, State, key_of
from ssvae.models.answers import Answers
from ssvae.models.record import Estimate, Interval

# In the order in which the page draws them.
TEXTS = sorted((f"text {index}" for index in range(300)), key=key_of)
KEYS = list(map(key_of, TEXTS))


def labeled(rows, suggested="", name="a"):
    return {KEYS[row]: Entry(TEXTS[row], (name,), suggested) for row in rows}


def shown(state, wrong, estimate):
    """By a model that has held out every text of the class a, and erred on the rows `wrong`."""
    texts = [entry.text for entry in state.labels.values() if entry.names == ("a",)]
    chosen = np.eye(2, dtype=bool)[[int(TEXTS.index(text) in wrong) for text in texts]]
    answers = Answers.of(texts, [("a",)] * len(texts), ["a", "b"], chosen, np.ones(len(texts)))
    model = SimpleNamespace(
        held_out=replace(answers, units=np.arange(len(texts))),
        record=SimpleNamespace(estimate=Estimate(accuracy=estimate, rows=40, warnings=["unsure"])),
    )
    return accuracy(model, state, set(KEYS) - state.labels.keys())


def test_the_random_texts_alone_give_the_figure_where_the_estimate_says_little():
    vague = Interval(0.5, 0.1, 1)
    state = State().with_labels(labeled(range(40)) | labeled(range(200, 260), "not at random"))
    point, warnings = shown(state, range(36, 300), vague)
    assert (point.rows, point.value, warnings) == (40, pytest.approx(0.9), [])
    assert 0.7 < point.low < 0.8

    skipping = shown(replace(state, skipped=frozenset(KEYS[40:50])), range(36, 300), vague)[0]
    assert (skipping.value, skipping.low) == pytest.approx((0.9, point.low * 40 / 50))
    with_lone = shown(state.with_labels(labeled([40], name="b")), range(36, 300), vague)[0]
    assert with_lone.value == pytest.approx(36 / 41)


def test_a_files_own_labels_are_not_taken_for_a_random_sample():
    point, warnings = shown(State().with_labels(labeled(range(1, 80, 2))), [], Interval(0.5, 0, 1))
    assert (point.value, warnings) == (0.5, ["unsure"])
