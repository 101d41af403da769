"""How sure a measured share is."""

import math
from typing import Any

import numpy as np

from ssvae.models.record import Interval


def wilson_interval(share: float, rows: float) -> tuple[float, float]:
    """The 95% interval of a proportion. Unlike the normal one, it holds for few rows."""
    z = 1.96
    centre = share + z**2 / (2 * rows)
    margin = z * math.sqrt(share * (1 - share) / rows + z**2 / (4 * rows**2))
    scale = 1 + z**2 / rows
    return max((centre - margin) / scale, 0), min((centre + margin) / scale, 1)


def proportion(is_true: np.ndarray, worth: float = 1.0) -> Interval:
    """The share of the rows, each of which counts as `worth` of an independent one."""
    share = float(is_true.mean())
    return Interval(share, *wilson_interval(share, worth * len(is_true)))


def independent_rows(units: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Kish's effective number, if the rows of each unit say no more than one of them would."""
    totals = np.bincount(np.unique(units, return_inverse=True)[1], weights)
    return float(totals.sum() ** 2 / np.sum(totals**2))


def weighted_share(is_true: np.ndarray, weights: np.ndarray) -> tuple[float, float, float]:
    """The share, and its interval on Kish's effective number of rows."""
    share = min(float(np.average(is_true, weights=weights)), 1.0)
    return share, *wilson_interval(share, weights.sum() ** 2 / np.sum(weights**2))


def flattened(**figures: Interval | None) -> dict[str, Any]:
    """For JSON: each value under its name, and its ends under `NAME_interval`."""
    found: dict[str, Any] = {}
    for name, figure in figures.items():
        value, *ends = map(float, figure) if figure else [None]
        found |= {name: value, f"{name}_interval": ends or None}
    return found


def unflattened(figures: dict[str, Any], name: str) -> Interval | None:
    ends = figures[f"{name}_interval"]
    return ends and Interval(figures[name], *ends)


def in_percent(figure: Interval | None) -> str:
    return "{:.1%} ({:.0%} to {:.0%})".format(*figure) if figure else "-"
