"""A linear SVM on the same n-grams, for classes that least squares cannot tell apart.

Where classes are crossed, as "card lost", "card late" and "transfer late" are, each word speaks for
several. Least squares then lets them mask one another, and the hinge loss does not.
"""

import numpy as np

from ssvae.training.auto.ridge import Linear, NgramRidge
from ssvae.training.one_against_rest import fit_svms

FEWEST_CLASSES = 6


class NgramSvm:
    def __init__(self, ridge: NgramRidge) -> None:
        self.features = ridge.features
        self.piece_count = ridge.pieces.shape[1]
        self.cost = 1 / float(ridge.penalty)

    def fit(self, rows: np.ndarray, members: np.ndarray, weights: np.ndarray) -> Linear:
        features, classes = self.features[rows], members.shape[1]
        used = np.union1d(features.indices, 0)
        kernel = np.zeros((self.features.shape[1], classes), np.float32)
        features = features[:, used].astype(float)
        kernel[used], bias = fit_svms(features, members, weights, C=self.cost, tol=1e-2)
        return Linear(kernel, bias, np.zeros((self.piece_count, classes), np.float32))
