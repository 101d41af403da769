"""Each class's share of the unlabelled texts."""

import numpy as np
from scipy.stats import chi2

TOO_EVEN = 0.01
SIGNIFICANT = 0.05
# A classifier's own leanings move a class's count by less than this share of it.
LEAST_SKEW = 1 / 3


def pool_shares(counts: np.ndarray, guesses: np.ndarray) -> np.ndarray:
    """From how many labels each class has, and how many unlabelled texts a model gives it.

    Labels are the better witness, unless someone chose as many of each class. Even then, following
    the model lets its leanings grow, so it must show a large skew, and one that is significant in a
    sample of as many rows as it learnt from.
    """
    if np.ptp(counts) <= 1 or chi2.cdf(_chi_square(counts), len(counts) - 1) < TOO_EVEN:
        skew = _chi_square(guesses) / max(guesses.sum(), 1)
        if skew > max(LEAST_SKEW**2, chi2.isf(SIGNIFICANT, len(counts) - 1) / counts.sum()):
            return guesses / guesses.sum()
    return evened(counts) / counts.sum()


def evened(counts: np.ndarray) -> np.ndarray:
    """The classes' counts, less as much of their spread as chance would give equal classes.

    Of 100 random labels, four equal classes may well get 18 to 32, and quotas that are so far out
    cost several points. A real skew is many times what chance gives, and stays.
    """
    chi_square = _chi_square(counts)
    # Counts that are more even than chance allows were chosen, not drawn, and mean what they say.
    if chi2.cdf(chi_square, len(counts) - 1) < TOO_EVEN:
        return counts
    by_chance = min((len(counts) - 1) / max(chi_square, 1e-9), 1)
    return counts + by_chance * (counts.mean() - counts)


def _chi_square(counts: np.ndarray) -> float:
    return float(np.sum((counts - counts.mean()) ** 2) / max(counts.mean(), 1e-9))
