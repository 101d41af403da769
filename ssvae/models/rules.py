"""Decision rules, as a model keeps them. `runtime.rules` says what they do."""

from collections.abc import Mapping, Sequence
from typing import Literal, TypeVar

from pydantic import BaseModel

from ssvae.models.predictions import Predictions
from ssvae.runtime.rules import decide

# A student has probabilities of its own, so whatever rests on them is kept for each size.
FULL, SMALL = "full", "small"

Aim = Literal["precision", "recall"]
Status = Literal["promised", "guess", "unmet"]
_Kept = TypeVar("_Kept")


class Rule(BaseModel):
    label: str | None  # None for the rule that abstains, which is for all answers
    threshold: float
    # What the threshold was chosen for, and how that went. Predicting needs none of these.
    aim: Aim
    target: float
    status: Status | None = None  # an older rule has none


Rulebook = Mapping[str, list[Rule]]  # by size: the oldest first, but the one that abstains last


def of_student(by_size: Mapping[str, _Kept]) -> dict[str, _Kept]:
    """The student's share, for when it is a model of its own."""
    return {FULL: by_size[SMALL]} if SMALL in by_size else {}


def by_index(rules: Sequence[Rule], classes: list[str]) -> list[tuple[int | None, float]]:
    """As `decide` takes them."""
    return [
        (None if rule.label is None else classes.index(rule.label), rule.threshold)
        for rule in rules
    ]


def follow(rules: Sequence[Rule], classes: list[str], predictions: Predictions) -> Predictions:
    if not rules:
        return predictions
    found = decide(by_index(rules, classes), predictions.probabilities, predictions.selected)
    return predictions._replace(
        selected=found.get("selected"), best=found["best"], withheld=~found["answered"]
    )
