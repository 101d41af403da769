"""Fitting a linear model once without each fold, and once on every row."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import joblib
import numpy as np
from threadpoolctl import ThreadpoolController

from ssvae.evaluation.folds import FOLDS, Folds
from ssvae.training.auto.ridge import Linear
from ssvae.training.checkpoints import State

# Each thread holds a copy of its rows.
MAX_THREADS = 2
_TOO_LARGE_TO_COPY = 10_000_000  # numbers, in the labelled rows' classes and dense features


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


class Rows(NamedTuple):
    """What a fit learns from."""

    indices: np.ndarray  # in the features
    y: np.ndarray  # (rows, classes): the probability of each class
    weights: np.ndarray

    def balanced(self) -> "Rows":
        """Every class weighs the same, so that a fit's scores hold no class prior."""
        totals = self.weights @ self.y + 1e-9
        return self._replace(weights=self.weights * (self.y @ (totals.mean() / totals)))

    def before(self, index: int) -> "Rows":
        return Rows._make(each[self.indices < index] for each in self)

    def joined(self, other: "Rows") -> "Rows":
        return Rows._make(map(np.concatenate, zip(self, other, strict=True)))


class Split(NamedTuple):
    number: int  # of the fold that it leaves out; the split that leaves none out comes last
    labeled: Rows  # with the classes' names
    pool: np.ndarray  # the unlabelled rows that it may learn from, counted from the pool's start


class Scores(NamedTuple):
    """A cross-fitted base model."""

    held_out: np.ndarray  # of `Folds.scored`, each from the fit that never saw it
    pool: np.ndarray  # (splits, unlabelled rows, classes)
    linear: Linear  # the last fit

    def state(self, rounds: int, is_last: bool) -> State:
        linear = [part for part in self.linear if part is not None]
        arrays = {"scores": [self.held_out, self.pool], "linear": linear}
        return State({"rounds": rounds, "is_last": is_last}, arrays)

    @classmethod
    def resumed(cls, state: State) -> "Scores":
        held_out, pool = state.arrays["scores"]
        return cls(held_out, pool, Linear(*state.arrays["linear"]))

    def averaged_with(self, other: "Scores") -> "Scores":
        def mean(one: Any, two: Any) -> Any:
            return None if one is None else (one + two) / 2

        linear = Linear._make(map(mean, self.linear, other.linear))
        return Scores(mean(self.held_out, other.held_out), mean(self.pool, other.pool), linear)

    def of_first_fold(self, rows: int) -> "Scores":
        return Scores(self.held_out[:rows], self.pool[[0, -1]], self.linear)

    def out_of_fold(self, pool_rows: int) -> np.ndarray:
        """Of the held-out rows, and then of the pool's first rows that some fit never saw."""
        rows = np.arange(pool_rows)
        if folds := len(self.pool) - 1:
            rows = rows[rows % FOLDS < folds]
        return np.concatenate([self.held_out, self.pool[rows % FOLDS * bool(folds), rows]])


@dataclass(frozen=True)
class CrossFit:
    """Features have a row for each labelled text, then the pool's first texts, then `names`.

    A fold holds out a fifth of the pool too. Its labelled and unlabelled rows are then scored
    alike, so that a difference between their scores is one between the texts.
    """

    y: np.ndarray  # (labelled rows, classes)
    weights: np.ndarray
    folds: Folds
    multi_label: bool
    names: np.ndarray  # the class of each name or description. These rows are never held out
    name_weights: np.ndarray

    def pool_rows(self, features: Any) -> slice:
        return slice(len(self.y), features.shape[0] - len(self.names))

    def split(self, number: int, pool_rows: int) -> Split:
        rows, pool = np.arange(len(self.y)), np.arange(pool_rows)
        if number < len(self.folds.held_out):
            rows = np.setdiff1d(rows, self.folds.held_out[number])
            pool = pool[pool % FOLDS != number]
        labeled = Rows(rows, self.y[rows].astype(np.float32), self.weights[rows])
        return Split(number, labeled.joined(self._names(labeled, len(self.y) + pool_rows)), pool)

    def run(
        self, features: Any, fit: Callable[[Split], Linear], threads: int = MAX_THREADS
    ) -> Scores:
        held_out, pool = [*self.folds.held_out, np.empty(0, np.int64)], self.pool_rows(features)
        of_pool = np.empty((len(held_out), pool.stop - pool.start, self.y.shape[1]), np.float32)

        def fit_one(number: int) -> tuple[np.ndarray, Linear | None]:
            linear = fit(self.split(number, of_pool.shape[1]))
            of_pool[number] = features[pool] @ linear.kernel + linear.bias
            scores = features[held_out[number]] @ linear.kernel + linear.bias
            return scores.astype(np.float32), linear if number == len(held_out) - 1 else None

        width = features.shape[1] if isinstance(features, np.ndarray) else 0
        if len(self.y) * (2 * self.y.shape[1] + width) > _TOO_LARGE_TO_COPY:
            threads = 1
        threads = min(cores := joblib.cpu_count(), threads)
        parallel = joblib.Parallel(threads, require="sharedmem")
        # Or each thread's products would wait for cores that the other's are holding.
        allowed = min((each["num_threads"] for each in _blas().info()), default=1)
        with _blas().limit(limits=min(allowed, cores // threads)):
            fits = parallel(map(joblib.delayed(fit_one), range(len(held_out))))
        return Scores(np.concatenate([scores for scores, _ in fits]), of_pool, fits[-1][1])

    def _names(self, labeled: Rows, start: int) -> Rows:
        y = (self.names[:, None] == np.arange(self.y.shape[1])).astype(np.float32)
        if self.multi_label:
            # Where texts on wheat are also on grain, the name "wheat" must not speak against that.
            own = labeled.y[:, self.names]
            y = (own.T @ labeled.y + y) / (own.sum(axis=0)[:, None] + 1)
        return Rows(start + np.arange(len(y)), y, self.name_weights)
