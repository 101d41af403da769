"""Temperature scaling (Guo et al., 2017), for a model that is one network."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from ssvae.training.validation import Watch

# Of the normal prior on the temperature's log, which keeps a few rows from deciding it.
SPREAD = 0.7
MAX_TEMPERATURE = 20.0


def calibrate(watch: Watch) -> None:
    """Divides the last layer by the temperature, so every export has it. No answer changes."""
    model = watch.model
    # Thresholds are set on a multi-label model's scores, and a user's classifier may end anyhow.
    if model.multi_label or model.classifier is not None or not len(watch.rows):
        return
    logits = np.log(np.maximum(watch.held_out.probabilities, 1e-30))
    temperature = fit_temperature(logits, watch.rows.targets)
    for weight in model.last_layer:
        weight.assign(weight / temperature)
    watch.held_out = watch.held_out._replace(probabilities=softmax(logits / temperature, axis=1))


def fit_temperature(logits: np.ndarray, labels: np.ndarray) -> float:
    """At least 1: a few rows that are all right do not show that it could be surer."""

    def loss(log: float) -> float:
        own = log_softmax(logits / np.exp(log), axis=1)[np.arange(len(labels)), labels]
        return (log / SPREAD) ** 2 / 2 - own.sum(dtype=float)

    return float(np.exp(minimize_scalar(loss, bounds=(0, np.log(MAX_TEMPERATURE))).x))
