"""Linear classifiers that learn from their own surest predictions, cross-validated throughout."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import joblib
import numpy as np

from ssvae.evaluation.folds import Folds
from ssvae.training.auto.inheritance import Inheritance
from ssvae.training.auto.ridge import Linear, Solver
from ssvae.training.auto.shares import pool_shares
from ssvae.training.checkpoints import SELF_TRAINING, Checkpoints, State
from ssvae.training.devices import now

LAST_SHARE = 0.95
# Each thread holds a copy of its rows.
MOST_THREADS = 2
_TOO_LARGE_TO_COPY = 10_000_000  # numbers, in the labelled rows' classes and dense features

# Takes a fit's number, the rows whose labels it may see, those labels, and their weights.
Fit = Callable[[int, np.ndarray, np.ndarray, np.ndarray], Linear]


@dataclass(frozen=True)
class Fits:
    """A model fitted once without each fold, and once on every label."""

    held_out: np.ndarray  # scores of `Folds.scored`, each from the fit that never saw it
    pool: list[np.ndarray]  # each fit's scores of the unlabelled rows; the full fit comes last
    linear: Linear  # the full fit

    def state(self, rounds: int, is_last: bool) -> State:
        linear = [part for part in self.linear if part is not None]
        arrays = {"held_out": [self.held_out], "pool": self.pool, "linear": linear}
        return State({"rounds": rounds, "is_last": is_last}, arrays)

    @classmethod
    def resumed(cls, state: State) -> "Fits":
        return cls(
            state.arrays["held_out"][0], state.arrays["pool"], Linear(*state.arrays["linear"])
        )


@dataclass(frozen=True)
class SelfTraining:
    """The features of a `solver` are of the labelled rows, the unlabelled ones, and `names`."""

    members: np.ndarray  # (labelled rows, classes): 1 where a row has a class
    multi_label: bool
    folds: Folds
    pseudo_weight: float
    # The class of each row that is a name or a description. These rows are never held out.
    names: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    weights: np.ndarray | None = None  # of the labelled rows
    shares: list[np.ndarray] | None = None  # for each fit, as in `surest`

    def fit(
        self,
        solver: Solver,
        teacher: list[np.ndarray] | None = None,
        share: float = LAST_SHARE,
    ) -> Fits:
        """Fit on the labels, and on the `share` of the pool that each fit's `teacher` is sure of.

        A fold's teacher never saw the fold, so its labels cannot come back through the pool.
        """

        def fit_one(
            index: int, rows: np.ndarray, members: np.ndarray, weights: np.ndarray
        ) -> Linear:
            if teacher is None:
                return solver.fit(rows, members, weights)
            labels, shares = (
                members[: len(members) - len(self.names)],
                None if self.shares is None else self.shares[index],
            )
            guesses = surest(teacher[index], labels, share, self.multi_label, shares)
            return solver.fit(*self.with_guesses(rows, members, weights, *guesses), guessed=True)

        return self.cross_fit(solver.features, fit_one)

    def with_guesses(
        self,
        rows: np.ndarray,
        members: np.ndarray,
        weights: np.ndarray,
        chosen: np.ndarray,
        guessed: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows, members and weights of a fit that also learns the pool's `chosen` rows."""
        return (
            np.concatenate([rows, len(self.members) + chosen]),
            np.concatenate([members, guessed]),
            np.concatenate([weights, np.full(len(chosen), self.pseudo_weight)]),
        )

    def cross_fit(self, features: Any, fit: Fit, threads: int = MOST_THREADS) -> Fits:
        labeled, classes = self.members.shape
        held_out = [*self.folds.held_out, np.empty(0, np.int64)]
        pool = self.pool_rows(features)
        weights = np.ones(labeled) if self.weights is None else self.weights

        def fit_one(index: int) -> tuple[np.ndarray, np.ndarray, Linear | None]:
            rows = np.setdiff1d(np.arange(labeled), held_out[index])
            linear = fit(
                index,
                np.concatenate([rows, pool.stop + np.arange(len(self.names))]),
                np.concatenate([self.members[rows], self._members_of_names(rows)]),
                np.concatenate([weights[rows], np.ones(len(self.names))]),
            )
            scores = [
                features[some] @ linear.kernel + linear.bias for some in (held_out[index], pool)
            ]
            return scores[0], scores[1], linear if index == len(held_out) - 1 else None

        width = features.shape[1] if isinstance(features, np.ndarray) else 0
        threads = 1 if labeled * (2 * classes + width) > _TOO_LARGE_TO_COPY else threads
        parallel = joblib.Parallel(min(joblib.cpu_count(), threads), require="sharedmem")
        fits = parallel(joblib.delayed(fit_one)(index) for index in range(len(held_out)))
        scores, of_pool, linears = zip(*fits, strict=True)
        return Fits(np.concatenate(scores), list(of_pool), linears[-1])

    def _members_of_names(self, rows: np.ndarray) -> np.ndarray:
        """Where texts on wheat are also on grain, the name "wheat" must not speak against that."""
        own = self.names[:, None] == np.arange(self.members.shape[1])
        if not self.multi_label:
            return own
        members = self.members[rows].astype(np.float32)
        of_names = members[:, self.names]
        return (of_names.T @ members + own) / (of_names.sum(axis=0)[:, None] + 1)

    def pool_rows(self, features: Any) -> slice:
        return slice(len(self.members), features.shape[0] - len(self.names))

    def inherited(self, solver: Solver, start: Fits, earlier: Inheritance) -> Fits:
        """The earlier model's scores, and those of `start` for the classes that are new."""

        def choose(of_earlier: Any, of_start: Any) -> Any:
            return None if of_start is None else np.where(earlier.known, of_earlier, of_start)

        scores = solver.features @ earlier.linear.kernel + earlier.linear.bias
        return Fits(
            choose(scores[self.folds.scored], start.held_out),
            [choose(scores[self.pool_rows(solver.features)], each) for each in start.pool],
            Linear(*map(choose, earlier.linear, start.linear)),
        )

    def improve(
        self,
        solver: Solver,
        start: Fits,
        rounds: int,
        deadline: float,
        checkpoints: Checkpoints,
        on_progress: Callable[[float], None],
    ) -> tuple[Fits, int]:
        """Refit on a growing share of the pool. Return the last member, and the rounds done."""
        member, done, seconds = start, 0, 0.0
        if state := checkpoints.found.pop(SELF_TRAINING, None):
            member, done = Fits.resumed(state), state.facts["rounds"]
            if state.facts["is_last"]:
                return member, done
        # The next round is larger than the last one.
        while done < rounds and (started := now()) + 1.5 * seconds <= deadline:
            done += 1
            member = self.fit(solver, member.pool, LAST_SHARE * np.sin(np.pi / 2 * done / rounds))
            seconds = now() - started
            on_progress(done / rounds)
            checkpoints.offer(SELF_TRAINING, partial(member.state, done, False))
        checkpoints.offer(SELF_TRAINING, partial(member.state, done, True), at_once=True)
        return member, done


def surest(
    scores: np.ndarray,
    members: np.ndarray,
    share: float,
    multi_label: bool,
    shares: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Each class's surest rows, up to `share` of those that it should have, and their labels.

    Without the quotas, the class that starts ahead would take over the pool. `shares` are the
    classes' parts of the pool, and sum to less than 1 if some texts are of no class. By default
    they come from the labelled `members`.
    """
    best = scores.argmax(axis=1)
    guessed = best[:, None] == np.arange(scores.shape[1])
    if multi_label and len(scores):
        # As many labels a text as the labelled rows have.
        threshold = np.quantile(scores, 1 - members.mean())
        guessed = (scores > threshold) | (guessed & members.any(axis=1).all())
        margins = np.abs(scores - threshold).min(axis=1)
    else:
        margins = np.diff(np.partition(scores, -2, axis=1)[:, -2:], axis=1)[:, 0]
    if shares is None and multi_label:
        shares = members.sum(axis=0) / max(members.sum(), 1)
    elif shares is None:
        shares = pool_shares(members.sum(axis=0), guessed.sum(axis=0))
    quotas = np.ceil(share * len(scores) * shares)
    ranked = np.argsort(-margins, kind="stable")
    chosen = np.concatenate(
        [ranked[best[ranked] == label][: int(quota)] for label, quota in enumerate(quotas)]
    )
    return chosen, guessed[chosen]
