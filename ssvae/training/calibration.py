"""Temperature scaling (Guo et al., 2017), for a model that is one network."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from ssvae.training.validation import Watch

MAX_TEMPERATURE = 20.0


def calibrate(watch: Watch) -> float:
    """Divides the last layer by the temperature, so every export has it. No answer changes."""
    model = watch.model
    # Thresholds are set on a multi-label model's scores, and a user's classifier may end anyhow.
    if model.multi_label or model.classifier is not None or not len(watch.rows):
        return 1.0
    logits = np.log(np.maximum(watch.held_out.probabilities, 1e-30))
    temperature = fit_temperature(logits, watch.rows.targets)
    for weight in model.last_layer:
        weight.assign(weight / temperature)
    watch.held_out = watch.held_out._replace(probabilities=softmax(logits / temperature, axis=1))
    return temperature


def fit_temperature(logits: np.ndarray, labels: np.ndarray) -> float:
    """At least 1. A few rows that are all right do not show that it never errs.

    So the targets are smoothed as Platt's are: each row's best rival gets 1 / (rows + 2).
    """
    is_own = labels[:, None] == np.arange(logits.shape[1])
    rivals, doubt = np.where(is_own, -np.inf, logits).argmax(axis=1), 1 / (len(labels) + 2)
    targets = (1 - doubt) * is_own
    targets[np.arange(len(labels)), rivals] += doubt

    def loss(log: float) -> float:
        return -np.sum(targets * log_softmax(logits / np.exp(log), axis=1))

    return float(np.exp(minimize_scalar(loss, bounds=(0, np.log(MAX_TEMPERATURE))).x))
