"""How much each member's scores count, fitted on rows that the members never saw."""

import weakref
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax
from sklearn.metrics import precision_recall_curve

from ssvae.evaluation.folds import FOLDS
from ssvae.models.ballot import select_labels
from ssvae.models.predictions import Predictions

# Even a member that held-out rows say nothing for keeps the order of its scores.
LEAST_VOTE = 1e-3
LEANING_SPREAD = 0.5


class Votes(NamedTuple):
    weights: np.ndarray
    offset: float  # multi-label only: a softmax would ignore it
    leaning: float = 0.0  # the vote of `log_shares`, which `logits` leaves out

    def logits(self, scores: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        return np.tensordot(self.weights, scores, 1) + self.offset


def fit_votes(
    scores: Sequence[np.ndarray],
    members: np.ndarray,
    multi_label: bool,
    usual: Sequence[float],
    spread: float,
    least: Sequence[float] | None = None,
    usual_offset: float = 0.0,
    log_shares: np.ndarray | float = 0.0,
) -> Votes:
    """Minimise the log loss, which also calibrates the probabilities.

    The weights have a normal prior of mean `usual` and deviation `spread`, which decides where
    there are few rows. None falls below its `least`.

    Members that have taught one another each favour the common classes, and their sum does so
    several times over. The vote of `log_shares` takes that back. It is never positive, or it would
    push out the classes that no held-out row has.
    """
    stacked = np.asarray(scores, float)
    # As in Platt's scaling: n rows that are all right show only that errors are rarer than 1 / n.
    doubt = 1 / (len(members) + 2)
    targets = (1 - doubt) * members + doubt / members.shape[1]
    centre = np.array([*usual, usual_offset, 0.0])
    spreads = np.append(np.full(len(usual) + 1, spread), LEANING_SPREAD)

    def loss_and_gradient(values: np.ndarray) -> tuple[float, np.ndarray]:
        logits = Votes(values[:-2], values[-2]).logits(stacked) + values[-1] * log_shares
        if multi_label:
            loss = np.sum(np.logaddexp(0, logits) - targets * logits)
        else:
            loss = -np.sum(targets * log_softmax(logits, axis=1))
        errors = probabilities_of(logits, multi_label) - targets
        gradient = np.append(
            np.tensordot(stacked, errors, 2), [errors.sum(), np.sum(errors * log_shares)]
        )
        distance = (values - centre) / spreads
        return loss + distance @ distance / 2, gradient + distance / spreads

    values = centre
    if len(members):
        bounds: list[tuple[float, float | None]]
        bounds = [(max(each, LEAST_VOTE), None) for each in least or [0] * len(usual)]
        bounds += [(-np.inf, None), (-np.inf, 0.0)]
        # SciPy's objects are in a cycle, which would keep these arrays until a full collection.
        values = minimize(weakref.proxy(loss_and_gradient), centre, jac=True, bounds=bounds).x
    return Votes(values[:-2], *values[-2:].tolist())


def probabilities_of(logits: np.ndarray, multi_label: bool) -> np.ndarray:
    return expit(logits) if multi_label else softmax(logits, axis=1)


def best_threshold(logits: np.ndarray, members: np.ndarray) -> float:
    """For calibrated probabilities, F1 peaks at a threshold of half that peak (Lipton, 2014)."""
    if not members.any():
        return 0.5
    precision, recall, _ = precision_recall_curve(members.ravel(), logits.ravel())
    return float(np.max(precision * recall / np.maximum(precision + recall, 1e-12)))


def predictions_of(
    logits: np.ndarray, members: np.ndarray, multi_label: bool, at_least_one: bool
) -> Predictions:
    """What a committee with these logits would say."""
    probabilities = probabilities_of(logits, multi_label)
    if not multi_label:
        return Predictions(probabilities, None)
    thresholds = np.full((len(logits), 1), 0.5)
    for rows, others in parts_and_rests(len(logits)):
        thresholds[rows] = best_threshold(logits[others], members[others])
    selected = select_labels(probabilities, thresholds, at_least_one)
    return Predictions(probabilities, np.asarray(selected))


def parts_and_rests(count: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """So that a weight or a threshold is never scored on the rows that chose it."""
    for rows in np.array_split(np.arange(count), FOLDS):
        if len(rows):
            yield rows, np.setdiff1d(np.arange(count), rows)
