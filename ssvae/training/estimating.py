"""Gathers from a finished run what the estimate of its accuracy needs."""

from collections.abc import Collection

import numpy as np

from ssvae.evaluation.estimate import MOST_COMPARED_ROWS, Labels, Pool, estimate
from ssvae.models.committee import Committee
from ssvae.models.model import Model
from ssvae.models.record import Estimate
from ssvae.training.corpus import Corpus
from ssvae.training.task import Task


def estimate_accuracy(task: Task, model: Model, suggested: Collection[int]) -> Estimate:
    if not task.classes:
        return Estimate()
    labels = Labels(
        task.corpus.labeled_texts,
        list(task.labeled.token_ids.numpy()),
        task.labeled.expected(len(task.classes)),
        task.labeled.link_numbers(),
        task.multi_label,
        frozenset(suggested),
        lists_classes=bool(model.settings.auto.classes),
    )
    shares = None if model.on_pool is None else model.on_pool.probabilities.mean(axis=0)
    of_small = model.small_held_out if isinstance(model, Committee) else None
    return estimate(model.held_out, labels, Pool(_sample(task.corpus), shares), of_small)


def _sample(corpus: Corpus) -> list[np.ndarray]:
    """The token ids of some unlabelled rows, in random order."""
    random, rows = np.random.default_rng(0), corpus.counts.unlabeled_rows
    sample: list[np.ndarray] = []
    for batch in corpus.unlabeled:
        ids, ends = batch.flat_values.numpy(), batch.row_splits.numpy()
        kept = np.flatnonzero(random.random(len(ends) - 1) * rows < MOST_COMPARED_ROWS)
        sample += (ids[ends[row] : ends[row + 1]].copy() for row in kept)
    return [sample[index] for index in random.permutation(len(sample))]
