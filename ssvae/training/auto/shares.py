"""Each class's share of the unlabelled texts."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax
from scipy.stats import chi2
from sklearn.preprocessing import normalize

from ssvae.evaluation.evenness import chi_square, look_chosen

SIGNIFICANT = 0.05
# A classifier's own leanings move a class's count by less than this share of it.
LEAST_SKEW = 1 / 3
_USUAL_LEANING = 0.3
# Their counts say nothing of the pool, so a smaller skew is believed.
_ALLOWANCE_FOR_CHOSEN_LABELS = 0.35
_ROWS_OF_SMOOTHING = 10  # a class
_LABELS_THAT_A_NAME_IS_WORTH = 5.0
# Of the way from chance to no error: below the first a mixture is ignored, and past the second not
# doubted at all.
_SEPARATION = (0.2, 0.6)
_MOST_ROWS_TO_JUDGE_BY = 2000
_LEAST_OF_AN_EVEN_SHARE = 0.1


def pool_shares(counts: np.ndarray, guesses: np.ndarray) -> np.ndarray:
    """From how many labels each class has, and how many unlabelled texts a model gives it.

    Labels are the better witness, unless someone chose as many of each class. Even then, following
    the model lets its leanings grow, so it must show a large skew, and one that is significant in a
    sample of as many rows as it learnt from.
    """
    if not counts.any():
        counts = np.full(len(counts), _LABELS_THAT_A_NAME_IS_WORTH)
    if look_chosen(counts):
        skew = chi_square(guesses) / max(guesses.sum(), 1)
        if skew > max(LEAST_SKEW**2, chi2.isf(SIGNIFICANT, len(counts) - 1) / counts.sum()):
            return guesses / guesses.sum()
    return evened(counts) / counts.sum()


def evened(counts: np.ndarray) -> np.ndarray:
    """The classes' counts, less as much of their spread as chance would give equal classes.

    Of 100 random labels, four equal classes may well get 18 to 32, and quotas that are so far out
    cost several points. A real skew is many times what chance gives, and stays.
    """
    # Counts that are more even than chance allows were chosen, not drawn, and mean what they say.
    if look_chosen(counts):
        return counts
    by_chance = min((len(counts) - 1) / max(chi_square(counts), 1e-9), 1)
    return counts + by_chance * (counts.mean() - counts)


class Shares(NamedTuple):
    """Each sums to 1."""

    of_labels: np.ndarray  # among texts that are chosen as the labelled ones were
    of_pool: np.ndarray


class ShareJudge(NamedTuple):
    """How far to believe a mixture model's counts of the pool.

    Where the classes are hardly apart, as moods are, a mixture finds the texts' topics instead.
    """

    counts: np.ndarray  # of the labels
    belief: float
    witness: np.ndarray | None = None  # the pool's shares by the labelled centres alone
    leaning: np.ndarray | float = 0.0  # the part of those that the centres give labelled texts too

    @classmethod
    def of(
        cls,
        counts: np.ndarray,
        vectors: np.ndarray,
        labels: np.ndarray,
        is_name: np.ndarray,
        pool: np.ndarray,
    ) -> "ShareJudge":
        """By how often a labelled vector is nearest to its class's centre, which leaves it out."""
        classes, directions = len(counts), normalize(vectors)
        rows = np.flatnonzero(~is_name & (np.bincount(labels)[labels] > 1))
        if not len(rows := rows[:: len(rows) // _MOST_ROWS_TO_JUDGE_BY + 1]):
            return cls(counts, 1.0)
        sums = np.zeros((classes, vectors.shape[1]))
        np.add.at(sums, labels, directions)
        asked, own = directions[rows], labels[rows]
        nearness = asked @ normalize(sums).T
        nearness[np.arange(len(rows)), own] = np.sum(asked * normalize(sums[own] - asked), axis=1)
        guessed = nearness.argmax(axis=1)
        separation = (classes * np.mean(guessed == own) - 1) / (classes - 1)
        belief = float(np.interp(separation, _SEPARATION, (0, 1)))

        def skew(of: np.ndarray, beyond: np.ndarray | float) -> np.ndarray:
            # The centres' errors, taken as even, hide that much of a skew.
            shares = np.bincount(of, minlength=classes) / max(len(of), 1)
            return (shares - beyond) / max(separation, _SEPARATION[0])

        witness = 1 / classes + skew((pool @ normalize(sums).T).argmax(axis=1), 1 / classes)
        leaning = skew(guessed, np.bincount(own, minlength=classes) / len(own))
        return cls(counts, belief, witness, leaning)

    @property
    def usual(self) -> np.ndarray:
        """The shares by the labels alone."""
        smoothed = evened(self.counts) + 1
        return smoothed / smoothed.sum()

    def estimate(self, pool_counts: np.ndarray) -> np.ndarray:
        counts = pool_counts + self.counts
        return self.belief * counts / counts.sum() + (1 - self.belief) * self.usual

    def by_centres(self) -> Shares:
        """With no mixture model. The centres' skew counts as far as the labelled texts lack it."""
        if self.witness is None:
            return Shares(self.usual, self.usual)
        shares = np.maximum(self.witness, _LEAST_OF_AN_EVEN_SHARE / len(self.counts))
        estimate = self.belief * shares / shares.sum() + (1 - self.belief) * self.usual
        return self._replace(witness=self.witness - self.leaning).reconciled(estimate)

    def reconciled(self, estimate: np.ndarray) -> Shares:
        """From the labels' counts, and a mixture model's `estimate` of the pool's shares.

        A mixture leans towards some classes. So the estimate only smooths the counts, as far as it
        explains them, unless the two differ by more than chance and such leanings allow. It can
        also merge two like classes, so a difference counts only as far as the witness shows it too.
        """
        counts, classes, logs = self.counts, len(self.counts), np.log(estimate)
        allowance = _ALLOWANCE_FOR_CHOSEN_LABELS if counts.any() and look_chosen(counts) else 1
        if not counts.any():
            counts = np.full(classes, _LABELS_THAT_A_NAME_IS_WORTH)
        powers = log_softmax(np.linspace(0, 1.3, 14)[:, None] * logs, axis=1)
        likeliest = np.exp(powers[np.argmax(powers @ counts)])
        smoothed = counts + _ROWS_OF_SMOOTHING * classes * likeliest
        smoothed /= smoothed.sum()
        shown = estimate
        if self.witness is not None:
            shown = np.median([counts / counts.sum(), estimate, self.witness], axis=0)
        distance = np.sum((counts.sum() * shown - counts) ** 2 / (counts + 1))
        expected = allowance * (classes - 1 + counts.sum() * _USUAL_LEANING**2)
        trust = np.clip(distance / expected - 1, 0, 1)
        return Shares(smoothed, trust * estimate + (1 - trust) * smoothed)


class Mixture(NamedTuple):
    """What a model of the pool has found it to hold."""

    shares: list[Shares]  # by each fit
    stray_share: float
    belonging: list[np.ndarray]  # by each fit: the chance that a text is of any known class

    @property
    def shifts(self) -> list[np.ndarray]:
        """What turns each fit's logits for texts like the labelled ones into those for the pool."""
        return [np.log(each.of_pool / each.of_labels) for each in self.shares]

    @property
    def quotas(self) -> list[np.ndarray]:
        return [(1 - self.stray_share) * each.of_pool for each in self.shares]
