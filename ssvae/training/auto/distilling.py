"""Teaching n-grams a committee's answers."""

import numpy as np

from ssvae.training.auto.ridge import Linear, NgramRidge
from ssvae.training.auto.self_training import Fits, SelfTraining
from ssvae.training.auto.shares import Mixture
from ssvae.training.auto.voting import probabilities_of

# Halfway to hard labels: the runner-up still teaches, but the long tail of classes does not.
SHARPNESS = 2.0
ITERATIONS = 12
# A stray is taught low scores, but still in the teacher's order, in case it is not one.
LEAST_BELONGING = 0.2


def distil(
    training: SelfTraining,
    solver: NgramRidge,
    teacher: list[np.ndarray],
    mixture: Mixture | None = None,
) -> Fits:
    """Fit on the labels, and on each fit's `teacher`: calibrated logits of the pool's first rows.

    Every such row is used, with no quotas: the n-grams are to agree with the teacher.
    """

    def fit_one(index: int, rows: np.ndarray, members: np.ndarray, weights: np.ndarray) -> Linear:
        chances = probabilities_of(SHARPNESS * teacher[index], training.multi_label)
        if mixture is not None:
            chances *= np.maximum(mixture.belonging[index][: len(chances), None], LEAST_BELONGING)
        taught = training.with_guesses(rows, members, weights, np.arange(len(chances)), chances)
        return solver.solve(*taught, ITERATIONS)

    return training.cross_fit(solver.features, fit_one)
