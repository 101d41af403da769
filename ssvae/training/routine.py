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
from ssvae.examples import DataSummary, Example
from ssvae.settings import Settings
from ssvae.trained_model import TrainedModel
from ssvae.training.initialisation import initialise, with_vectors
from ssvae.training.labeled_rows import LabeledRows, encode_labels
from ssvae.training.run import Run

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
    corpus, vectors = with_vectors(corpus, settings)
    counts = corpus.count_tokens()
    summary = DataSummary.of(corpus.labels)
    classes, multi_label = list(summary.classes), summary.multi_label
    network = build_network(settings, len(corpus.words), len(classes), multi_label, classifier)
    model = TrainedModel(settings, classes, multi_label, corpus.words, network, {}, classifier)
    initialise(model, summary, counts, vectors)

    labeled = LabeledRows(corpus.labeled_ids, encode_labels(corpus.labels, classes, multi_label))
    minutes = settings.minutes or (math.inf if settings.epochs else DEFAULT_MINUTES)
    record = Run(model, labeled, corpus.unlabeled, counts, progress).fit(started + 60 * minutes)
    model.record.update(
        record,
        labeled=len(labeled),
        unlabeled=counts.unlabeled_rows,
        seconds=time.monotonic() - started,
    )
    return model
