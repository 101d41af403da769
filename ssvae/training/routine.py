"""From texts to a trained model."""

import math
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TextIO

import keras

from ssvae.data.examples import Example, text_hash
from ssvae.models.building import build_network
from ssvae.models.trained_model import TrainedModel
from ssvae.settings.tree import Settings
from ssvae.training import devices
from ssvae.training.auto.routine import fit_committee
from ssvae.training.checkpoints import Checkpoints
from ssvae.training.corpus import Corpus, build_corpus, require_words
from ssvae.training.run import Run
from ssvae.training.task import Task
from ssvae.training.validation import held_out_of

DEFAULT_MINUTES = 10


def start_clock(progress: TextIO | None) -> float:
    """Joins the other workers, if there are any, so it comes before any other use of TensorFlow."""
    if progress is not None:
        print(f"Running on {devices.describe()}.", file=progress, flush=True)
    devices.strategy()
    return devices.now()


def train_on_examples(
    examples: Iterable[Example],
    settings: Settings,
    *,
    classifier: keras.Model | None = None,
    progress: TextIO | None = None,
    workspace: Path | None = None,
) -> TrainedModel:
    started = start_clock(progress)
    with TemporaryDirectory(prefix="ssvae-") as scratch:
        corpus = build_corpus(examples, settings, Path(scratch))
        return train(corpus, settings, classifier, progress, started, workspace)


def train(
    corpus: Corpus,
    settings: Settings,
    classifier: keras.Model | None = None,
    progress: TextIO | None = None,
    started: float | None = None,
    workspace: Path | None = None,
) -> TrainedModel:
    """Train under resolved `settings`, whose minutes count from `started`.

    Checkpoints go to the folder `workspace`, and the run resumes from any of its own there.
    """
    started = devices.now() if started is None else started
    require_words(corpus.words)
    task = Task.of(corpus, settings)
    fingerprint = "" if workspace is None else task.fingerprint(settings)
    checkpoints = Checkpoints(workspace, fingerprint, settings.training.checkpoint_seconds, started)
    if checkpoints.found and progress is not None:
        print(f"Resuming from a checkpoint, {checkpoints.spent:,.0f} s in.", file=progress)
    minutes = settings.minutes or (math.inf if settings.epochs else DEFAULT_MINUTES)
    deadline = checkpoints.started + 60 * minutes
    model: TrainedModel
    if settings.model == "auto":
        model = fit_committee(task, settings, deadline, progress, checkpoints)
    else:
        words, classes, multi_label = task.corpus.words, task.classes, task.multi_label
        network = build_network(settings, len(words), len(classes), multi_label, classifier)
        model = TrainedModel(settings, classes, multi_label, words, network, {}, classifier)
        counts = task.initialise(model)
        run = Run(model, task.labeled, corpus.unlabeled, counts, progress, checkpoints)
        with checkpoints.keeping_best(model):
            model.record.update(run.fit(deadline))
        if len(run.watch.rows):
            model.held_out = held_out_of(run.watch.rows, classes, run.watch.held_out)
    model.record.update(_about_data(task, model), seconds=devices.now() - checkpoints.started)
    return model


def _about_data(task: Task, model: TrainedModel) -> dict[str, Any]:
    """For later commands, which meet the same texts or newer ones. Texts go by their hashes."""
    doubts = []
    if (answers := model.held_out) is not None:
        doubts = [
            [text_hash(answers.texts[row]), answers.names(answers.chosen[row]), float(confidence)]
            for row, confidence in zip(
                answers.mistakes, answers.confidence[answers.mistakes], strict=True
            )
        ]
    counts = task.corpus.counts
    return {
        "labeled": len(task.labeled),
        "unlabeled": counts.unlabeled_rows,
        "class_counts": task.summary.classes,
        "length_counts": counts.lengths.tolist(),
        "learnt": sorted(task.learnt_texts),
        "held_out_mistakes": doubts,
    }
