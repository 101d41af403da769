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


def choose(rules: list[tuple[int, float]], outputs: Outputs) -> np.ndarray:
    """A mask, `(texts, classes)`. A rule gives a class at its threshold, and only there.

    For a single label the first rule that is met wins, or else the likeliest class. If that has a
    rule there is no answer, unless the only other class has none.
    """
    chances = outputs["probabilities"]
    ranks, thresholds = np.zeros((2, chances.shape[1]), np.float32)
    for rank, (column, threshold) in enumerate(reversed(rules), start=2):
        ranks[column], thresholds[column] = rank, threshold
    allowed = chances >= thresholds
    if "selected" in outputs:
        return np.where(ranks > 0, allowed, outputs["selected"])
    merits = np.where(allowed & (ranks > 0), ranks, chances)
    if len(ranks) == 2 and len(rules) == 1:
        merits[~allowed] = -1
    return _at_largest(merits) & allowed


def _calibrated(scores: np.ndarray, slope: float, lift: float) -> np.ndarray:
    best = _at_largest(scores)
    others = np.logaddexp.reduce(np.where(best, -np.inf, scores), axis=1, keepdims=True)
    return np.where(best, others + slope * (scores - others) + lift, scores)


def _at_largest(values: np.ndarray) -> np.ndarray:
    return np.arange(values.shape[1]) == values.argmax(axis=1)[:, None]


def _in_scope(scope: dict[str, float], strengths: np.ndarray) -> np.ndarray:
    return sigmoid((strengths - scope["centre"]) / scope["width"])
