"""From base models' logits to answers."""

from typing import Any

import numpy as np

from .maths import sigmoid, softmax
from .networks import Outputs
from .words import UNKNOWN_ID, Text

_CERTAINTY = 1e-6


def combine(combiner: dict[str, Any], logits: Outputs, multi_label: bool) -> Outputs:
    """`probabilities`, `in_scope` if the model has that, and a multi-label mask `selected`."""

    def summed(weights: dict[str, float]) -> np.ndarray:
        return np.sum([weight * logits[name] for name, weight in weights.items()], axis=0)

    scores = summed(combiner["weights"]) + np.array(combiner["bias"], np.float32)
    if combiner["platt"]:
        scores = _calibrated(scores, **combiner["platt"])
    scores += np.array(combiner["log_class_weights"] or 0, np.float32)
    chances = (sigmoid if multi_label else softmax)(scores)
    outputs = {"probabilities": chances}
    if multi_label:
        at_least_one = _at_largest(chances) & combiner["at_least_one"]
        outputs["selected"] = (chances >= np.float32(combiner["threshold"])) | at_least_one
    if combiner["scope"]:
        outputs["in_scope"] = _in_scope(
            combiner["scope"], summed(combiner["scope_weights"]).max(axis=1)
        )
    return outputs


def with_scope(scope: dict[str, float] | None, outputs: Outputs, texts: list[Text]) -> Outputs:
    """For a network that answers alone."""
    if scope is None:
        return outputs
    best = outputs["probabilities"].max(axis=1)
    strengths = np.log((best + _CERTAINTY) / (1 - best + _CERTAINTY))
    known = [sum(each != UNKNOWN_ID for each in text.ids) / max(len(text.ids), 1) for text in texts]
    return outputs | {"in_scope": _in_scope(scope, strengths) * np.minimum(2 * np.array(known), 1)}


def _calibrated(scores: np.ndarray, slope: float, lift: float) -> np.ndarray:
    best = _at_largest(scores)
    others = np.logaddexp.reduce(np.where(best, -np.inf, scores), axis=1, keepdims=True)
    return np.where(best, others + slope * (scores - others) + lift, scores)


def _at_largest(values: np.ndarray) -> np.ndarray:
    return np.arange(values.shape[1]) == values.argmax(axis=1)[:, None]


def _in_scope(scope: dict[str, float], strengths: np.ndarray) -> np.ndarray:
    return sigmoid((strengths - scope["centre"]) / scope["width"])
