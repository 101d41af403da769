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
    own = [each._replace(rows=each.rows[each.rows < size]) for each in clusters]
    labeled = np.array([np.sum(each.rows >= size) for each in clusters])
    shares = np.array([len(each.rows) for each in clusters]) / len(text_map.texts)
    lacking = binom.cdf(labeled, labeled.sum(), shares) < SIGNIFICANCE
    fit = pool.confidence if pool.in_scope is None else pool.in_scope
    covered = [row for each in compress(own, ~lacking) for row in each.rows]
    usual = np.median(fit[covered]) if covered else 1
    novelty = Novelty.of(model, fit, size) if knows_usual(model) else None

    def is_misfit(at: int) -> bool:
        if len(rows := own[at].rows) < MIN_CLUSTER_SIZE:
            return False
        if lacking[at] and np.median(fit[rows]) < usual:
            return True
        has_few = labeled[at] <= labeled.sum() * shares[at] / 2
        return bool(has_few and novelty and novelty.is_new(rows))

    found = [(own[at], int(labeled[at])) for at in filter(is_misfit, range(len(own)))]
    return sorted(found, key=lambda each: -len(each[0].rows))
