"""A linear SVM for each class."""

from typing import Any

import numpy as np
from sklearn.svm import LinearSVC


def fit_svms(
    features: Any, expected: np.ndarray, weights: np.ndarray | None = None, **options: float
) -> tuple[np.ndarray, np.ndarray]:
    """A kernel and a bias. `options` are `LinearSVC`'s."""
    kernel = np.zeros((features.shape[1], expected.shape[1]), np.float32)
    # A fold may hold none of a rare class, or nothing else.
    bias = np.where(expected.all(axis=0), 1, -1).astype(np.float32)
    for column in np.flatnonzero(expected.any(axis=0) & ~expected.all(axis=0)):
        # The dual solver's random numbers are shared between threads.
        svm = LinearSVC(dual=False, **options).fit(features, expected[:, column], weights)
        kernel[:, column], bias[column] = svm.coef_[0], svm.intercept_[0]
    return kernel, bias
