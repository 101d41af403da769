"""From a fitted model to what the page offers."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import compress

import numpy as np
from sklearn.decomposition import PCA

from ssvae.clustering.text_map import Cluster
from ssvae.data.examples import Example
from ssvae.labeling.accuracy import accuracy
from ssvae.labeling.advice import Advice, Batch, Group, Guess, Suspect, is_reserved
from ssvae.labeling.state import State
from ssvae.models.model import Model
from ssvae.suggesting.cached import read_texts
from ssvae.suggesting.choice import doubt, worth_labelling
from ssvae.suggesting.misfits import misfits
from ssvae.suggesting.suspects import suspects

BATCHES = 60  # more than a person gets through during a refit
NEIGHBOURS = 20  # some will have a label by the time that their batch is shown
# A text to untick costs as much as a label, and teaches nothing.
MIN_SIMILARITY = 0.7
RANKED_CLASSES = 9
TYPICAL_TEXTS = 6


def as_groups(clusters: Iterable[Cluster], keys: list[str]) -> list[Group]:
    """`keys` are of the map's texts."""
    groups = []
    for rows, name, words in clusters:
        if typical := [keys[row] for row in rows if not is_reserved(keys[row])][:TYPICAL_TEXTS]:
            groups.append(Group(name, words, len(rows) / len(keys), typical))
    return groups


class Adviser:
    """Its rows are the unlabelled texts of `pool`, and then those of `state.labels`."""

    def __init__(self, model: Model, state: State, pool: Mapping[str, str]) -> None:
        self.model, self.state = model, state
        self.keys, self.unlabeled = [*pool, *state.labels], len(pool)
        texts = [*pool.values(), *(entry.text for entry in state.labels.values())]
        self.predictions, self.text_map = read_texts(model, texts)
        point, warnings = accuracy(model, state, pool)
        self.advice = Advice(
            batches=self._batches(),
            suspects=self._suspects(),
            sides=self._sides(),
            accuracy=point,
            warnings=model.record.warnings + warnings,
        )

    def with_misfits(self) -> Advice:
        """They take longer to find than the rest."""
        if not self.unlabeled:
            return self.advice
        found = misfits(self.model, self.predictions.take(np.arange(self.unlabeled)), self.text_map)
        return replace(self.advice, misfits=as_groups((each for each, _ in found), self.keys))

    def _batches(self) -> list[Batch]:
        keys, points, classes = self.keys, self.text_map.points, self.model.classes
        is_open = [not (is_reserved(key) or key in self.state.skipped) for key in keys]
        if not len(rows := np.flatnonzero(is_open[: self.unlabeled])):
            return []
        chosen, doubts, batches = self.predictions.chosen, doubt(self.predictions), []
        # The model is refitted every few labels, so it can aim more narrowly than a sheet does.
        doubtful = rows[doubts[rows] >= np.median(doubts[rows])]
        for first in worth_labelling(self.text_map, doubtful, doubts, BATCHES):
            alike = rows[(chosen[rows] == chosen[first]).all(axis=1) & (rows != first)]
            similarity = points[alike] @ points[first]
            count = min(np.sum(similarity >= MIN_SIMILARITY), NEIGHBOURS)
            nearest = alike[np.argsort(-similarity)[:count]]
            ranked = np.argsort(-self.predictions.probabilities[first])[:RANKED_CLASSES]
            guess = Guess(
                tuple(compress(classes, chosen[first])), tuple(classes[at] for at in ranked)
            )
            batches.append(Batch([keys[row] for row in (first, *nearest)], guess))
        return batches

    def _suspects(self) -> list[Suspect]:
        model, _ = self.model.through_cache(self.model.settings.auto.int8)
        entries = list(self.state.labels.values())
        labeled = [Example(entry.text, self.state.label(entry)) for entry in entries]
        return [
            Suspect(self.keys[self.unlabeled + each.row], entries[each.row].names, (*each.guess,))
            for each in suspects(model, labeled)
        ]

    def _sides(self) -> dict[str, dict[str, float]]:
        members = defaultdict(list)
        for row, entry in enumerate(self.state.labels.values(), self.unlabeled):
            for name in entry.names:
                members[name].append(row)
        sides = {}
        for name, rows in members.items():
            if (points := self.text_map.points[rows]).std(axis=0).any():
                places = PCA(1, svd_solver="randomized", random_state=0).fit_transform(points)[:, 0]
                places *= -1 if np.median(places) > 0 else 1  # The smaller side moves.
                sides[name] = dict(
                    zip((self.keys[row] for row in rows), places.tolist(), strict=True)
                )
        return sides
