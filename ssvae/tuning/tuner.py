"""Runs a search's trials, alone or as the chief or a worker of several processes."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TextIO

import keras_tuner as kt
from keras_tuner.engine.base_tuner import BaseTuner
from keras_tuner.engine.trial import Trial

from ssvae.base.errors import InputError
from ssvae.settings.tree import TuneSettings
from ssvae.training.corpus import Corpus
from ssvae.tuning.hypermodel import TextHyperModel
from ssvae.tuning.oracles import make_oracle
from ssvae.tuning.space import Space


class TextTuner(BaseTuner):
    """`search(corpus=...)` keeps its trials in `folder`, and resumes from any that are there."""

    def __init__(
        self, space: Space, tune: TuneSettings, folder: Path, progress: TextIO | None
    ) -> None:
        oracle = make_oracle(tune, space.settings({}).seed, progress)
        hypermodel = TextHyperModel(space, tune.trial_minutes)
        with redirect_stdout(sys.stderr):
            super().__init__(oracle, hypermodel, str(folder.parent), folder.name)

    def search(self, corpus: Corpus) -> None:
        try:
            super().search(corpus=corpus, verbose=0)
        except kt.errors.FatalError as stop:
            raise stop.__cause__ or stop from None
        self.save()

    def run_trial(self, trial: Trial, corpus: Corpus, verbose: int) -> float:
        hp = trial.hyperparameters
        try:
            return self.hypermodel.fit(hp, self.hypermodel.build(hp), corpus)
        except Exception as error:
            # Keras Tuner would carry on after a bug, a full disk, or data that no trial can use.
            is_a_finding = isinstance(error, InputError) and int(trial.trial_id) > 0
            raise (kt.errors.FailedTrialError if is_a_finding else kt.errors.FatalError) from error

    # TFX would print these two among the command's results.

    def search_space_summary(self, extended: bool = False) -> None:
        with redirect_stdout(sys.stderr):
            super().search_space_summary(extended)

    def results_summary(self, num_trials: int = 10) -> None:
        with redirect_stdout(sys.stderr):
            super().results_summary(num_trials)
