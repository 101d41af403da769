"""Two models' scores on the same held-out rows, with intervals."""

import numpy as np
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


def score(chosen: np.ndarray, y: np.ndarray, groups: np.ndarray) -> Interval:
    """One model's figure, as `compare` gives it."""
    return compare(chosen, chosen, y, groups).after


def compare(
    before: np.ndarray,
    after: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    weights: np.ndarray | None = None,
) -> Comparison:
    """Each model's micro F1, and the gain.

    With one label a row, micro F1 is the accuracy. The intervals resample whole `groups`, since
    linked rows are not independent evidence.
    """
    _, group_of = np.unique(groups, return_inverse=True)
    count = group_of.max() + 1
    weights = np.ones(len(y)) if weights is None else weights / weights.mean()
    # For each model and group: the hits, and the labels that were chosen or true.
    tallies = np.array(
        [
            np.bincount(group_of, by_row * weights)
            for chosen in (before, after)
            for by_row in counts_by_row(chosen, y)
        ]
    )
    random = np.random.default_rng(0)
    draws = [tallies[:, random.integers(count, size=count)].sum(axis=1) for _ in range(RESAMPLES)]
    totals = np.array([tallies.sum(axis=1), *draws])
    scores = f1_of_counts(totals[:, ::2], totals[:, 1::2])

    def with_interval(values: np.ndarray) -> list[float]:
        return [values[0], *np.quantile(values[1:], [0.025, 0.975])]

    def widened(values: np.ndarray) -> Interval:
        # Resampling rows that are all right would claim certainty.
        value, low, high = with_interval(values)
        least, most = wilson_interval(value, len(y) if low < high else count)
        return Interval(value, min(low, least), max(high, most))

    gain, low, high = map(float, with_interval(scores[:, 1] - scores[:, 0]))
    # The rule of three: n rows on which two models agree leave room for 3 / n.
    margin = 3 / len(y) if count >= MIN_GROUPS else 2.0
    return Comparison(
        rows=len(y),
        before=widened(scores[:, 0]),
        after=widened(scores[:, 1]),
        gain=Interval(gain, max(min(low, gain - margin), -1.0), min(max(high, gain + margin), 1.0)),
    )
