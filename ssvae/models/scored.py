"""Labelled rows with their probabilities and without their texts, for a model to keep."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ssvae.data.examples import text_hash
from ssvae.models.answers import Answers
from ssvae.models.predictions import Predictions
from ssvae.settings.tree import resolved


class Scored(NamedTuple):
    """From a fit that never saw the rows, and before any rule."""

    hashes: np.ndarray  # each row's `text_hash`
    units: np.ndarray  # the same number for copies, and for the rows of a group
    expected: np.ndarray  # (rows, the model's classes)
    probabilities: np.ndarray
    selected: np.ndarray | None = None

    @classmethod
    def of(cls, answers: Answers) -> "Scored":
        predictions = resolved(answers.predictions)
        hashes = np.array(list(map(text_hash, answers.texts)), np.uint64)
        return cls(
            hashes,
            hashes if answers.units is None else answers.units,
            answers.expected[:, : predictions.probabilities.shape[1]],
            predictions.probabilities.astype(np.float32),
            predictions.selected,
        )

    @property
    def predictions(self) -> Predictions:
        return Predictions(self.probabilities, self.selected)

    def take(self, rows: np.ndarray) -> "Scored":
        return Scored._make(None if each is None else each[rows] for each in self)

    def without(self, text_hashes: Collection[int]) -> "Scored":
        return self.take(~np.isin(self.hashes, np.array(list(text_hashes), np.uint64)))
