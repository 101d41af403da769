"""Labelled texts with their labels as numbers."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import tensorflow as tf
from scipy.cluster.hierarchy import DisjointSet

from ssvae.data.examples import Label, label_names
from ssvae.evaluation.folds import FOLDS, Folds, make_folds, validation_rows
from ssvae.evaluation.near_copies import near_copy_numbers

_COPIES_OF_A_USUAL_ROW = 10


@dataclass(frozen=True)
class LabeledRows:
    token_ids: tf.RaggedTensor
    targets: np.ndarray  # class indices, or multi-hot rows
    groups: np.ndarray | None = None  # a name or None for each row
    texts: np.ndarray | None = None
    already_learnt: np.ndarray | None = None  # by the model that training continues from
    weights: np.ndarray | None = None  # how much each row counts; their mean is 1
    clean_texts: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: np.ndarray) -> "LabeledRows":
        optional = self.groups, self.texts, self.already_learnt, self.weights, self.clean_texts
        taken = (None if each is None else each[rows] for each in optional)
        return LabeledRows(tf.gather(self.token_ids, rows), self.targets[rows], *taken)

    def split(self, held_out: np.ndarray) -> tuple["LabeledRows", "LabeledRows"]:
        return self.take(np.setdiff1d(np.arange(len(self)), held_out)), self.take(held_out)

    def resampled(self) -> "LabeledRows":
        """For a network, which takes no weights: each row, repeated in proportion to its own."""
        if self.weights is None:
            return self
        ends = np.round(_COPIES_OF_A_USUAL_ROW * np.cumsum(self.weights)).astype(int)
        copies = np.maximum(np.diff(ends, prepend=0), 1)
        return self.take(np.repeat(np.arange(len(self)), copies))

    def expected(self, class_count: int) -> np.ndarray:
        """`(rows, classes)`: whether each row has each class."""
        if self.targets.ndim == 2:
            return self.targets.astype(bool)
        return self.targets[:, None] == np.arange(class_count)

    def folds(self, class_count: int, seed: int, most: int = FOLDS) -> Folds:
        return make_folds(self.expected(class_count), self._linked(seed), most)

    def validation_rows(self, class_count: int, share: float, seed: int) -> np.ndarray:
        return validation_rows(self.expected(class_count), self._linked(seed), share)

    def link_numbers(self) -> np.ndarray:
        """The same number for rows that are near-copies or share a group, even through others."""
        return self._link_numbers

    @cached_property
    def _link_numbers(self) -> np.ndarray:
        links = DisjointSet(range(len(self)))
        if self.clean_texts is not None:
            for row, first in enumerate(near_copy_numbers(self.clean_texts).tolist()):
                links.merge(row, first)
        first_with: dict[bytes | str, int] = {}
        for row, token_ids in enumerate(self.token_ids.numpy()):
            links.merge(row, first_with.setdefault(token_ids.tobytes(), row))
            if self.groups is not None and self.groups[row] is not None:
                links.merge(row, first_with.setdefault(self.groups[row], row))
        return np.array([links[row] for row in range(len(self))], np.int64)

    def _linked(self, seed: int) -> list[list[int]]:
        """The sets of rows that can be held out, each only as a whole, in random order."""
        rows_of = defaultdict(list)
        for row, number in enumerate(self.link_numbers().tolist()):
            rows_of[number].append(row)
        learnt = self.already_learnt
        sets = [rows for rows in rows_of.values() if learnt is None or not learnt[rows].any()]
        return [sets[index] for index in np.random.default_rng(seed).permutation(len(sets))]


def encode_labels(labels: Sequence[Label], classes: list[str], multi_label: bool) -> np.ndarray:
    index = {name: position for position, name in enumerate(classes)}
    if not multi_label:
        return np.array([index[label_names(label)[0]] for label in labels], np.int32)
    targets = np.zeros((len(labels), len(classes)), np.int32)
    for row, label in enumerate(labels):
        targets[row, [index[name] for name in label_names(label)]] = 1
    return targets
