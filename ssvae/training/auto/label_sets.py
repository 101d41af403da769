"""The stacker's fit and its threshold, where a text may have several labels."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax
from sklearn.metrics import precision_recall_curve

from ssvae.evaluation.folds import FOLDS
from ssvae.models.combiner import select_labels
from ssvae.models.predictions import Predictions
from ssvae.training.auto.context import FitContext
from ssvae.training.auto.label_shift import BIAS_BOUNDS, WEIGHT_BOUNDS, weight_precision


class Logistic(NamedTuple):
    """What a `LabelShift` has too. Its few weights cannot learn so many cells by heart."""

    weights: np.ndarray
    bias: np.ndarray
    held_out: np.ndarray
    chosen: float = 0.0


def fit_logistic(scores: np.ndarray, y: np.ndarray, default_weights: np.ndarray) -> Logistic:
    """The weights have the same prior as for one label, and the classes share one bias."""
    count = len(default_weights)
    precision = np.eye(count + 1) / 25
    precision[:-1, :-1] = weight_precision(count)

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        weights, pull = default_weights * np.exp(values[:-1]), precision @ values
        logits = np.tensordot(weights, scores, 1) + values[-1]
        errors = expit(logits) - y
        gradient = np.append(weights * np.tensordot(scores, errors, 2), errors.sum())
        return np.sum(np.logaddexp(0, logits) - y * logits) + pull @ values / 2, gradient + pull

    bounds = [WEIGHT_BOUNDS] * count + [BIAS_BOUNDS]
    values = minimize(loss, np.zeros(count + 1), jac=True, bounds=bounds).x
    weights, bias = default_weights * np.exp(values[:-1]), np.full(y.shape[1], values[-1])
    return Logistic(weights, bias, np.tensordot(weights, scores, 1) + bias)


def best_threshold(logits: np.ndarray, y: np.ndarray) -> float:
    """For calibrated probabilities, F1 peaks at a threshold of half that peak (Lipton, 2014)."""
    if not y.any():
        return 0.5
    precision, recall, _ = precision_recall_curve(y.ravel(), logits.ravel())
    return float(np.max(precision * recall / np.maximum(precision + recall, 1e-12)))


def predictions_of(logits: np.ndarray, context: FitContext) -> Predictions:
    """From logits for the first of the scored rows. None helps to choose its own threshold."""
    if not context.multi_label:
        return Predictions(softmax(logits, axis=1), None)
    thresholds, folds = np.full((len(logits), 1), 0.5), np.arange(len(logits)) % FOLDS
    for fold in np.unique(folds):
        others = np.flatnonzero(folds != fold)
        thresholds[folds == fold] = best_threshold(logits[others], context.scored[others])
    selected = select_labels(expit(logits), thresholds, context.at_least_one)
    return Predictions(expit(logits), np.asarray(selected))
