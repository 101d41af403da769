"""Chooses the unlabelled rows that are most worth labelling."""

import numpy as np
from sklearn.cluster import KMeans

from ssvae.clustering.text_map import TextMap
from ssvae.models.predictions import Predictions

# The most doubtful few alone lie between two or three classes, and teach less than random rows.
DOUBTFUL_SHARE = 0.5
CANDIDATES_A_ROW = 2  # when aiming at a class


def doubt(predictions: Predictions) -> np.ndarray:
    """From 0 to 1: how near the second class is to the first, or any label to even odds."""
    probabilities, selected = predictions.probabilities, predictions.selected
    if selected is not None:
        return 1 - np.abs(2 * probabilities - 1).min(axis=1)
    return 1 - np.diff(np.sort(probabilities, axis=1)[:, -2:], axis=1)[:, 0]


def worth_labelling(
    text_map: TextMap, rows: np.ndarray, doubts: np.ndarray, count: int
) -> list[int]:
    return _varied(text_map, rows, doubts, int(DOUBTFUL_SHARE * len(rows)), count)


def near_class(text_map: TextMap, chances: np.ndarray, count: int) -> list[int]:
    """Rows whose chance of one class is nearest to even: for a rare class, the likeliest."""
    doubts = 4 * chances * (1 - chances)
    return _varied(text_map, np.arange(len(chances)), doubts, CANDIDATES_A_ROW * count, count)


def _varied(
    text_map: TextMap, rows: np.ndarray, doubts: np.ndarray, among: int, count: int
) -> list[int]:
    """The most typical of each cluster of doubtful rows (Zhdanov, 2019), the largest first."""
    candidates = rows[np.argsort(-doubts[rows], kind="stable")[: max(among, count)]]
    points = text_map.points[candidates]
    if not (clusters := min(count, len(np.unique(points.round(5), axis=0)))):
        return []
    means = KMeans(clusters, n_init=1, random_state=0)
    labels = means.fit_predict(points, sample_weight=doubts[candidates] + 1e-6)
    distances = np.linalg.norm(points - means.cluster_centers_[labels], axis=1)
    order = np.lexsort([distances, -np.bincount(labels)[labels]])
    typical = candidates[order[np.sort(np.unique(labels[order], return_index=True)[1])]].tolist()
    return list(dict.fromkeys([*typical, *candidates.tolist()]))[:count]
