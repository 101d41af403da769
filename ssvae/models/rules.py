"""Decision rules, as a model keeps them. `runtime.rules` says what they do."""

from collections.abc import Mapping, Sequence
from typing import Literal, TypeVar

from pydantic import BaseModel

from ssvae.models.predictions import Predictions
from ssvae.runtime.rules import decide

# A student and a cascade have probabilities of their own, so what rests on them is kept by size.
FULL, SMALL, FAST = "full", "small", "fast"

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


def of_cascade(by_size: Mapping[str, _Kept]) -> dict[str, _Kept]:
    """Likewise the cascade's. It has the same student."""
    sizes = {FULL: FAST, SMALL: SMALL}
    return {new: by_size[old] for new, old in sizes.items() if old in by_size}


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
