"""One likelihood for the base models' weights, the class prior and the texts of no class.

People choose which texts to label, so the labels' counts need not be the file's. What does hold is
that the labelled texts of a class are like its other texts. So the stacker

    p(y|x) = sigmoid(slope · inlier_score(x) + level) · softmax(Σ_m weight_m · score_m(x) + bias)_y

is fitted to the likelihood of each labelled text given its label, `p(y|x) / prior_y`, where
`prior_y` is the mean of p(y|x) over all the texts. What the priors lack of 1 is of no class.

The counts come in as a Dirichlet distribution on the prior. There are two, and each counts by its
evidence: one as if the labels were a random sample, which gives logistic regression on the scores,
and one as if they were chosen.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.optimize import minimize
from scipy.special import expit, gammaln, softmax
from scipy.stats import chi2

# Standard deviations of normal priors: of the log of one weight, of the log of all as one, and of
# a class's bias around the log of its prior.
WEIGHT_SPREAD, SCALE_SPREAD, BIAS_SPREAD = 0.8, 0.8, 0.7
WEIGHT_BOUNDS, BIAS_BOUNDS = (-6, 4), (-20, 20)
# Of the level and the slope.
_INLIER_MEANS, _INLIER_SPREADS = np.array([4.0, 2.0]), np.array([5.0, 2.0])
PSEUDO_COUNT = 2.0  # for each class, in both Dirichlet distributions
# The odds that labels were chosen, and the share of people who make their counts even.
CHOSEN_ODDS, EVEN_SHARE = 0.35, 0.1
SAMPLES = 400


class Observations(NamedTuple):
    """Out-of-fold scores. The labelled rows come first."""

    scores: np.ndarray  # (base models, rows, classes)
    inlier_scores: np.ndarray  # standardised
    shares: np.ndarray  # of all the texts, that each row stands for
    labels: np.ndarray
    # Whether a labelled row was picked for its words, as `ssvae suggest` picks, not for its class.
    is_picked: np.ndarray


class LabelShift(NamedTuple):
    weights: np.ndarray  # of the base models
    bias: np.ndarray
    inlier: np.ndarray  # the level and the slope
    prior: np.ndarray  # of all the texts
    prior_samples: np.ndarray  # from its posterior
    chosen: float  # the probability that the labels are no random sample
    held_out: np.ndarray  # each labelled row's logits, as if it had had no part in the fit

    def inlier_probability(self, inlier_scores: np.ndarray) -> np.ndarray:
        return expit(self.inlier[0] + self.inlier[1] * inlier_scores)


def fit_label_shift(
    seen: Observations,
    default_weights: np.ndarray,
    counts: np.ndarray,
    labeled_share: float,
    may_have_outliers: bool = True,
    min_chosen: float = 0.0,
) -> LabelShift:
    """`counts` are of all the labels that were not picked, which are `labeled_share` of the texts.

    `min_chosen` is the least probability that they were chosen.
    """
    classes, random = len(counts), counts + PSEUDO_COUNT
    # However they were chosen, the labelled texts are a part of the file.
    mean = labeled_share * random / random.sum() + (1 - labeled_share) / classes
    chosen = mean * min(PSEUDO_COUNT * classes / max(1 - labeled_share, 1e-3) ** 2, random.sum())
    fits = [
        Posterior(seen, default_weights, dirichlet, may_have_outliers).laplace()
        for dirichlet in (random, chosen)
    ]
    evidence = [fits[0][0], fits[1][0] + np.log(_odds_of_chosen(counts))]
    chance, (first, second) = max(softmax(evidence)[1], min_chosen), (fit for _, fit in fits)
    blended = LabelShift._make(
        np.average(np.array([one, other]), 0, [1 - chance, chance])
        for one, other in zip(first, second, strict=True)
    )
    cut = round(SAMPLES * (1 - chance))
    samples = np.concatenate([first.prior_samples[:cut], second.prior_samples[cut:]])
    # Beside weak scores even a small bias decides every answer, so one that is mostly noise goes.
    logs, draws = (
        np.log(each) - np.log(each).mean(-1, keepdims=True) for each in (blended.prior, samples)
    )
    noise, signal = draws.var(axis=0).sum(), logs @ logs
    excess = logs * noise**2 / (noise**2 + (3 * signal) ** 2 + 1e-12)
    return blended._replace(
        bias=blended.bias - excess,
        prior_samples=samples,
        chosen=float(chance),
        held_out=blended.held_out - excess,
    )


def _odds_of_chosen(counts: np.ndarray) -> float:
    """Before any text is read. Chance seldom gives counts as even as people make them."""
    freedom, mean = len(counts) - 1, max(counts.mean(), 1)
    unevenness = np.sum((counts - counts.mean()) ** 2 + 1 / 12) / mean  # Counts are rounded.
    return CHOSEN_ODDS + EVEN_SHARE / max(chi2.cdf(unevenness, freedom), 1e-12)


class Posterior:
    """Of the logs of the weights beside their defaults, the biases, the level and the slope."""

    def __init__(
        self, seen: Observations, defaults: np.ndarray, dirichlet: np.ndarray, has_outliers: bool
    ) -> None:
        self.seen, self.defaults, self.dirichlet = seen, defaults, dirichlet
        self.has_outliers = has_outliers
        self.models, _, self.classes = seen.scores.shape
        self.given = np.arange(len(seen.labels)), seen.labels
        self.counts = np.bincount(seen.labels, ~seen.is_picked, self.classes)
        self.means = np.concatenate([np.zeros(self.models + self.classes), _INLIER_MEANS])
        spreads = np.concatenate([np.full(self.models + self.classes, 30.0), _INLIER_SPREADS])
        self.precision = np.diag(spreads**-2)
        self.precision[: self.models, : self.models] = weight_precision(self.models)
        # As in the lasso, the share of outliers is 0 until it stands out from the labels' noise.
        self.lasso = 2 + 2 * np.sqrt(len(seen.labels))

    def loss(self, values: np.ndarray) -> tuple[float, np.ndarray]:
        """Less the log of the density, and its gradient."""
        seen, (rows, _), dirichlet = self.seen, self.given, self.dirichlet
        weights, p, inliers, prior = self._forward(values)
        known, pull = prior.sum(), self.precision @ (values - self.means)
        gaps = values[self.models : -2] - np.log(prior)
        gaps = (gaps - gaps.mean()) / BIAS_SPREAD
        value = (
            np.log(p[self.given] * inliers[rows]).sum(dtype=float)
            + (dirichlet - self.counts) @ np.log(prior)
            - dirichlet.sum() * np.log(known)
            - self.lasso * (1 - known)
            - (gaps @ gaps + pull @ (values - self.means)) / 2
        )

        by_prior = (dirichlet - self.counts + gaps / BIAS_SPREAD) / prior
        by_prior = (by_prior - dirichlet.sum() / known + self.lasso).astype(np.float32)
        mass, mean = seen.shares * inliers, p @ by_prior
        by_logits = mass[:, None] * p * (by_prior - mean[:, None])
        by_logits[rows] -= p[rows]
        by_logits[self.given] += 1
        by_level = mass * mean * (1 - inliers)
        by_level[rows] += 1 - inliers[rows]
        gradient = (
            weights * (seen.scores.reshape(self.models, -1) @ by_logits.ravel()),
            by_logits.sum(axis=0) - gaps / BIAS_SPREAD,
            [by_level.sum(), by_level @ seen.inlier_scores],
        )
        return -value, pull - np.concatenate(gradient)

    def laplace(self) -> tuple[float, LabelShift]:
        """The log of the evidence, and the fit, by a normal distribution around the mode."""
        seen, models, dirichlet = self.seen, self.models, self.dirichlet
        mode, loss = self._mode()
        weights, p, inliers, prior = self._forward(mode)

        # The slopes of each log-prior, and then of each labelled row's log-likelihood.
        (rows, labels), identity = self.given, np.eye(self.classes)
        memberships = (seen.shares * inliers)[:, None] * p / prior.astype(np.float32)
        centred = seen.scores - np.einsum("mnk,nk->mn", seen.scores, p)[:, :, None]
        of_weights = np.einsum("mnk,nk->km", centred, memberships) * weights
        of_prior = np.hstack([of_weights, identity - memberships.T @ p])
        slopes = np.hstack([centred[:, rows, labels].T * weights, identity[labels] - p[rows]])
        slopes -= of_prior[labels] * ~seen.is_picked[:, None]
        of_gaps = np.eye(self.classes, models + self.classes, models) - of_prior
        of_gaps = (of_gaps - of_gaps.mean(axis=0)) / BIAS_SPREAD
        shares = prior / prior.sum()
        of_shares = np.sqrt(dirichlet.sum() * shares)[:, None] * (of_prior - shares @ of_prior)
        # Fisher's information, with the level and the slope held where they are.
        stacked = np.vstack([slopes, of_gaps, of_shares])
        factor, _ = cho_factor(stacked.T @ stacked + self.precision[:-2, :-2])

        normaliser = gammaln(dirichlet.sum()) - gammaln(dirichlet).sum()
        noise = np.random.default_rng(0).standard_normal((len(factor), SAMPLES))
        samples = softmax(np.log(prior) + (of_prior @ solve_triangular(factor, noise)).T, axis=1)
        # One Newton step takes a row out of the fit.
        steps = cho_solve((factor, False), slopes.T).T
        without = mode[:-2] - steps / (1 - np.sum(steps * slopes, axis=1, keepdims=True))
        own_weights = self.defaults * np.exp(without[:, :models])
        held_out = np.einsum("nm,mnk->nk", own_weights, seen.scores[:, rows]) + without[:, models:]
        fit = LabelShift(weights, mode[models:-2], mode[-2:], prior, samples, 0.0, held_out)
        return normaliser - loss - np.log(np.diag(factor)).sum(), fit

    def _mode(self) -> tuple[np.ndarray, float]:
        start = self.means.copy()
        start[self.models : -2] = np.log(self.dirichlet / self.dirichlet.mean())
        bounds = [WEIGHT_BOUNDS] * self.models + [BIAS_BOUNDS] * self.classes
        bounds += [(-10, 20), (0, 8)] if self.has_outliers else [(20, 20), (0, 0)]
        # L-BFGS needs far fewer steps if the loss curves about as much along each axis.
        units = np.r_[[0.3] * self.models, [1] * self.classes, 2, 1]

        def scaled(values: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = self.loss(values * units)
            return value, gradient * units

        limits, options = np.divide(bounds, units[:, None]), {"maxiter": 80, "ftol": 1e-6}
        found = minimize(scaled, start / units, jac=True, bounds=limits, options=options)
        return found.x * units, found.fun

    def _forward(self, values: np.ndarray) -> tuple[np.ndarray, ...]:
        """The weights; each row's softmax and inlier probability; and the prior."""
        seen, values = self.seen, values.astype(self.seen.scores.dtype)
        weights = self.defaults.astype(values.dtype) * np.exp(values[: self.models])
        logits = np.tensordot(weights, seen.scores, 1) + values[self.models : -2]
        # The floor keeps clear of subnormal numbers, which are slow.
        odds = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -30))
        p = odds / odds.sum(axis=1, keepdims=True)
        inliers = expit(np.maximum(values[-2] + values[-1] * seen.inlier_scores, -30))
        return weights, p, inliers, ((seen.shares * inliers) @ p).astype(float)


def weight_precision(count: int) -> np.ndarray:
    """Of the normal prior on the logs of that many weights."""
    return np.linalg.inv(WEIGHT_SPREAD**2 * np.eye(count) + SCALE_SPREAD**2)
