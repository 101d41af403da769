"""Whether the classes' counts of labels were drawn at random, or chosen to be even."""

import numpy as np
from scipy.stats import chi2

_TOO_EVEN = 0.01


def chi_square(counts: np.ndarray) -> float:
    """Against equal classes."""
    return float(np.sum((counts - counts.mean()) ** 2) / max(counts.mean(), 1e-9))


def look_chosen(counts: np.ndarray) -> bool:
    """Whether they are more even than a random sample would be, even of equal classes."""
    return bool(np.ptp(counts) <= 1 or chi2.cdf(chi_square(counts), len(counts) - 1) < _TOO_EVEN)
