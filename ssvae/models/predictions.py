"""A model's scores, and the answers that follow from them."""

from typing import NamedTuple

import numpy as np


class Predictions(NamedTuple):
    probabilities: np.ndarray
    selected: np.ndarray | None  # multi-label only
    in_scope: np.ndarray | None = None  # a model of format 1 has none

    @property
    def chosen(self) -> np.ndarray:
        """A boolean mask, [texts, classes]. Each row of a single-label model has one True."""
        if self.selected is not None:
            return self.selected
        best = self.probabilities.argmax(axis=1, keepdims=True)
        return np.arange(self.probabilities.shape[1]) == best

    @property
    def confidence(self) -> np.ndarray:
        """The probability that each answer is right. A set must be right in every class."""
        if self.selected is None:
            return self.probabilities.max(axis=1)
        return np.where(self.selected, self.probabilities, 1 - self.probabilities).prod(axis=1)
