"""A linear SVM on the same n-grams, for classes that least squares cannot tell apart.

Where classes are crossed, as "card lost", "card late" and "transfer late" are, each word speaks for
several. Least squares then lets them mask one another, and the hinge loss does not.
"""

import numpy as np
from sklearn.svm import LinearSVC

from ssvae.training.auto.ridge import Linear, NgramRidge

FEWEST_CLASSES = 6


class NgramSvm:
    def __init__(self, ridge: NgramRidge) -> None:
        self.features = ridge.features
        self.piece_count = ridge.pieces.shape[1]
        self.cost = 1 / float(ridge.penalty)

    def fit(self, rows: np.ndarray, members: np.ndarray, weights: np.ndarray) -> Linear:
        features, classes = self.features[rows], members.shape[1]
        used = np.union1d(features.indices, 0)
        features = features[:, used].astype(float)
        kernel = np.zeros((self.features.shape[1], classes), np.float32)
        bias = np.where(members.all(axis=0), 1, -1).astype(np.float32)
        for column in np.flatnonzero(members.any(axis=0) & ~members.all(axis=0)):
            # The dual solver's random numbers are shared between threads.
            svm = LinearSVC(C=self.cost, dual=False, tol=1e-2)
            svm.fit(features, members[:, column], weights)
            kernel[used, column], bias[column] = svm.coef_[0], svm.intercept_[0]
        return Linear(kernel, bias, np.zeros((self.piece_count, classes), np.float32))
