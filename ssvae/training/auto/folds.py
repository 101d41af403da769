"""Dealing the labelled rows into folds for cross-validation."""

import heapq
from collections import Counter
from dataclasses import dataclass

import numpy as np

from ssvae.training.labeled_rows import MOST_VALIDATION_ROWS, LabeledRows

FOLDS = 5
# Once this many rows are scored, more folds would cost time and hardly steady the figure.
ENOUGH_ROWS = 4000


@dataclass(frozen=True)
class Folds:
    held_out: list[np.ndarray]  # the rows of each fold; there may be none
    for_network: np.ndarray  # the first rows of the first fold

    @property
    def scored(self) -> np.ndarray:
        return np.concatenate([np.empty(0, np.int64), *self.held_out])


def make_folds(rows: LabeledRows, seed: int, most_folds: int = FOLDS) -> Folds:
    """Each class is spread evenly, and linked rows stay together.

    Rows that hold all of a class's examples are never held out: nothing could predict them.
    """
    groups = rows.linked(seed)
    strata = [rows.stratum(group[0]) for group in groups]
    totals = Counter(map(rows.stratum, range(len(rows))))

    def can_spare(group: list[int]) -> bool:
        taken = Counter(map(rows.stratum, group))
        return all(count < totals[stratum] for stratum, count in taken.items())

    dealt = [index for index in np.argsort(strata, kind="stable") if can_spare(groups[index])]
    # With more folds than a class has rows, a held-out row's class would always be the rarest in
    # training, and the scores worse than chance.
    count = np.clip(max(Counter(strata).values(), default=0), 2, most_folds)

    # Each group goes to the smallest fold, and on a tie to the one that has waited longest.
    folds: list[list[int]] = [[] for _ in range(count)]
    queue = [(0, number - count, number) for number in range(count)]
    for turn, index in enumerate(dealt):
        number = queue[0][2]
        folds[number].append(index)
        heapq.heapreplace(queue, (queue[0][0] + len(groups[index]), turn, number))

    # In the groups' own random order, so that any prefix of a fold holds every class.
    by_fold = [[groups[index] for index in sorted(fold)] for fold in folds if fold]
    held_out: list[np.ndarray] = []
    for fold in by_fold:
        if sum(map(len, held_out)) < ENOUGH_ROWS:
            held_out.append(np.concatenate(fold))
    if not held_out:
        return Folds([], np.empty(0, np.int64))
    # The network learns from its rows only at the end, so it spares a tenth where that is enough.
    wanted = np.clip(len(rows) // 10, 100, MOST_VALIDATION_ROWS)
    ends = np.cumsum([len(group) for group in by_fold[0]])
    return Folds(held_out, held_out[0][: ends[min(np.searchsorted(ends, wanted), len(ends) - 1)]])
