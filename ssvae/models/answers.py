"""A model's answers beside the true labels."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from ssvae.data.examples import text_hash
from ssvae.models.predictions import Predictions

# The label of rows that stand in for a file's texts of no class.
NO_CLASS = "(texts of no class)"


@dataclass(frozen=True)
class Answers:
    texts: Sequence[str]
    classes: list[str]  # the model's, and then any labels that it does not know
    expected: np.ndarray  # (rows, classes): whether each row has each class
    chosen: np.ndarray  # the same, as the model has it
    confidence: np.ndarray
    predictions: Predictions | None = None  # that `chosen` came from, over the model's classes
    units: np.ndarray | None = None  # the same number for rows that were held out together
    weights: np.ndarray | None = None  # if the rows stand for unequal shares of ordinary texts
    withheld: np.ndarray | None = None  # the rows that rules leave without an answer

    @classmethod
    def of(
        cls,
        texts: Sequence[str],
        truths: Sequence[tuple[str, ...]],
        classes: Sequence[str],
        chosen: np.ndarray,
        confidence: np.ndarray,
        predictions: Predictions | None = None,
        withheld: np.ndarray | None = None,
    ) -> "Answers":
        unknown = sorted({name for truth in truths for name in truth} - set(classes))
        column = {name: index for index, name in enumerate([*classes, *unknown])}
        expected = np.zeros((len(truths), len(column)), dtype=bool)
        for row, truth in zip(expected, truths, strict=True):
            row[[column[name] for name in truth]] = True
        chosen = np.pad(chosen, [(0, 0), (0, len(unknown))])
        return cls(
            texts, list(column), expected, chosen, confidence, predictions, withheld=withheld
        )

    @property
    def shares(self) -> np.ndarray:
        """Of ordinary texts, that each row stands for."""
        weights = np.ones(len(self.expected)) if self.weights is None else self.weights
        return weights / weights.sum()

    @property
    def answered(self) -> np.ndarray:
        return np.ones(len(self.expected), bool) if self.withheld is None else ~self.withheld

    @property
    def correct(self) -> np.ndarray:
        return (self.chosen == self.expected).all(axis=1) & self.answered

    @property
    def mistakes(self) -> np.ndarray:
        """The wrong rows, the most confident first."""
        wrong = np.flatnonzero(~self.correct)
        return wrong[np.argsort(-self.confidence[wrong], kind="stable")]

    def without(self, text_hashes: Collection[int]) -> "Answers":
        gone = set(text_hashes)
        return self.take(np.array([text_hash(text) not in gone for text in self.texts], bool))

    def take(self, kept: np.ndarray) -> "Answers":
        """The rows of a mask."""
        arrays = {
            name: each[kept] for name, each in vars(self).items() if isinstance(each, np.ndarray)
        }
        predictions = self.predictions and self.predictions.take(kept)
        texts = list(compress(self.texts, kept))
        return replace(self, texts=texts, predictions=predictions, **arrays)

    def renamed(self, name_of: Callable[[str], str], classes: list[str]) -> "Answers":
        """Over other `classes`, in which several of its own may be one."""

        def moved(mask: np.ndarray) -> np.ndarray:
            result = np.zeros((len(mask), len(classes)), bool)
            for name, column in zip(self.classes, mask.T, strict=True):
                result[:, classes.index(name_of(name))] |= column
            return result

        expected, chosen = moved(self.expected), moved(self.chosen)
        return replace(self, classes=classes, predictions=None, expected=expected, chosen=chosen)

    def names(self, mask: np.ndarray) -> list[str]:
        return list(compress(self.classes, mask))
