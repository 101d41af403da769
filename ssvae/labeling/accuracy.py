"""The accuracy that the page shows."""

from collections.abc import Iterable
from itertools import takewhile

import numpy as np

from ssvae.evaluation.estimate import MIN_ORDINARY_ROWS, accuracy_of
from ssvae.labeling.state import State, key_of
from ssvae.labeling.store import Point
from ssvae.models.answers import Answers
from ssvae.models.model import Model
from ssvae.models.record import Interval


def accuracy(model: Model, state: State, pool: Iterable[str]) -> tuple[Point | None, list[str]]:
    """With its warnings. None while it would have to rest on texts that the model chose.

    Training's estimate must allow for labels that are no random sample, which with many classes
    leaves little to say. The page knows which ones are, and takes those alone if they say more.
    """
    ordinary = {key for key, entry in state.labels.items() if not entry.suggested}
    order = sorted({*pool, *state.labels, *state.skipped})
    drawn = set(takewhile((ordinary | state.skipped).__contains__, order))
    skipped, found = len(drawn & state.skipped), []

    def add(figure: Interval, rows: int, unknown: int, warnings: list[str]) -> None:
        """People skip what is hard or fits no class, so all that is `unknown` may be wrong."""
        if rows >= MIN_ORDINARY_ROWS:
            ends = {"low": figure.low * rows / (rows + unknown), "high": figure.high}
            point = Point(labels=len(state.labels), rows=rows, value=figure.value, **ends)
            found.append((point, warnings))

    estimate = model.record.estimate
    if estimate and estimate.accuracy and estimate.rows <= len(ordinary):
        add(estimate.accuracy, estimate.rows, skipped, estimate.warnings)
    if model.held_out and len((answers := _only(model.held_out, drawn)).texts):
        # A class's only text cannot be held out. Without it, only its name could find the class.
        scored = {*model.held_out.names(model.held_out.expected.any(axis=0))}
        lone = sum(not scored.issuperset(state.labels[key].names) for key in drawn & ordinary)
        (value, low, high), rows = accuracy_of(answers, None), len(answers.texts)
        share = 1 if state.listed_classes else rows / (rows + lone)
        add(Interval(value * share, low, high), rows, skipped + lone, [])
    return min(found, key=lambda each: each[0].high - each[0].low, default=(None, []))


def _only(answers: Answers, keys: set[str]) -> Answers:
    return answers.take(np.array([key_of(text) in keys for text in answers.texts], bool))
