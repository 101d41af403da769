"""From texts to a trained model."""

import math
import time
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

import keras

from ssvae.building import build_network
from ssvae.corpus import Corpus, build_corpus, require_words
from ssvae.examples import Example
from ssvae.settings import Settings
from ssvae.trained_model import TrainedModel
from ssvae.training.auto.routine import fit_committee
from ssvae.training.run import Run
from ssvae.training.task import Task

DEFAULT_MINUTES = 10


def train_on_examples(
    examples: Iterable[Example],
    settings: Settings,
    *,
    classifier: keras.Model | None = None,
    progress: TextIO | None = None,
) -> TrainedModel:
    started = time.monotonic()
    with TemporaryDirectory(prefix="ssvae-") as scratch:
        corpus = build_corpus(examples, settings, Path(scratch))
        return train(corpus, settings, classifier=classifier, progress=progress, started=started)


def train(
    corpus: Corpus,
    settings: Settings,
    *,
    classifier: keras.Model | None = None,
    progress: TextIO | None = None,
    started: float | None = None,
) -> TrainedModel:
    """Train under resolved `settings`. Their minutes count from `started`, a `time.monotonic()`."""
    started = time.monotonic() if started is None else started
    require_words(corpus.words)
    task = Task.of(corpus, settings)
    minutes = settings.minutes or (math.inf if settings.epochs else DEFAULT_MINUTES)
    deadline = started + 60 * minutes
    model: TrainedModel
    if settings.model == "auto":
        model = fit_committee(task, settings, deadline, progress)
    else:
        words, classes, multi_label = task.corpus.words, task.classes, task.multi_label
        network = build_network(settings, len(words), len(classes), multi_label, classifier)
        model = TrainedModel(settings, classes, multi_label, words, network, {}, classifier)
        counts = task.initialise(model)
        record = Run(model, task.labeled, corpus.unlabeled, counts, progress).fit(deadline)
        model.record.update(record, unlabeled=counts.unlabeled_rows)
    model.record.update(labeled=len(task.labeled), seconds=time.monotonic() - started)
    return model
