"""Scores a model on examples."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from ssvae.base.chunks import chunks
from ssvae.base.errors import InputError
from ssvae.data.examples import Example, label_names
from ssvae.data.relabeling import Relabeling, renamed, renamed_classes
from ssvae.evaluation.metrics import scores_of
from ssvae.evaluation.near_copies import near_copy_numbers
from ssvae.models.abilities import Ability
from ssvae.models.answers import Answers
from ssvae.models.predictions import Predictions

if TYPE_CHECKING:
    from ssvae.models.model import Model


def evaluate(model: Model, examples: Iterable[Example]) -> dict[str, float]:
    """The plain scores. `figures.evaluation_of` adds their intervals."""
    return measure(model, examples, {}, keep_texts=False)[0]


def measure(
    model: Model, examples: Iterable[Example], relabeling: Relabeling, keep_texts: bool
) -> tuple[dict[str, float], Answers | None]:
    """Streams once over `examples`. docs/commands.md defines each score.

    The labelled rows give `error`, `macro_f1`, `micro_f1` and `ece`, and `rows` counts them. A
    label that the model does not know is an error, and `unknown_label_rows` counts such rows.
    So is a row that a rule leaves without an answer, which `unanswered_rows` counts.
    An NVDM adds `perplexity`, over all rows; with no labels, `rows` counts those.
    """
    sizes, bounds = [], []

    def measured() -> Iterator[Example]:
        for chunk in chunks(examples):
            sizes.append(len(chunk))
            if model.can(Ability.PERPLEXITY):
                bounds.append(model.word_bound([example.text for example in chunk]))
            yield from chunk

    answers = answers_to(model, measured(), keep_texts)
    scores: dict[str, float] = {"rows": sum(sizes)}
    if answers is not None:
        if relabeling:  # The examples have the new names, and the model the old ones.
            name_of = partial(renamed, relabeling=relabeling)
            answers = answers.renamed(name_of, renamed_classes(answers.classes, relabeling))
        unknown = answers.expected[:, len(renamed_classes(model.classes, relabeling)) :].any(axis=1)
        scores = {
            "rows": len(unknown),
            **scores_of(answers),
            "unknown_label_rows": int(unknown.sum()),
            "unanswered_rows": int((~answers.answered).sum()),
        }
    if words := sum(count for _, count in bounds):
        scores["perplexity"] = math.exp(-sum(bound for bound, _ in bounds) / words)
    elif answers is None:
        missing = "words that the model knows" if bounds else "labelled rows"
        raise InputError(f"nothing to evaluate: there are no {missing}")
    return scores, answers


def answers_to(
    model: Model, examples: Iterable[Example], keep_texts: bool = False
) -> Answers | None:
    """For any labelled rows. `keep_texts` keeps their probabilities and `units` too."""
    rows: list[Example] = []
    truths: list[tuple[str, ...]] = []
    columns, kept = [], []
    for chunk in chunks(row for row in examples if row.label is not None and model.classes):
        predictions = model.predict([example.text for example in chunk])
        rows += chunk if keep_texts else ()
        truths += (label_names(example.label) for example in chunk)
        answered = predictions.answered
        # No answer is never right.
        columns.append((predictions.chosen, predictions.confidence * answered, ~answered))
        if keep_texts:
            kept.append(predictions)
    if not truths:
        return None
    whole = Predictions.joined(kept) if kept else None
    chosen, confidence, withheld = map(np.concatenate, zip(*columns, strict=True))
    texts = [row.text for row in rows]
    answers = Answers.of(texts, truths, model.classes, chosen, confidence, whole, withheld)
    return replace(answers, units=_linked(rows)) if keep_texts else answers


def _linked(rows: list[Example]) -> np.ndarray:
    """The same number for rows that are near-copies or share a group, even through others."""
    links, first_of = DisjointSet(range(len(rows))), dict[str, int]()
    for index, first in enumerate(near_copy_numbers(row.text for row in rows).tolist()):
        links.merge(index, first)
        if group := rows[index].group:
            links.merge(index, first_of.setdefault(group, index))
    return np.array([links[index] for index in range(len(rows))])
