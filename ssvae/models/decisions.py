"""From a model's scores to its answers."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from ssvae.models.trained_model import Predictions


def chosen_classes(predictions: Predictions) -> np.ndarray:
    """A boolean mask, [texts, classes]. Each row of a single-label model has one True."""
    probabilities, selected = predictions
    if selected is not None:
        return selected
    return np.arange(probabilities.shape[1]) == probabilities.argmax(axis=1, keepdims=True)


def confidences(predictions: Predictions) -> np.ndarray:
    """The probability that each answer is right. A set of labels must be right in every class."""
    probabilities, selected = predictions
    if selected is None:
        return probabilities.max(axis=1)
    return np.where(selected, probabilities, 1 - probabilities).prod(axis=1)
