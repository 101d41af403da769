"""The stages of one training run."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import tensorflow as tf

from keras_models.language_model import LanguageModel
from keras_models.objective_model import UNLABELED
from ssvae.base.cluster import place
from ssvae.base.errors import DivergedError
from ssvae.evaluation.folds import Folds
from ssvae.models.network_model import NetworkModel
from ssvae.models.networks import seeded_layers
from ssvae.models.record import RunRecord
from ssvae.settings.tree import resolved
from ssvae.training import batches
from ssvae.training.analyses import Analyses
from ssvae.training.checkpoints import PRETRAINING, TRAINING, Checkpoints, State
from ssvae.training.corpus import TokenCounts
from ssvae.training.devices import now
from ssvae.training.labeled_rows import LabeledRows
from ssvae.training.progress_bar import ProgressBar
from ssvae.training.schedule import Schedule, part_way
from ssvae.training.stepper import Stepper
from ssvae.training.svm import fit_svm
from ssvae.training.validation import Watch, error_of
from ssvae.training.working_copy import WorkingCopy, training_scope

MAX_EPOCHS = 100
# Shares of the time or the steps.
PRETRAINING_AT_MOST = 0.4
WARMUP_AT_MOST = 0.2
VALIDATION_ENDS_AT = 0.85
KEPT_FOR_SVM = 0.15
# A check follows each epoch, within these numbers of steps.
STEPS_BETWEEN_CHECKS = (50, 250)
GUESSED_BATCH_SIZE = 32


class Run:
    """Pre-trains if asked, warms up on the labels alone, and trains on all the texts.

    Some labelled rows are held out to measure the error, until the last stretch learns from them
    too: with a few hundred labels, none can be spared.
    """

    def __init__(
        self,
        model: NetworkModel,
        labeled: LabeledRows,
        unlabeled: tf.data.Dataset,
        counts: TokenCounts,
        stream: TextIO | None,
        checkpoints: Checkpoints,
        held_out: np.ndarray | None = None,
        guessed: LabeledRows | None = None,
    ) -> None:
        """A caller may choose the rows that are `held_out`, and add rows with `guessed` labels."""
        self.model = model
        self.settings = settings = model.settings
        self.labeled = labeled
        self.unlabeled = unlabeled
        self.counts = counts
        self.stream = stream
        self.checkpoints = checkpoints
        self.working = WorkingCopy(model)
        self.has_svm = model.reads_bags and settings.nvdm.classifier == "svm"
        share = 0.0 if self.has_svm else settings.training.validation_share
        self.held_out = held_out
        if held_out is None:
            held_out = labeled.validation_rows(len(model.classes), share, settings.seed)
        self.training, self.validation = labeled.split(held_out)
        self.watch = Watch(model, self.validation)
        self.guessed = guessed
        self.labeled_batch_size = resolved(settings.training.labeled_batch_size)
        unlabeled_rows = 0 if settings.supervised else counts.unlabeled_rows
        self.unlabeled_batch_size = min(
            resolved(settings.training.unlabeled_batch_size), unlabeled_rows
        )
        self.steps_per_epoch = max(
            math.ceil(len(self.training) / self.labeled_batch_size),
            math.ceil(unlabeled_rows / max(self.unlabeled_batch_size, 1)),
        )
        self.step_limit = self.steps_per_epoch * (settings.epochs or MAX_EPOCHS)
        self.analyses = self._start_analyses()

    def fit(self, deadline: float, most_steps: int | None = None) -> RunRecord:
        """Train until `deadline`, a `devices.now()`, at the latest. Return the run's record."""
        self.step_limit = min(self.step_limit, most_steps or self.step_limit)
        fits_svm = self.has_svm and len(self.labeled) > 0
        if fits_svm:
            deadline = part_way(deadline, 1 - KEPT_FOR_SVM)
        pretrains = not self.model.reads_bags and self.settings.ssvae.pretraining_epochs
        if pretrains and TRAINING not in self.checkpoints.found:
            self.pretrain(part_way(deadline, PRETRAINING_AT_MOST))
        try:
            record = self._train(deadline)
        except DivergedError:
            if self.watch.best.weights:
                self.model.network.set_weights(self.watch.best.weights)
                self.model.record.history = self.watch.history
            raise
        if fits_svm:
            self._fit_svm(record)
        self.model.record.history = self.watch.history
        if self.analyses:
            self.analyses.finish()
        return record

    def pretrain(self, deadline: float) -> LanguageModel:
        network, settings = self.working.network, self.settings
        with training_scope(settings), seeded_layers(settings.seed + 1):
            language_model = LanguageModel(
                network.embedding, network.classifier.rnn, settings.ssvae.negatives
            )
            language_model.build(None)
        language_model.softmax.adapt(self.counts.occurrences)
        texts = self.unlabeled.map(lambda ids: ids.with_row_splits_dtype(tf.int64))
        texts = tf.data.Dataset.from_tensors(self.labeled.token_ids).concatenate(texts)
        size = resolved(settings.training.unlabeled_batch_size)
        count = len(self.labeled) + self.counts.unlabeled_rows
        source = batches.unlabeled_source(texts, count, (), size, settings.seed)
        dataset = self._batches([source])
        stepper = Stepper(language_model, settings, dataset)
        steps = math.ceil(settings.ssvae.pretraining_epochs * count / source.batch_size)
        schedule = self._resume(PRETRAINING, stepper) or Schedule(steps, deadline)
        with ProgressBar(PRETRAINING, self.stream) as bar:
            self._finish(PRETRAINING, stepper, iter(dataset.skip(schedule.steps)), schedule, bar)
        return language_model

    def _train(self, deadline: float) -> RunRecord:
        dataset, watch = self._batches(self._sources(self.training)), self.watch
        stepper = Stepper(self.working.network, self.settings, dataset)
        with ProgressBar(TRAINING, self.stream) as bar:
            if (schedule := self._resume(TRAINING, stepper)) is None:
                self._warm_up(stepper, part_way(deadline, WARMUP_AT_MOST))
                schedule = Schedule(self.step_limit, deadline)
            rows = iter(dataset.skip(schedule.steps))
            while watch.ended_at is None:
                self._step_and_check(stepper, rows, schedule, bar)
                self.checkpoints.offer(TRAINING, partial(self._state, stepper, schedule))
            if len(self.validation):
                dataset = self._batches(self._sources(self.labeled, reshuffle=True))
                rows = iter(dataset.skip(schedule.steps - watch.ended_at))
            self._finish(TRAINING, stepper, rows, schedule, bar)
        self.checkpoints.offer(TRAINING, partial(self._state, stepper, schedule), at_once=True)
        self.working.publish()
        stepper.close()
        out_of_time = schedule.steps < schedule.step_limit
        return RunRecord(
            steps=schedule.steps,
            epochs=schedule.steps / self.steps_per_epoch,
            seconds_per_step=(now() - schedule.started) / schedule.steps,
            stopped="plateau" if watch.levelled else "time" if out_of_time else "epochs",
            validation_rows=len(self.validation),
            validation_error=watch.error,
        )

    def _fit_svm(self, record: RunRecord) -> None:
        """The watch gets its cross-validated predictions, in the order of the folds."""
        folds = self.labeled.folds(len(self.model.classes), self.settings.seed)
        if self.held_out is not None:
            folds = Folds([self.held_out], self.held_out)
        self.watch.held_out = fit_svm(self.model, self.labeled, folds)
        self.watch.rows = rows = self.labeled.take(folds.scored)
        record.validation_rows = len(rows)
        record.validation_error = error_of(self.watch.held_out, rows) if len(rows) else None

    def _warm_up(self, stepper: Stepper, deadline: float) -> None:
        """Teach the classifier first, or the decoder would learn from labels that mean nothing."""
        steps = resolved(self.settings.training.warmup_steps)
        if steps and len(self.training):
            rows = iter(self._batches(self._sources(self.training, warming_up=True)))
            for _ in range(steps):
                if now() < deadline:
                    stepper.step(rows, 0.0)
            stepper.collect_losses()

    def _step_and_check(
        self, stepper: Stepper, rows: Iterator[Any], schedule: Schedule, bar: ProgressBar
    ) -> None:
        """Ends the watch at the last stretch, or when an open-ended run has levelled off."""
        stepper.step(rows, schedule.progress)
        schedule.steps += 1
        bar.move_to(progress := schedule.progress)
        ended, watch = progress >= VALIDATION_ENDS_AT, self.watch
        if not ended and schedule.steps % np.clip(self.steps_per_epoch, *STEPS_BETWEEN_CHECKS):
            return
        self.working.publish()
        when = {"step": schedule.steps, "epoch": schedule.steps / self.steps_per_epoch}
        check = watch.check(when | {"seconds": now() - schedule.started} | stepper.collect_losses())
        if self.settings.training.log_dir is not None:
            with schedule.paused():
                if self.analyses:
                    self.analyses.extend(check)
        if watch.error is not None:
            bar.set_postfix_str(f"validation accuracy {1 - watch.error:.0%}", refresh=False)
        open_ended = self.settings.minutes is None and self.settings.epochs is None
        watch.levelled = open_ended and not ended and watch.has_levelled()
        if watch.levelled:
            schedule.skip_to(VALIDATION_ENDS_AT)
        if watch.levelled or ended:
            watch.end(schedule.steps)
            self.working.fetch()

    def _finish(
        self,
        stage: str,
        stepper: Stepper,
        rows: Iterator[Any],
        schedule: Schedule,
        bar: ProgressBar,
    ) -> None:
        while (progress := schedule.progress) < 1:
            stepper.step(rows, progress)
            schedule.steps += 1
            bar.move_to(schedule.progress)
            self.checkpoints.offer(stage, partial(self._state, stepper, schedule))

    def _state(self, stepper: Stepper, schedule: Schedule) -> State:
        facts, arrays = self.watch.state()
        return State(facts | {"schedule": schedule.state()}, arrays | {"network": stepper.state()})

    def _resume(self, stage: str, stepper: Stepper) -> Schedule | None:
        if (state := self.checkpoints.found.pop(stage, None)) is None:
            return None
        stepper.restore(state.arrays["network"])
        self.watch.restore(state)
        return Schedule.resumed(state.facts["schedule"])

    def _sources(
        self, labeled: LabeledRows, reshuffle: bool = False, warming_up: bool = False
    ) -> list[batches.Source]:
        seed, sources = self.settings.seed + reshuffle, []
        if len(labeled):
            sources.append(
                batches.labeled_source(labeled.resampled(), self.labeled_batch_size, seed)
            )
        if self.guessed:
            sources.append(batches.labeled_source(self.guessed, GUESSED_BATCH_SIZE, seed))
        if self.unlabeled_batch_size and not warming_up:
            shape = labeled.targets.shape[1:]
            count, size = self.counts.unlabeled_rows, self.unlabeled_batch_size
            sources.append(batches.unlabeled_source(self.unlabeled, count, shape, size, seed))
        return sources

    def _batches(self, sources: list[batches.Source]) -> tf.data.Dataset:
        if self.model.reads_bags:
            return batches.bag_batches(sources, len(self.model.words))
        text = self.settings.text
        return batches.sequence_batches(sources, text.max_length, text.window, self.settings.seed)

    def _start_analyses(self) -> Analyses | None:
        if self.settings.training.log_dir is None or not place().is_chief:
            return None
        shown = self.training
        if not len(shown):
            token_ids = next(iter(self.unlabeled)).with_row_splits_dtype(tf.int64)
            shown = LabeledRows(token_ids, np.full(int(token_ids.nrows()), UNLABELED))
        return Analyses(self.model, Path(self.settings.training.log_dir), shown, self.validation)
