"""Linear classifiers that learn from their own surest predictions, cross-validated throughout."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import joblib
import numpy as np
from scipy.stats import chi2

from ssvae.evaluation.folds import Folds
from ssvae.training.auto.inheritance import Inheritance
from ssvae.training.auto.ridge import Linear, Solver
from ssvae.training.checkpoints import SELF_TRAINING, Checkpoints, State
from ssvae.training.devices import now

LAST_SHARE = 0.95
TOO_EVEN = 0.01
# Each thread holds a copy of its rows.
MOST_THREADS = 2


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
    """The features of a `solver` are of the labelled rows, and then of the unlabelled ones."""

    members: np.ndarray  # (labelled rows, classes): 1 where a row has a class
    multi_label: bool
    folds: Folds
    pseudo_weight: float

    def fit(
        self,
        solver: Solver,
        teacher: list[np.ndarray] | None = None,
        share: float = LAST_SHARE,
    ) -> Fits:
        """Fit on the labels, and on the `share` of the pool that each fit's `teacher` is sure of.

        A fold's teacher never saw the fold, so its labels cannot come back through the pool.
        """
        labeled = len(self.members)
        held_out = [*self.folds.held_out, np.empty(0, np.int64)]

        def fit_one(index: int) -> tuple[np.ndarray, np.ndarray, Linear | None]:
            rows = np.setdiff1d(np.arange(labeled), held_out[index])
            members, weights = self.members[rows], np.ones(len(rows))
            if teacher is not None:
                chosen, guessed = surest(teacher[index], members, share, self.multi_label)
                rows = np.concatenate([rows, labeled + chosen])
                members = np.concatenate([members, guessed])
                weights = np.concatenate([weights, np.full(len(chosen), self.pseudo_weight)])
            linear = solver.fit(rows, members, weights)
            scores = solver.features @ linear.kernel + linear.bias
            is_full = index == len(held_out) - 1
            return scores[held_out[index]], scores[labeled:], linear if is_full else None

        threads = joblib.Parallel(min(joblib.cpu_count(), MOST_THREADS), require="sharedmem")
        fits = threads(joblib.delayed(fit_one)(index) for index in range(len(held_out)))
        scores, pool, linears = zip(*fits, strict=True)
        return Fits(np.concatenate(scores), list(pool), linears[-1])

    def inherited(self, solver: Solver, start: Fits, earlier: Inheritance) -> Fits:
        """The earlier model's scores, and those of `start` for the classes that are new."""

        def choose(of_earlier: Any, of_start: Any) -> np.ndarray:
            return np.where(earlier.known, of_earlier, of_start)

        scores = solver.features @ earlier.linear.kernel + earlier.linear.bias
        return Fits(
            choose(scores[self.folds.scored], start.held_out),
            [choose(scores[len(self.members) :], each) for each in start.pool],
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
    scores: np.ndarray, members: np.ndarray, share: float, multi_label: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each class's surest rows, in the proportions of the labelled `members`, and their labels.

    Without the quotas, the class that starts ahead would take over the pool.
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
    counts = members.sum(axis=0) if multi_label else evened(members.sum(axis=0))
    quotas = np.ceil(share * len(scores) * counts / max(members.sum(), 1))
    ranked = np.argsort(-margins, kind="stable")
    chosen = np.concatenate(
        [ranked[best[ranked] == label][: int(quota)] for label, quota in enumerate(quotas)]
    )
    return chosen, guessed[chosen]


def evened(counts: np.ndarray) -> np.ndarray:
    """The classes' counts, less as much of their spread as chance would give equal classes.

    Of 100 random labels, four equal classes may well get 18 to 32, and quotas that are so far out
    cost several points. A real skew is many times what chance gives, and stays.
    """
    mean = counts.mean()
    chi_square = np.sum((counts - mean) ** 2) / max(mean, 1e-9)
    # Counts that are more even than chance allows were chosen, not drawn, and mean what they say.
    if chi2.cdf(chi_square, len(counts) - 1) < TOO_EVEN:
        return counts
    by_chance = min((len(counts) - 1) / max(chi_square, 1e-9), 1)
    return counts + by_chance * (mean - counts)
