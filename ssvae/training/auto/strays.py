"""Unlabelled texts that belong to none of the classes."""

from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from ssvae.base.chunks import chunks

# Hardly any stray is as near to a labelled text as this share of the labelled texts are.
NEAR = 0.65
STANDARD_ERRORS = 3
# Past this, the pool more likely differs in its wording than in its classes.
LARGEST_SHARE = 0.5
MOST_GROUPS = 100
MOST_ASKED = 5000


class Strays(NamedTuple):
    share: float = 0.0  # of the pool
    rows: np.ndarray = np.empty(0, np.int64)  # the likeliest of them
    groups: np.ndarray = np.empty(0, np.int64)  # the background class that each starts in

    @property
    def group_count(self) -> int:
        return int(self.groups.max(initial=-1)) + 1


def find_strays(
    labeled: np.ndarray, links: np.ndarray, pool: np.ndarray, classes: int, seed: int
) -> Strays:
    """Without strays, the pool is as near to the labelled vectors as those are to each other.

    Labelled rows with the same number in `links` are not each other's neighbours.
    """
    if not len(labeled) or not len(pool):
        return Strays()
    labeled, pool = normalize(labeled), normalize(pool)
    some = slice(None, None, len(labeled) // MOST_ASKED + 1)
    near = np.quantile(_nearness(labeled[some], links[some], labeled, links), 1 - NEAR)
    nearness = _nearness(pool, np.full(len(pool), -1), labeled, links)
    share = min(1 - float(np.mean(nearness >= near)) / NEAR, LARGEST_SHARE)
    variance = (1 - NEAR) / NEAR * (1 / len(np.unique(links[some])) + 1 / len(pool))
    if share < STANDARD_ERRORS * np.sqrt(variance):
        return Strays()
    rows = np.argsort(nearness)[: int(share * len(pool) / 2)]
    # As many as there would be if their classes were of the usual size.
    most = min(len(np.unique(pool[rows], axis=0)), MOST_GROUPS)
    count = int(np.clip(round(classes * share / (1 - share)), 1, most))
    clustering = KMeans(count, n_init=1, max_iter=10, random_state=seed)
    return Strays(share, rows, clustering.fit_predict(pool[rows]))


def _nearness(
    vectors: np.ndarray, own_links: np.ndarray, labeled: np.ndarray, links: np.ndarray
) -> np.ndarray:
    return np.concatenate(
        [
            np.where(own_links[rows, None] == links, -1, vectors[rows] @ labeled.T).max(axis=1)
            for rows in chunks(range(len(vectors)), 512)
        ]
    )
