"""A t-SNE of texts with their clusters' names, as marks for a page to draw in any script."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.manifold import TSNE

from ssvae.base.wording import printable
from ssvae.clustering.text_map import Cluster, TextMap

WIDTH, HEIGHT, MARGIN, FONT_SIZE = 960, 640, 24, 14
MAX_POINTS = 2000
_MIN_FOR_TSNE = 10
_LONGEST_NAME = 28
# With it, clusters that are close in size, or in the list, differ much in colour.
_GOLDEN_ANGLE = 137.5


class Dot(NamedTuple):
    x: float
    y: float
    text: str


class Region(NamedTuple):
    name: str
    hue: int | None  # None for the texts of no cluster
    dots: list[Dot]
    caption: Dot | None  # None where it would cover a larger cluster's


def named_map(text_map: TextMap, clusters: Sequence[Cluster]) -> list[Region]:
    """A region for each cluster, in order, and then one for any other texts."""
    rows = np.random.default_rng(0).permutation(len(text_map.texts))[:MAX_POINTS]
    places = _layout(text_map.points[rows])

    def dots(inside: np.ndarray) -> list[Dot]:
        texts = (printable(text_map.texts[row], 120) for row in rows[inside])
        return [Dot(x, y, text) for (x, y), text in zip(places[inside], texts, strict=True)]

    regions, taken, others = [], list[np.ndarray](), np.ones(len(rows), bool)
    for number, cluster in enumerate(clusters):
        inside = np.isin(rows, cluster.rows)
        others &= ~inside
        caption = _caption(printable(cluster.name, _LONGEST_NAME), places[inside], taken)
        hue = round(20 + number * _GOLDEN_ANGLE) % 360
        regions.append(Region(cluster.name, hue, dots(inside), caption))
    return [*regions, Region("", None, dots(others), None)]


def _layout(points: np.ndarray) -> np.ndarray:
    if len(points) >= _MIN_FOR_TSNE and points.shape[1] > 1 and np.ptp(points, axis=0).any():
        perplexity = min(30, (len(points) - 1) / 3)
        points = TSNE(perplexity=perplexity, max_iter=500, random_state=0).fit_transform(points)
    points = np.pad(points, [(0, 0), (0, 1)])[:, :2].astype(float)
    shares = (points - points.min(axis=0) + 1e-9) / (np.ptp(points, axis=0) + 2e-9)
    return (MARGIN + shares * (np.array([WIDTH, HEIGHT]) - 2 * MARGIN)).round(1)


def _caption(name: str, places: np.ndarray, taken: list[np.ndarray]) -> Dot | None:
    """At the most central dot where it fits. Its box is added to `taken`."""
    ems = sum(1 if unicodedata.east_asian_width(each) in "WF" else 0.62 for each in name)
    half = FONT_SIZE * np.array([ems / 2 + 0.2, 0.6])
    spreads = np.linalg.norm(places[:, None] - places, axis=2).sum(axis=1)
    for place in places[np.argsort(spreads)[: len(places) // 2 + 1]]:
        place = np.clip(place, half, [WIDTH, HEIGHT] - half)
        if not any((abs(place - centre) < half + size).all() for centre, size in taken):
            taken.append(np.array([place, half]))
            return Dot(round(place[0], 1), round(place[1], 1), name)
    return None
