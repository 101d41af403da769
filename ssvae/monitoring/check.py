"""Compares a sample of traffic with what a model found usual when it was trained."""

import heapq
import random
from collections.abc import Iterable
from itertools import count

import numpy as np
from scipy.stats import norm

from ssvae.base.errors import InputError
from ssvae.clustering.novelty import MAX_USUAL_ROWS, MIN_USUAL_ROWS, Novelty, knows_usual
from ssvae.clustering.partition import MAX_POINTS
from ssvae.data.examples import text_hash
from ssvae.evaluation.intervals import independent_rows
from ssvae.models.abilities import Ability, require
from ssvae.models.model import Model
from ssvae.models.rules import FULL
from ssvae.monitoring.health import ClassShare, Health
from ssvae.settings.tree import resolved
from ssvae.suggesting.cached import read_texts

# The chance that any class of an ordinary sample is said to have shifted; and the least shift.
SIGNIFICANCE, MIN_SHIFT = 0.01, 0.02


def check(model: Model, texts: Iterable[str]) -> Health:
    """Empty texts are left out, and many are sampled."""
    require(Ability.SCOPE, model.abilities)
    if not knows_usual(model):
        raise InputError(
            "this model was trained on too few texts to know what is usual: train it on "
            f"{MIN_USUAL_ROWS} labelled ones or more"
        )
    chance, numbers = random.Random(0), count()
    drawn = ((chance.random(), next(numbers), text) for text in texts if text.strip())
    sample = [text for *_, text in heapq.nsmallest(MAX_POINTS, drawn)]
    if not sample:
        raise InputError("there are no texts to check")

    predictions, text_map = read_texts(model, sample)
    hashes = np.array(list(map(text_hash, sample)), np.uint64)
    novelty = Novelty.of(model, resolved(predictions.in_scope), independent_rows(hashes))
    parts = novelty.new_parts(text_map.points, (each.rows for each in text_map.clusters()))
    clusters = text_map.described(list(filter(len, parts)))
    known = np.setdiff1d(np.arange(len(sample)), [row for each in clusters for row in each.rows])
    return Health(
        next(numbers),
        novelty,
        _class_shares(model, predictions.guesses, hashes, known),
        text_map,
        clusters,
        [model.classes[predictions.probabilities[each.rows].sum(0).argmax()] for each in clusters],
    )


def _class_shares(
    model: Model, guesses: np.ndarray, hashes: np.ndarray, known: np.ndarray
) -> list[ClassShare]:
    """Among the `known` rows, those of no new cluster. The largest shift comes first."""
    if not len(known) or (usual := _usual_answers(model)) is None:
        return []
    before, now = usual[0], guesses[known].mean(axis=0)

    def has_shifted(shares: np.ndarray, units: np.ndarray) -> np.ndarray:
        """Anscombe's arcsine gives every share the same variance."""
        rows = np.array([[min(usual[1], MAX_USUAL_ROWS)], [independent_rows(units)]])
        angles = np.arcsin(np.sqrt((np.array([before, shares]) * rows + 3 / 8) / (rows + 3 / 4)))
        errors = 2 * abs(angles[1] - angles[0]) / np.sqrt(np.sum(1 / (rows + 1 / 2)))
        limit = norm.isf(SIGNIFICANCE / 2 / len(shares))
        return (errors > limit) & (abs(shares - before) >= MIN_SHIFT)

    # A new subject raises the class that it is taken for, and its cluster may take in that class.
    shifted = has_shifted(now, hashes[known]) & has_shifted(guesses.mean(axis=0), hashes)
    shares = map(ClassShare, model.classes, before.tolist(), now.tolist(), shifted.tolist())
    return sorted(shares, key=lambda each: (not each.shifted, -abs(each.now - each.usual)))


def _usual_answers(model: Model) -> tuple[np.ndarray, float] | None:
    """The share of ordinary texts that is given each class, and the rows that show it."""
    record = model.record
    if record.answer_shares:
        return np.array(record.answer_shares), record.answer_rows
    # Format 2 has only the held-out rows, which serve unless training found them to be chosen.
    if FULL not in model.scored or not record.estimate or record.estimate.is_reweighted:
        return None
    scored = model.scored[FULL].without(record.suggested)
    if not len(scored.units):
        return None
    return scored.predictions.guesses.mean(axis=0), independent_rows(scored.units)
