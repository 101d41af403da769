"""Least squares from features to ±1 for each class, on sparse n-grams or on dense vectors."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse
from sklearn.linear_model import RidgeCV

# Stopping early also regularises, which pseudo-labels need: the last steps would fit their errors.
ITERATIONS = 15
ITERATIONS_WITH_PSEUDO_LABELS = 6
# Classes are independent problems. Solving a few at a time bounds the memory.
CLASSES_AT_ONCE = 20
LEAST_RELEVANCE = 0.1
DENSE_PENALTIES = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0)


class Linear(NamedTuple):
    kernel: np.ndarray  # (features, classes)
    bias: np.ndarray
    piece_kernel: np.ndarray | None = None  # for words that no training text holds


class Solver(Protocol):
    features: Any

    def fit(self, rows: np.ndarray, members: np.ndarray, weights: np.ndarray) -> Linear: ...


class NgramRidge:
    """Ridge regression with two priors on a term's weight.

    It is free to be large where the term's naive Bayes log-odds are (Wang and Manning, 2012), and
    it is close to those of words with the same pieces:

        kernel = relevance · (own weight + pieces @ piece weights)
    """

    def __init__(self, features: sparse.csr_matrix, pieces: sparse.csr_matrix, penalty: float):
        self.features = features
        self.pieces = pieces
        self.penalty = np.float32(penalty)
        squares = _with_values(features, np.square(features.data))
        self.mean_squares = np.asarray(squares.mean(axis=0)).ravel()

    def fit(self, rows: np.ndarray, members: np.ndarray, weights: np.ndarray) -> Linear:
        """`members` is 1 where a row has a class. Pseudo-labelled rows have `weights` below 1."""
        features = self.features[rows]
        present = _with_values(features, np.ones_like(features.data))
        weights = weights[:, None].astype(np.float32)
        # Weighing by the number of terms keeps a class of long texts from owning every word.
        mass = weights * np.diff(features.indptr)[:, None].astype(np.float32)
        totals = present.T @ weights
        iterations = ITERATIONS if weights.min() >= 1 else ITERATIONS_WITH_PSEUDO_LABELS
        parts = []
        for start in range(0, members.shape[1], CLASSES_AT_ONCE):
            some = members[:, start : start + CLASSES_AT_ONCE].astype(np.float32)
            share = ((mass * some).sum(axis=0) + 1) / (mass.sum() + 2)
            relevance = self._relevance(present.T @ (weights * some), totals, share)
            parts.append(self._solve(features, 2 * some - 1, weights, relevance, iterations))
        return Linear(*(np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)))

    def _relevance(self, inside: np.ndarray, totals: np.ndarray, share: np.ndarray) -> np.ndarray:
        outside = np.maximum(totals - inside, 0)
        log_odds = np.log((inside / share + 2) / (outside / (1 - share) + 2))
        variances = np.abs(log_odds) + np.float32(LEAST_RELEVANCE)
        # On average a text keeps its length, so the penalty means the same on any data.
        return np.sqrt(variances / np.maximum(self.mean_squares @ variances, 1e-9))

    def _solve(
        self,
        features: sparse.csr_matrix,
        targets: np.ndarray,
        weights: np.ndarray,
        relevance: np.ndarray,
        iterations: int,
    ) -> Linear:
        terms, words = features.shape[1], self.pieces.shape[0]

        def mean(values: np.ndarray) -> np.ndarray:
            return (weights * values).sum(axis=0) / weights.sum()

        def kernel_of(parameters: np.ndarray) -> np.ndarray:
            kernel = parameters[:terms].copy()
            kernel[:words] += self.pieces @ parameters[terms:]
            return relevance * kernel

        def gradient_of(scores: np.ndarray) -> np.ndarray:
            # Centring leaves the bias out of the problem, and unpenalised.
            own = relevance * (features.T @ (weights * (scores - mean(scores))))
            return np.concatenate([own, self.pieces.T @ own[:words]])

        parameters = conjugate_gradients(
            lambda each: gradient_of(features @ kernel_of(each)) + self.penalty * each,
            gradient_of(targets),
            iterations,
        )
        kernel = kernel_of(parameters)
        # Padding is in no text, so its relevance is that of an unseen word.
        return Linear(kernel, mean(targets - features @ kernel), relevance[0] * parameters[terms:])


class DenseRidge:
    """Ridge regression on sentence vectors, with its penalty chosen by leaving one out."""

    def __init__(self, features: np.ndarray) -> None:
        self.features = features
        # Some encoders put all texts in a narrow cone.
        self.penalties = np.multiply(DENSE_PENALTIES, max(features.var(axis=0).sum(), 1e-9))

    def fit(self, rows: np.ndarray, members: np.ndarray, weights: np.ndarray) -> Linear:
        ridge = RidgeCV(self.penalties)
        ridge.fit(self.features[rows].astype(float), 2.0 * members - 1, sample_weight=weights)
        return Linear(ridge.coef_.T.astype(np.float32), ridge.intercept_.astype(np.float32))


def conjugate_gradients(
    multiply: Callable[[np.ndarray], np.ndarray], right_sides: np.ndarray, iterations: int
) -> np.ndarray:
    """Approaches the solution of `multiply(x) = right_sides`, for each column on its own.

    SciPy's solver takes one column, and would read the sparse matrix once for each class.
    """

    def dot(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->j", left, right) + np.float32(1e-20)

    solution = np.zeros_like(right_sides)
    residual, direction = right_sides.copy(), right_sides.copy()
    error = dot(residual, residual)
    for _ in range(iterations):
        image = multiply(direction)
        step = error / dot(direction, image)
        solution += step * direction
        residual -= step * image
        error, previous = dot(residual, residual), error
        direction *= error / previous
        direction += residual
    return solution


def _with_values(matrix: sparse.csr_matrix, values: np.ndarray) -> sparse.csr_matrix:
    return sparse.csr_matrix((values, matrix.indices, matrix.indptr), matrix.shape)
