"""Clusters of points, whose number the points decide.

Each point is averaged with its nearest neighbours a few times, which draws a subject's texts
together. Ward's method joins the results into a tree, which is cut where they part best.
"""

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from sklearn.neighbors import KNeighborsClassifier, kneighbors_graph
from sklearn.preprocessing import normalize

# The tree needs the square of this in memory. Further points join their neighbours' cluster.
MAX_POINTS = 5000
MAX_CLUSTERS = 200
MIN_MEAN_SIZE = 5
NEIGHBOURS = 10
SMOOTHING_STEPS = 3
# Above 1, modularity prefers small clusters: two are easier to merge than one is to split.
RESOLUTION = 2
# Smoothing makes every neighbourhood look apart, so more clusters must score a little more.
PARSIMONY = 0.05


def partition(points: np.ndarray) -> np.ndarray:
    """The cluster of each point, from 0. Points have unit length; equal ones count once."""
    distinct = list({hash(point.tobytes()): row for row, point in enumerate(points)}.values())
    if len(distinct) < 2 * MIN_MEAN_SIZE:
        return np.zeros(len(points), int)
    sample = np.random.default_rng(0).permutation(distinct)[:MAX_POINTS]
    labels = np.full(len(points), -1)
    labels[sample] = _best_cut(points[sample])
    if (rest := labels < 0).any():
        voter = KNeighborsClassifier(NEIGHBOURS, weights="distance", metric="cosine")
        labels[rest] = voter.fit(points[sample], labels[sample]).predict(points[rest])
    return labels


def _best_cut(points: np.ndarray) -> np.ndarray:
    neighbours = min(NEIGHBOURS, int(np.sqrt(len(points))))
    graph = kneighbors_graph(points, neighbours + 1, include_self=True).astype(np.float32)
    graph = (graph + graph.T).tocoo()
    for _ in range(SMOOTHING_STEPS):
        points = normalize(graph @ points)
    distances = np.sqrt(np.maximum(1 - squareform(points @ points.T, checks=False), 0))
    tree = linkage(distances, "ward")

    def merit(labels: np.ndarray) -> float:
        """The silhouette alone cuts too finely, and modularity splits what is one subject."""
        if not labels.any():
            return -np.inf
        apart = _silhouette(points, labels) * _modularity(graph, labels)
        return apart / (labels.max() + 1) ** PARSIMONY

    counts = np.geomspace(2, min(MAX_CLUSTERS, len(points) // MIN_MEAN_SIZE), 80).round()
    return max((fcluster(tree, count, "maxclust") - 1 for count in np.unique(counts)), key=merit)


def _silhouette(points: np.ndarray, labels: np.ndarray) -> float:
    """By cosine distance, whose mean over a cluster needs only the cluster's centroid."""
    rows, sizes = np.arange(len(labels)), np.bincount(labels)
    members = sparse.csr_matrix((1 / sizes[labels], (labels, rows)), dtype=points.dtype)
    distances = 1 - points @ (members @ points).T
    own = distances[rows, labels] * sizes[labels] / np.maximum(sizes[labels] - 1, 1)
    distances[rows, labels] = np.inf
    other = distances.min(axis=1)
    scores = (other - own) / np.maximum(np.maximum(own, other), 1e-6)
    return float(np.mean(scores * (sizes[labels] > 1)))


def _modularity(graph: sparse.coo_matrix, labels: np.ndarray) -> float:
    shares = graph.data / graph.data.sum()
    inside = shares[labels[graph.row] == labels[graph.col]].sum()
    return inside - RESOLUTION * (np.bincount(labels[graph.row], shares) ** 2).sum()
