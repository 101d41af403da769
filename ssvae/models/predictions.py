"""A model's scores, and the answers that follow from them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ssvae.runtime.rules import confidence_of


class Predictions(NamedTuple):
    probabilities: np.ndarray
    selected: np.ndarray | None  # multi-label only
    in_scope: np.ndarray | None = None  # a model of format 1 has none
    # These two are from rules, if there are any.
    best: np.ndarray | None = None  # the class indices
    withheld: np.ndarray | None = None

    @property
    def guesses(self) -> np.ndarray:
        """A boolean mask, [texts, classes], with the answers that rules withhold."""
        if self.selected is not None:
            return self.selected
        best = self.probabilities.argmax(axis=1) if self.best is None else self.best
        return np.arange(self.probabilities.shape[1]) == best[:, None]

    @property
    def answered(self) -> np.ndarray:
        """Whether each text has an answer. An empty set of labels is one."""
        return np.ones(len(self.probabilities), bool) if self.withheld is None else ~self.withheld

    @property
    def chosen(self) -> np.ndarray:
        """The `guesses`, with no class for a text that has no answer."""
        return self.guesses & self.answered[:, None]

    @property
    def confidence(self) -> np.ndarray:
        """The probability that each guess is right."""
        return confidence_of(self.guesses, self.probabilities, self.selected is not None)

    @classmethod
    def joined(cls, parts: Sequence["Predictions"]) -> "Predictions":
        fields = zip(*parts, strict=True)
        return cls._make(None if each[0] is None else np.concatenate(each) for each in fields)

    def take(self, rows: np.ndarray) -> "Predictions":
        return Predictions._make(None if each is None else each[rows] for each in self)
