"""The base models that learn from the labels alone."""

import numpy as np
from scipy.special import expit
from sklearn.preprocessing import normalize

from ssvae.training.auto.cross_fit import CrossFit, Scores, Split
from ssvae.training.auto.ridge import DenseRidge, Linear, NgramRidge


def fit_ridge(cross_fit: CrossFit, solver: DenseRidge | NgramRidge) -> Scores:
    def fit(split: Split) -> Linear:
        return solver.fit(*(split.labeled if cross_fit.multi_label else split.labeled.balanced()))

    return cross_fit.run(solver.features, fit)


def fit_prototypes(cross_fit: CrossFit, directions: np.ndarray) -> Scores:
    """Unit vectors, each halfway from a class's mean to what tells it from the others."""
    ridge = DenseRidge(directions)

    def fit(split: Split) -> Linear:
        rows, y, weights = split.labeled
        ends = directions[rows].T @ (y * weights[:, None]), ridge.fit(rows, y, weights).kernel
        kernel = normalize(sum(normalize(each, axis=0) for each in ends), axis=0)
        return Linear(kernel.astype(np.float32), np.zeros(y.shape[1], np.float32))

    return cross_fit.run(directions, fit)


def name_weights(vectors: np.ndarray, y: np.ndarray, names: np.ndarray, most: float) -> np.ndarray:
    """From 0 to `most`, by how surely the labelled texts lie nearer to their own class's names.

    The names are the last `vectors`. A class with no label has nothing else, so its name has 1.
    """
    own, weight = y[:, names], 0.0
    if own.sum() > 1:
        texts, of_names = vectors[: len(y)], vectors[-len(names) :]
        nearness = normalize(texts - texts.mean(axis=0)) @ normalize(of_names - of_names.mean(0)).T
        standard_errors = nearness[own].mean() * np.sqrt(own.sum()) / (nearness[own].std() + 1e-9)
        weight = most * expit(2 * (standard_errors - 2))
    return np.where(y.any(axis=0)[names], weight + 1e-3, 1.0)
