"""Whether the labelled texts are like the unlabelled ones, judged by their words alone.

The trained model is a poor witness: lopsided labels teach it to see their shares everywhere.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import softmax
from scipy.stats import chi2
from sklearn.preprocessing import normalize

from ssvae.evaluation.intervals import independent_rows

FEWEST_ROWS = 20
# The work grows with the cube of the classes.
MOST_CLASSES = 500
_FOLDS = 10
# A difference must be beyond doubt, since a false alarm teaches people to ignore the true ones...
_DOUBT = 1e-5
_STANDARD_ERRORS = 6
# ...and large enough to matter: in squared standard deviations, and in area under the ROC curve.
_LEAST_DISTANCE = 0.1
_LEAST_AREA = 0.65
# Where one class has this share of the labels, a difference that is missed costs far more.
_LOPSIDED, _DOUBT_IF_LOPSIDED = 0.6, 1e-3
_SHARPNESS = 2.0
_PULL_TO_PRIOR = 0.15
_RESAMPLES = 60


class Shift:
    """`labeled` and `pool` are texts as token ids. Linked labelled rows share their `units`.

    Each side needs `FEWEST_ROWS`, and the pool's rows must come in random order.
    """

    def __init__(
        self,
        labeled: Sequence[np.ndarray],
        expected: np.ndarray,
        units: np.ndarray,
        pool: Sequence[np.ndarray],
    ) -> None:
        features = _tf_idf([*labeled, *pool])
        self.labeled, self.pool = features[: len(labeled)], features[len(labeled) :]
        self.lengths = [np.array([len(text) for text in texts]) for texts in (labeled, pool)]
        self.expected = expected.astype(np.float32)
        self.units = np.unique(units, return_inverse=True)[1]
        # Times a row's variance, this is that of the difference between the two sides' means.
        self.chance = 1 / independent_rows(units) + 1 / len(pool)

    @cached_property
    def in_wording(self) -> bool:
        """Whether a text's words, or its length, tell which side it is from."""
        places, pool_folds = np.zeros(len(self.units)), np.arange(self.pool.shape[0]) % _FOLDS
        for fold, unseen in self._folds():
            theirs = pool_folds == fold
            direction = _mean(self.labeled[~unseen]) - _mean(self.pool[~theirs])
            places[unseen] = _places(
                self.labeled[unseen] @ direction, self.pool[theirs] @ direction
            )
        by_length = _places(*self.lengths).mean()
        least = max(_LEAST_AREA, 0.5 + _STANDARD_ERRORS * np.sqrt(self.chance / 12))
        return bool(max(places.mean(), by_length, 1 - by_length) > least)

    @cached_property
    def in_shares(self) -> bool:
        """Whether the words of some classes are commoner on one side than on the other."""
        if self.expected.shape[1] > MOST_CLASSES:
            return False
        of_labeled, of_pool, covariance = self._scores
        gap = of_labeled.mean(axis=0) - of_pool
        # Testing the largest class alone is keener, and that class sways the accuracy most.
        largest = self.expected.sum(axis=0).argmax(keepdims=True)
        doubt = _DOUBT_IF_LOPSIDED if self.expected[:, largest].mean() > _LOPSIDED else _DOUBT
        for distance, freedom in (
            _distance(gap, covariance),
            _distance(gap[largest], covariance[largest, largest]),
        ):
            # With few rows a class, the statistic's tail is heavier than chi-square's.
            chance = self.chance * (1 + freedom * self.chance)
            is_large = distance - freedom * chance > _LEAST_DISTANCE
            if is_large and chi2.sf(distance / chance, freedom) < doubt:
                return True
        return False

    def allows(self, shares: np.ndarray) -> bool:
        """Whether the classes, mixed in these `shares`, could have given the pool's words."""
        counts = self.expected.sum(axis=0)
        shares = shares * (counts > 0) / max(shares[counts > 0].sum(), 1e-9)
        _, of_pool, covariance = self._scores
        gap = shares @ self._class_means(np.ones(len(self.units))) - of_pool
        distance, freedom = _distance(gap, covariance)
        chance = self.chance * counts.sum() * np.sum(shares**2 / np.maximum(counts, 1))
        return not chi2.sf(distance / max(chance, 1e-9), freedom) < 0.01

    def pool_shares(self, prior: np.ndarray) -> np.ndarray:
        """`(resamples, classes)`: mixes of the classes that come nearest to the pool's words."""
        random, count = np.random.default_rng(0), self.units.max() + 1
        pull, mixes = _PULL_TO_PRIOR**2 * np.eye(len(prior)), []
        for _ in range(_RESAMPLES):
            means = self._class_means(random.exponential(size=count)[self.units])
            mix = np.linalg.solve(means @ means.T + pull, means @ self._scores[1] + pull @ prior)
            mixes.append(np.maximum(mix, 1e-6))
        return normalize(mixes, "l1")

    @cached_property
    def _scores(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """How near each class's centroid a text is: for each labelled row, from the other folds;
        the pool's mean; and the covariance of such scores."""
        of_labeled, of_pool, centre = np.zeros(self.expected.shape), [], _mean(self.pool)
        # Like a labelled row, one of the pool is measured from a centre that it has no part in.
        size, squares = self.pool.shape[0], self.pool.getnnz(axis=1) > 0
        overlaps = self.labeled @ centre, (size * (self.pool @ centre) - squares) / (size - 1)
        for _, unseen in self._folds():
            members = normalize(sparse.csr_matrix(self.expected[~unseen]), "l1", axis=0)
            centroids, is_known = self.labeled[~unseen].T @ members, members.getnnz(axis=0) > 0
            ours = (self.labeled[unseen] @ centroids).toarray() - np.outer(
                overlaps[0][unseen], is_known
            )
            theirs = (self.pool @ centroids).toarray() - np.outer(overlaps[1], is_known)
            mean, scale = theirs.mean(axis=0), _SHARPNESS / (theirs.std(axis=0) + 1e-6)
            of_labeled[unseen] = softmax(scale * (ours - mean), axis=1)
            of_pool.append(softmax(scale * (theirs - mean), axis=1).astype(np.float32))
        # Of both sides, since a class may be missing from either.
        covariance = np.mean([np.cov(each.T) for each in of_pool], axis=0)
        covariance = np.atleast_2d(covariance + np.cov(of_labeled.T)) / 2
        return of_labeled, np.mean(of_pool, axis=(0, 1), dtype=float), covariance

    def _class_means(self, weights: np.ndarray) -> np.ndarray:
        return normalize(self.expected.T * weights, "l1") @ self._scores[0]

    def _folds(self) -> Iterator[tuple[int, np.ndarray]]:
        return ((fold, self.units % _FOLDS == fold) for fold in range(_FOLDS))


def _distance(gap: np.ndarray, covariance: np.ndarray) -> tuple[float, int]:
    """Mahalanobis's, squared, and its degrees of freedom."""
    variances, axes = np.linalg.eigh(np.atleast_2d(covariance))
    varied = variances > max(1e-3 * variances.max(), 1e-9)
    return float(np.sum((gap @ axes[:, varied]) ** 2 / variances[varied])), int(varied.sum())


def _tf_idf(texts: Sequence[np.ndarray]) -> sparse.csr_matrix:
    ids, ends = np.concatenate([*texts, [0]]).astype(np.int64), np.cumsum([0, *map(len, texts)])
    counts = sparse.csr_matrix(
        (np.ones(ends[-1], np.float32), ids[:-1], ends), (len(texts), ids.max() + 1)
    )
    counts.sum_duplicates()
    spread = np.bincount(counts.indices)[counts.indices]
    counts.data[:] = (1 + np.log(counts.data)) * np.log(len(texts) / spread) * (spread > 1)
    return normalize(counts)


def _mean(rows: sparse.csr_matrix) -> np.ndarray:
    return np.asarray(rows.sum(axis=0)).ravel() / rows.shape[0]


def _places(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The share of `among` that lies below each value. Ties count by half."""
    among = np.sort(among)
    return (among.searchsorted(values, "left") + among.searchsorted(values, "right")) / (
        2 * len(among)
    )
