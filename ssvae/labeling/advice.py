"""What passes between the page's process and the model's. Texts go by `key_of`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ssvae.labeling.state import Names, State
from ssvae.labeling.store import Point

# Of all texts, these are kept for the random sample. Otherwise the model would choose among them,
# and what it left would be easier or harder than the rest.
RESERVED_SHARE = 0.2
TOO_FEW_CLASSES = "A model needs two classes"


def is_reserved(key: str) -> bool:
    return int(key[:4], 16) < RESERVED_SHARE * 16**4


class Job(NamedTuple):
    state: State
    pool: Mapping[str, str]  # the unlabelled texts, or a sample; any start of it is a sample too


class Guess(NamedTuple):
    names: Names
    ranked: Names  # the likeliest classes


class Batch(NamedTuple):
    keys: list[str]  # a text that is worth labelling, and then those most like it
    guess: Guess


class Group(NamedTuple):
    name: str
    words: list[str]
    share: float  # of all texts
    keys: list[str]  # the most typical


class Suspect(NamedTuple):
    key: str
    given: Names
    guess: Names


@dataclass(frozen=True)
class Advice:
    batches: list[Batch] = field(default_factory=list)
    suspects: list[Suspect] = field(default_factory=list)
    misfits: list[Group] = field(default_factory=list)
    # Labelled texts, by their place on the axis along which their class's texts differ most.
    sides: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    accuracy: Point | None = None
    warnings: list[str] = field(default_factory=list)


class Status(NamedTuple):
    message: str = "Starting the model"
    is_busy: bool = True
    saved: int | None = None  # the labels behind the model that this run has saved


# What the model's process reports, each as soon as it has it.
News = Status | Advice | list[Group]
