"""Penalised fits from features to ±1 for each class, on sparse n-grams or on dense vectors."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge, RidgeCV

from ssvae.training.auto.margins import MarginLoss, minimise

ITERATIONS = 20
# About what a unit of log-odds is on the scale of these scores.
SCORES_A_LOGIT = 0.25
# Classes are independent problems. Solving a few at a time bounds the memory.
CLASSES_AT_ONCE = 32
MIN_RELEVANCE = 0.3
# Over the rows of a class's rarer side, which puts the bias on the scale of the other weights.
BIAS_VARIANCE = 5.0
DENSE_PENALTIES = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
MAX_ROWS_TO_CHOOSE_BY, MAX_CLASSES_TO_CHOOSE_BY = 1000, 200


class Linear(NamedTuple):
    kernel: np.ndarray  # (features, classes)
    bias: np.ndarray
    piece_kernel: np.ndarray | None = None  # for words that no training text holds


class NgramRidge:
    """Minimises a `MarginLoss`, with two priors on a term's weight.

    It is free to be large where the term's naive Bayes log-odds are (Wang and Manning, 2012), and
    it is close to those of words with the same pieces:

        kernel = relevance · (own weight + pieces @ piece weights)

    The last `names` rows of `features` are the classes' names and descriptions.
    """

    def __init__(
        self, features: sparse.csr_matrix, pieces: sparse.csr_matrix, penalty: float, names: int = 0
    ) -> None:
        self.features = features
        self.first_name = features.shape[0] - names
        self.pieces = pieces
        self.penalty = float(penalty)
        squares = _with_values(features, np.square(features.data))
        self.mean_squares = np.asarray(squares.mean(axis=0)).ravel()

    def fit(self, rows: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Linear:
        """`y` is how likely each row is to have each class."""
        return self.fit_with_influence(rows, y, weights, ITERATIONS)[0]

    def fit_with_influence(
        self, rows: np.ndarray, y: np.ndarray, weights: np.ndarray, iterations: int
    ) -> tuple[Linear, np.ndarray]:
        """The fit, and what each row's own `y` adds to that row's scores."""
        terms, features = _used_columns(self.features[rows])
        words = terms[terms < self.pieces.shape[0]]
        buckets, pieces = _used_columns(self.pieces[words])
        weights = weights[:, None].astype(np.float32)
        classes = y.shape[1]
        kernel = np.zeros((self.features.shape[1], classes), np.float32)
        bias = np.zeros(classes, np.float32)
        piece_kernel = np.zeros((self.pieces.shape[1], classes), np.float32)
        all_pieces, influence = self.pieces[:, buckets], np.zeros(y.shape, np.float32)
        squares = _with_values(features, np.square(features.data))
        spread = 1 + np.pad(pieces.power(2).sum(axis=1).A, [(0, len(terms) - len(words)), (0, 0)])
        for start in range(0, classes, CLASSES_AT_ONCE):
            some = slice(start, start + CLASSES_AT_ONCE)
            chances = y[:, some].astype(np.float32)
            relevance, unseen = self._relevance(terms, features, chances, weights)
            loss = MarginLoss(chances, weights, rows >= self.first_name)
            found = self._solve(features, pieces, loss, weights, relevance, iterations)
            # A word that these rows lack has only its pieces' weights.
            piece_kernel[buckets, some] = of_pieces = unseen * found[2]
            kernel[: all_pieces.shape[0], some] = all_pieces @ of_pieces
            kernel[terms, some], bias[some] = found[:2]
            # A row's dual weight, times its own entry in the Gram matrix.
            influence[:, some] = found[3] * (squares @ (spread * relevance**2))
        return Linear(kernel, bias, piece_kernel), influence

    def _relevance(
        self,
        terms: np.ndarray,
        features: sparse.csr_matrix,
        y: np.ndarray,
        weights: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Of each of `terms`, and of any other."""
        present = _with_values(features, np.ones_like(features.data))
        # Weighing by the number of terms keeps a class of long texts from owning every word.
        mass = weights * np.diff(features.indptr)[:, None].astype(np.float32)
        total = float(mass.sum()) + 2
        share = ((mass * y).sum(axis=0) + 1) / total
        rest = ((mass * (1 - y)).sum(axis=0) + 1) / total
        inside, outside = present.T @ (weights * y), present.T @ (weights * (1 - y))
        # Without more smoothing, each word of a rare class's few texts would seem to define it.
        smoothing = np.sqrt(2 / np.minimum(share, rest))
        strength = np.abs(np.log((inside / share + smoothing) / (outside / rest + smoothing)))
        # On average a text keeps its length, so the penalty means the same on any data.
        length = self.mean_squares[terms] @ strength + MIN_RELEVANCE * self.mean_squares.sum()
        length = np.maximum(length, 1e-9)
        return np.sqrt((strength + MIN_RELEVANCE) / length), np.sqrt(MIN_RELEVANCE / length)

    def _solve(
        self,
        features: sparse.csr_matrix,
        pieces: sparse.csr_matrix,
        loss: MarginLoss,
        weights: np.ndarray,
        relevance: np.ndarray,
        iterations: int,
    ) -> tuple[np.ndarray, ...]:
        """The kernel, the bias, the pieces' weights, and the rows' dual weights."""
        shares = weights / weights.sum()
        mean_text, words = features.T @ shares[:, 0], pieces.shape[0]

        def weights_of(duals: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            # Centring the texts keeps their common words from standing in for the bias.
            totals = duals.sum(axis=0)
            kernel = relevance * (features.T @ (duals - shares * totals))
            piece_weights = pieces.T @ kernel[:words]
            kernel[:words] += pieces @ piece_weights
            kernel *= relevance
            bias = BIAS_VARIANCE / loss.rarer_side * totals - mean_text @ kernel
            return kernel, bias, piece_weights

        def gram(duals: np.ndarray) -> np.ndarray:
            kernel, bias, _ = weights_of(duals)
            return features @ kernel + bias

        start = 2 * loss.inside.sum(axis=0) / weights.sum() - 1
        duals = minimise(loss, gram, start, self.penalty, iterations)
        kernel, bias, piece_weights = weights_of(duals)
        return kernel, start + bias, piece_weights, duals


class DenseRidge:
    """Ridge regression on sentence vectors, with its penalty chosen by leaving one out."""

    def __init__(self, features: np.ndarray) -> None:
        self.features = features
        # Some encoders put all texts in a narrow cone.
        self.penalties = np.multiply(DENSE_PENALTIES, max(features.var(axis=0).sum(), 1e-9))

    def fit(self, rows: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Linear:
        # Leaving one out takes cubic time and several copies of the targets. The best penalty is a
        # ratio of noise to signal, which some of the rows and classes show as well as all.
        few = np.sort(np.random.default_rng(0).permutation(len(rows))[:MAX_ROWS_TO_CHOOSE_BY])
        features, targets = self.features[rows], 2.0 * y - 1
        some = targets[few][:, :: y.shape[1] // MAX_CLASSES_TO_CHOOSE_BY + 1]
        ridge = RidgeCV(self.penalties).fit(features[few].astype(float), some, weights[few])
        if some.shape != y.shape:
            ridge = Ridge(ridge.alpha_, copy_X=False).fit(features, targets, weights)
        return Linear(ridge.coef_.T.astype(np.float32), ridge.intercept_.astype(np.float32))


def _used_columns(matrix: sparse.csr_matrix) -> tuple[np.ndarray, sparse.csr_matrix]:
    """The columns that hold anything, and the matrix of those alone."""
    used = np.zeros(matrix.shape[1], bool)
    used[matrix.indices] = True
    places = np.cumsum(used, dtype=matrix.indices.dtype) - 1
    parts = matrix.data, places[matrix.indices], matrix.indptr
    return np.flatnonzero(used), sparse.csr_matrix(parts, (matrix.shape[0], used.sum()))


def _with_values(matrix: sparse.csr_matrix, values: np.ndarray) -> sparse.csr_matrix:
    return sparse.csr_matrix((values, matrix.indices, matrix.indptr), matrix.shape)
