"""The clusters of a pool that may fit no class."""

from itertools import compress

import numpy as np
from scipy.stats import binom

from ssvae.clustering.novelty import MIN_CLUSTER_SIZE, Novelty, knows_usual
from ssvae.clustering.text_map import Cluster, TextMap
from ssvae.models.model import Model
from ssvae.models.predictions import Predictions

SIGNIFICANCE = 0.01


def misfits(model: Model, pool: Predictions, text_map: TextMap) -> list[tuple[Cluster, int]]:
    """Each with the number of labelled texts beside it. Those come after the pool in the map.

    A cluster is new as in `ssvae monitor`. But training grows used to whatever its pool holds, so
    one also counts if it lacks labels, and fits worse than the clusters that have them.
    """
    size, clusters = len(pool.probabilities), text_map.clusters()
    own = [each.rows[each.rows < size] for each in clusters]
    labeled = np.array([np.sum(each.rows >= size) for each in clusters])
    shares = np.array([len(each.rows) for each in clusters]) / len(text_map.texts)
    lacking = binom.cdf(labeled, labeled.sum(), shares) < SIGNIFICANCE
    fit = pool.confidence if pool.in_scope is None else pool.in_scope
    covered = [row for rows in compress(own, ~lacking) for row in rows]
    usual = np.median(fit[covered]) if covered else 1
    new = [rows[:0] for rows in own]
    if knows_usual(model):
        new = Novelty.of(model, fit, size).new_parts(text_map.points[:size], own)

    found = []
    for at, rows in enumerate(own):
        if lacking[at] and len(rows) >= MIN_CLUSTER_SIZE and np.median(fit[rows]) < usual:
            found.append((rows, int(labeled[at])))
        elif len(new[at]) and labeled[at] <= labeled.sum() * shares[at] / 2:
            found.append((new[at], int(labeled[at])))
    found.sort(key=lambda each: -len(each[0]))
    described = text_map.described([rows for rows, _ in found])
    return [(cluster, beside) for cluster, (_, beside) in zip(described, found, strict=True)]
