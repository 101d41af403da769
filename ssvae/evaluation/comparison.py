"""Figures with intervals that resample the rows, and the paired test of two models."""

import numpy as np
from scipy import sparse
from scipy.stats import binom

from ssvae.evaluation.intervals import wilson_interval
from ssvae.evaluation.metrics import counts_by_row, f1_of_counts
from ssvae.models.record import Comparison, Interval

RESAMPLES = 1000
# Resampling fewer groups finds gains that are not there.
MIN_GROUPS = 10


def sign_test(wins: int, losses: int) -> float:
    """The chance of so few wins, were two models equally good: McNemar's exact test, one-sided."""
    return float(binom.cdf(wins, wins + losses, 0.5))


def resampled(by_row: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each column's sum, and under it the sums of the resamples: `(1 + RESAMPLES, columns)`.

    Whole `groups` are drawn, since linked rows are not independent evidence.
    """
    _, group_of = np.unique(groups, return_inverse=True)
    count, random = group_of.max() + 1, np.random.default_rng(0)
    members = sparse.csr_array((np.ones(len(groups)), (group_of, np.arange(len(groups)))))
    tallies = (members @ sparse.csr_array(by_row)).T.tocsr()
    draws = (random.integers(count, size=count) for _ in range(RESAMPLES))
    sums = (tallies @ np.bincount(draw, minlength=count) for draw in draws)
    return np.array([tallies @ np.ones(count), *sums])


def interval_of(values: np.ndarray, groups: np.ndarray) -> Interval:
    """From a share and its resamples, and the `groups` of the rows that it is of."""
    value, (low, high) = values[0], np.nanquantile(values[1:], [0.025, 0.975])
    # Resampling rows that are all right would claim certainty.
    least, most = wilson_interval(value, len(groups) if low < high else len(np.unique(groups)))
    return Interval(float(value), float(min(low, least)), float(max(high, most)))


def score(chosen: np.ndarray, y: np.ndarray, groups: np.ndarray) -> Interval:
    """One model's figure, as `compare` gives it."""
    return interval_of(f1_of_counts(*resampled(counts_by_row(chosen, y).T, groups).T), groups)


def compare(
    before: np.ndarray,
    after: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    weights: np.ndarray | None = None,
) -> Comparison:
    """Each model's micro F1, and the gain. With one answer a row, micro F1 is the accuracy."""
    weights = np.ones(len(y)) if weights is None else weights / weights.mean()
    counts = np.concatenate([counts_by_row(chosen, y) for chosen in (before, after)])
    totals = resampled((counts * weights).T, groups)
    old, new = f1_of_counts(totals[:, ::2], totals[:, 1::2]).T
    gain, low, high = map(float, [new[0] - old[0], *np.quantile((new - old)[1:], [0.025, 0.975])])
    # The rule of three: n rows on which two models agree leave room for 3 / n.
    margin = 3 / len(y) if len(np.unique(groups)) >= MIN_GROUPS else 2.0
    return Comparison(
        rows=len(y),
        before=interval_of(old, groups),
        after=interval_of(new, groups),
        gain=Interval(gain, max(min(low, gain - margin), -1.0), min(max(high, gain + margin), 1.0)),
    )


def marked(answers_given: np.ndarray, multi_label: bool) -> np.ndarray:
    """For `score` and `compare`. One more column marks a row with no label as a wrong answer."""
    return np.column_stack([answers_given, ~(answers_given.any(axis=1) | multi_label)])
