"""From a model and some rows to what is worth a person's time."""

import random
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import chain, compress
from typing import Generic, TypeVar

import numpy as np

from ssvae.base.errors import InputError
from ssvae.data.examples import Example, text_hash
from ssvae.data.reading.data import MISFIT, UNCERTAIN
from ssvae.models.model import Model
from ssvae.suggesting.cached import read_texts
from ssvae.suggesting.choice import doubt, near_class, worth_labelling
from ssvae.suggesting.misfits import misfits
from ssvae.suggesting.suspects import Suspect, suspects

# A larger file is sampled.
MAX_ROWS = 50_000
FROM_EACH_MISFIT = 3

# Whatever the caller knows a row by, such as its index.
Key = TypeVar("Key")


@dataclass(frozen=True)
class Suggestion(Generic[Key]):
    key: Key
    text: str
    guess: list[str]
    reason: str


@dataclass(frozen=True)
class Cluster(Generic[Key]):
    """Texts that may fit no class."""

    keys: list[Key]  # the most typical first
    name: str
    typical: str
    words: list[str]
    labeled: int


@dataclass(frozen=True)
class Advice(Generic[Key]):
    suggestions: list[Suggestion[Key]]
    clusters: list[Cluster[Key]]
    suspects: list[tuple[Key, Suspect]]


def advise(
    model: Model,
    rows: Iterable[tuple[Key, Example]],
    unlabeled_rows: int,
    count: int,
    label: str | None = None,
    passed_over: Collection[int] = (),
) -> Advice[Key]:
    """`label` is a class to aim at. Texts whose `text_hash` is `passed_over` are not suggested."""
    pool, labeled = _sample(rows, unlabeled_rows, {*passed_over, *model.record.learnt})
    if not pool:
        raise InputError("there are no unlabelled texts to suggest")
    keys, texts = [key for key, _ in pool], [row.text for _, row in pool + labeled]
    predictions, text_map = read_texts(model, texts)
    predictions = predictions.take(np.arange(len(pool)))
    doubts, apart = doubt(predictions), misfits(model, predictions, text_map)

    if label is None:
        # One of every cluster comes before a second of any.
        turns = zip(*(each.rows[:FROM_EACH_MISFIT].tolist() for each, _ in apart), strict=False)
        odd = list(chain.from_iterable(turns))[: count // 4]
        others = np.setdiff1d(np.arange(len(pool)), odd)
        chosen = worth_labelling(text_map, others, doubts, count - len(odd))
    else:
        chances = predictions.probabilities[:, model.classes.index(label)]
        odd, chosen = [], near_class(text_map, chances, count)
    reasons, guesses = (
        dict.fromkeys(odd, MISFIT) | dict.fromkeys(chosen, UNCERTAIN),
        predictions.chosen,
    )
    cached, _ = model.through_cache(model.settings.auto.int8)
    doubtful = suspects(cached, [row for _, row in labeled])
    return Advice(
        [
            Suggestion(keys[row], texts[row], list(compress(model.classes, guesses[row])), reason)
            for row, reason in reasons.items()
        ],
        [
            Cluster([keys[row] for row in rows], name, texts[rows[0]], words, beside)
            for (rows, name, words), beside in apart
        ],
        [(labeled[each.row][0], each) for each in doubtful],
    )


def _sample(
    rows: Iterable[tuple[Key, Example]], unlabeled_rows: int, taken: set[int]
) -> tuple[list[tuple[Key, Example]], list[tuple[Key, Example]]]:
    """One row for each text that is neither `taken` nor labelled; and the labelled rows."""
    chooser, share = random.Random(0), MAX_ROWS / max(unlabeled_rows, 1)
    pool: dict[int, tuple[Key, Example]] = {}
    labeled = []
    for key, row in rows:
        if row.label is not None:
            labeled.append((key, row))
        elif chooser.random() < share:
            pool.setdefault(text_hash(row.text), (key, row))
    taken = {*taken, text_hash(""), *(text_hash(row.text) for _, row in labeled)}
    return [each for hashed, each in pool.items() if hashed not in taken], labeled
