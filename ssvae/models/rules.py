"""Decision rules: a class is given when its probability reaches a threshold, and only then."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeVar

import numpy as np
from pydantic import BaseModel

from ssvae.models.predictions import Predictions

# A student has probabilities of its own, so whatever rests on them is kept for each size.
FULL, SMALL = "full", "small"

Aim = Literal["precision", "recall"]
_Kept = TypeVar("_Kept")


class Rule(BaseModel):
    label: str
    threshold: float
    # What the threshold was chosen for. Predicting needs neither.
    aim: Aim
    target: float


def of_student(by_size: Mapping[str, _Kept]) -> dict[str, _Kept]:
    """The student's share, for when it is a model of its own."""
    return {FULL: by_size[SMALL]} if SMALL in by_size else {}


def decide(
    rules: Sequence[Rule], classes: list[str], probabilities: Any, selected: Any, ops: Any = np
) -> dict[str, Any]:
    """The outputs that `rules` change. `ops` is NumPy or TensorFlow.

    Multi-label: in the mask `selected`, a class with a rule is on if it reaches its threshold.
    Otherwise `best` is the index of the class of the first rule whose threshold is reached, or
    failing that of the likeliest class with no rule. So a new rule takes no text from older ones.
    """
    if not rules:
        return {}
    thresholds, ranks = np.zeros((2, len(classes)), np.float32)
    for rank, rule in enumerate(reversed(rules), start=2):  # Each beats any probability.
        column = classes.index(rule.label)
        thresholds[column], ranks[column] = rule.threshold, rank
    reached, has_rule = probabilities >= thresholds, ranks > 0
    if selected is not None:
        return {"selected": (reached & has_rule) | (selected & ~has_rule)}
    merits = ops.where(has_rule, ops.where(reached, ranks, -ranks), probabilities)
    return {"best": ops.argmax(merits, axis=1)}


def follow(rules: Sequence[Rule], classes: list[str], predictions: Predictions) -> Predictions:
    changed = decide(rules, classes, predictions.probabilities, predictions.selected)
    return predictions._replace(**changed)
