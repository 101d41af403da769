"""From a model and some rows to what is worth a person's time."""

import random
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import compress
from typing import Generic, TypeVar

import numpy as np

from ssvae.base.chunks import chunks
from ssvae.base.errors import InputError
from ssvae.clustering.text_map import TextMap
from ssvae.data.examples import Example, text_hash
from ssvae.data.reading.data import MISFIT, UNCERTAIN
from ssvae.models.model import Model
from ssvae.suggesting.cached import through_cache
from ssvae.suggesting.choice import doubt, misfits, near_class, worth_labelling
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
    # Rules say what mistakes cost, and a guess is of what is true.
    model, encoder = through_cache(model.with_rules({}))
    keys, texts = [key for key, _ in pool], [row.text for _, row in pool + labeled]
    predictions = model.predict(texts[: len(pool)])
    doubts = np.pad(doubt(predictions), (0, len(labeled)))
    text_map = TextMap(texts, encoder and np.concatenate(list(map(encoder, chunks(texts)))))
    apart = misfits(text_map, np.arange(len(texts)) >= len(pool), doubts)

    if label is None:
        odd = [int(row) for each in apart for row in each.rows[:FROM_EACH_MISFIT]][: count // 4]
        others = np.setdiff1d(np.arange(len(pool)), odd)
        chosen = worth_labelling(text_map, others, doubts, count - len(odd))
    else:
        chances = predictions.probabilities[:, model.classes.index(label)]
        odd, chosen = [], near_class(text_map, chances, count)
    reasons, guesses = (
        dict.fromkeys(odd, MISFIT) | dict.fromkeys(chosen, UNCERTAIN),
        predictions.chosen,
    )
    doubtful = suspects(model, [row for _, row in labeled])
    return Advice(
        [
            Suggestion(keys[row], texts[row], list(compress(model.classes, guesses[row])), reason)
            for row, reason in reasons.items()
        ],
        [
            Cluster([keys[row] for row in members], texts[members[0]], words, beside)
            for members, words, beside in apart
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
