"""Timing several things in one process, so that their ratios hold on any machine."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tensorflow as tf

from ssvae.data.examples import DataSummary, Example
from ssvae.models.networks import build_network
from ssvae.settings.tree import Settings, resolved
from ssvae.training import batches
from ssvae.training.corpus import Corpus, build_corpus
from ssvae.training.labeled_rows import LabeledRows, encode_labels
from ssvae.training.stepper import Stepper
from ssvae.training.working_copy import training_scope

Batch = tuple[tf.Tensor, tf.Tensor]
ROUNDS = 3


def seconds_in_turn(works: Mapping[str, Callable[[], object]]) -> dict[str, float]:
    """Each one's median time. They take turns, after a first round that is not counted."""
    seconds: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(1 + ROUNDS):
        for name, work in works.items():
            started = time.perf_counter()
            work()
            seconds[name].append(time.perf_counter() - started)
    return {name: float(np.median(times[1:])) for name, times in seconds.items()}


def training_steps(
    examples: list[Example], settings: Settings, count: int = batches.STEPS_PER_DRAW
) -> tuple[Callable[[], None], list[Batch]]:
    """A function that trains on `count` batches of one draw, short and long, and those batches."""
    classes = list(DataSummary.of(row.label for row in examples).classes)
    with TemporaryDirectory() as scratch:
        corpus = build_corpus(examples, settings, Path(scratch))
        dataset = _batches(corpus, classes, settings)
        drawn = list(dataset.take(count))
    with training_scope(settings):
        network = build_network(settings, len(corpus.words), len(classes), multi_label=False)
    stepper = Stepper(network, settings, dataset)

    def steps() -> None:
        rows = iter(drawn)
        for _ in drawn:
            stepper.step(rows, 0.0)

    return steps, drawn


def _batches(corpus: Corpus, classes: list[str], settings: Settings) -> tf.data.Dataset:
    labeled = LabeledRows(corpus.labeled_ids, encode_labels(corpus.labels, classes, False))
    sizes = settings.training
    sources = [batches.labeled_source(labeled, resolved(sizes.labeled_batch_size), 0)]
    if not settings.supervised:
        count, size = corpus.counts.unlabeled_rows, resolved(sizes.unlabeled_batch_size)
        sources.append(batches.unlabeled_source(corpus.unlabeled, count, (), size, 0))
    return batches.sequence_batches(sources, settings.text.max_length, settings.text.window, 0)
