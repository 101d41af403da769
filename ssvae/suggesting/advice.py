"""From a model and its data to a sheet of rows to label."""

import random
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ssvae.base.errors import InputError
from ssvae.data.examples import text_hash
from ssvae.data.reading import Data
from ssvae.data.reading.data import MISFIT, UNCERTAIN
from ssvae.data.reading.rows import Row
from ssvae.data.reading.source import Source
from ssvae.models.model import Model
from ssvae.suggesting.choice import Misfits, doubt, misfits, worth_labelling
from ssvae.suggesting.text_map import TextMap

# A larger file is sampled.
MOST_ROWS = 50_000
FROM_EACH_MISFIT = 3


class Entry(NamedTuple):
    source: Source
    row: Row
    text: str


class Suggestion(NamedTuple):
    entry: Entry
    guess: list[str]
    reason: str


@dataclass(frozen=True)
class Advice:
    entries: list[Entry]  # the unlabelled rows that were looked at
    suggestions: list[Suggestion]
    misfits: list[Misfits]


def advise(model: Model, data: Data, count: int) -> Advice:
    entries, labeled = _read(model, data)
    if not entries:
        raise InputError("there are no unlabelled texts to suggest")
    texts = [entry.text for entry in entries]
    predictions = model.predict(texts)
    doubts = np.pad(doubt(predictions), (0, len(labeled)))
    text_map, rows = TextMap(texts + labeled), np.arange(len(entries))
    clusters = misfits(text_map, np.arange(len(doubts)) >= len(entries), doubts)

    odd = [int(row) for cluster in clusters for row in cluster.rows[:FROM_EACH_MISFIT]]
    odd = odd[: count // 4]
    reasons = dict.fromkeys(odd, MISFIT)
    others = worth_labelling(text_map, np.setdiff1d(rows, odd), doubts, count - len(odd))
    reasons |= dict.fromkeys(others, UNCERTAIN)
    chosen = predictions.chosen
    suggestions = [
        Suggestion(
            entries[row], [model.classes[index] for index in np.flatnonzero(chosen[row])], reason
        )
        for row, reason in reasons.items()
    ]
    return Advice(entries, suggestions, clusters)


def _read(model: Model, data: Data) -> tuple[list[Entry], list[str]]:
    """One row for each text that was never labelled or suggested; and the labelled texts."""
    taken = {*data.given, *data.offered, *model.record.learnt, text_hash("")}
    summary, chooser = data.summary(), random.Random(0)
    share = MOST_ROWS / max(summary.rows - summary.labeled, 1)
    entries, labeled = [], []
    for source in data.sources:
        for row in source.rows():
            text, label, _ = source.example(row)
            if label is not None:
                labeled.append(text)
            elif chooser.random() < share and (key := text_hash(text)) not in taken:
                taken.add(key)
                entries.append(Entry(source, row, text))
    return entries, labeled
