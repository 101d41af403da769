"""From texts to a trained model."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import TextIO

import keras
import numpy as np

from ssvae.base.temporary import temporary_folder
from ssvae.data.examples import Example, text_hash
from ssvae.models.model import Basis, Model
from ssvae.models.network_kinds import build_network_model
from ssvae.models.record import Mistake
from ssvae.settings.tree import Settings
from ssvae.training import devices
from ssvae.training.auto.context import FitContext
from ssvae.training.auto.routine import estimate_class_prior, fit_ensemble
from ssvae.training.calibration import calibrate
from ssvae.training.checkpoints import Checkpoints
from ssvae.training.corpus import Corpus, build_corpus, require_words
from ssvae.training.encoder_choice import with_encoder_for
from ssvae.training.estimating import record_estimate
from ssvae.training.network_scope import fit_network_scope
from ssvae.training.run import Run
from ssvae.training.task import Task
from ssvae.training.validation import held_out_of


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
    weights: np.ndarray | None = None,
    suggested: Collection[int] = (),
) -> Model:
    """`weights` are of the labelled examples."""
    started = start_clock(progress)
    with temporary_folder() as scratch:
        corpus = replace(build_corpus(examples, settings, scratch), weights=weights)
        return train(corpus, settings, classifier, progress, started, workspace, suggested)


def train(
    corpus: Corpus,
    settings: Settings,
    classifier: keras.Model | None = None,
    progress: TextIO | None = None,
    started: float | None = None,
    workspace: Path | None = None,
    suggested: Collection[int] = (),
) -> Model:
    """Train under resolved `settings`, whose minutes count from `started`.

    Checkpoints go to the folder `workspace`, and the run resumes from any of its own there.
    `suggested` has the `text_hash` of each labelled text that `ssvae suggest` chose.
    """
    started = devices.now() if started is None else started
    require_words(corpus.words)
    before = devices.now()
    settings, warnings = with_encoder_for(corpus, settings, progress)
    started += devices.now() - before  # A slow download must not use up the minutes.
    task = Task.of(corpus, settings, suggested)
    fingerprint = "" if workspace is None else task.fingerprint(settings)
    checkpoints = Checkpoints(workspace, fingerprint, settings.training.checkpoint_seconds, started)
    if checkpoints.found and progress is not None:
        print(f"Resuming from a checkpoint, {checkpoints.spent:,.0f} s in.", file=progress)
    deadline = checkpoints.started + 60 * settings.most_minutes
    basis = Basis(
        settings, task.classes, task.multi_label, task.corpus.words, cleaner=corpus.cleaner
    )
    context = FitContext(task, basis, deadline, progress, checkpoints)
    model: Model
    if settings.model == "auto":
        model, prior = fit_ensemble(context)
    else:
        model = build_network_model(basis, classifier)
        run = Run(
            model,
            task.labeled,
            task.corpus.unlabeled,
            task.initialise(model),
            progress,
            checkpoints,
        )
        with checkpoints.keeping_best(model):
            model.record.run = run.fit(deadline)
        model.record.run.temperature = calibrate(run.watch)
        if len(run.watch.rows):
            model.held_out = held_out_of(run.watch.rows, task.classes, run.watch.held_out)
        if task.classes:
            fit_network_scope(model, run)
        prior = estimate_class_prior(context) if model.held_out else None
    _record_data(task, model)
    model.record.suggested = sorted(suggested)
    model.record.warnings += warnings
    record_estimate(context, model, prior)
    model.record.seconds = devices.now() - checkpoints.started
    return model


def _record_data(task: Task, model: Model) -> None:
    """For later commands, which meet the same texts or newer ones."""
    record, counts = model.record, task.corpus.counts
    record.labeled, record.unlabeled = len(task.labeled), counts.unlabeled_rows
    record.class_counts, record.length_counts = task.summary.classes, counts.lengths.tolist()
    record.learnt = sorted(task.learnt_texts)
    if (answers := model.held_out) is not None:
        record.held_out_mistakes = [
            Mistake(
                text_hash(answers.texts[row]),
                answers.names(answers.chosen[row]),
                float(answers.confidence[row]),
            )
            for row in answers.mistakes
        ]
