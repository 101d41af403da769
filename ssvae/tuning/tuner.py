"""Runs a search's trials, alone or as the chief or a worker of several processes."""

import sys
import time
from contextlib import redirect_stdout
from pathlib import Path
from typing import TextIO

import keras_tuner as kt
import numpy as np
from keras_tuner.engine.base_tuner import BaseTuner
from keras_tuner.engine.trial import Trial

from ssvae.base.errors import InputError
from ssvae.data.examples import DataSummary
from ssvae.features.encoder.download import DownloadError
from ssvae.settings.tree import Settings, resolved
from ssvae.training.corpus import Corpus
from ssvae.training.encoder_choice import with_encoder, with_encoder_for
from ssvae.tuning.features import keep_features
from ssvae.tuning.hypermodel import TextHyperModel
from ssvae.tuning.oracles import LOSSES, make_oracle
from ssvae.tuning.space import ENCODER, Space, with_chosen_encoder


class TextTuner(BaseTuner):
    """`search()` keeps its trials in `folder`, and resumes from any that are there.

    `settings` are unresolved, since the search leaves alone what the user set. Their `tune.minutes`
    start here, with the reading of the texts, but after any downloads.
    """

    def __init__(
        self,
        corpus: Corpus,
        summary: DataSummary,
        settings: Settings,
        folder: Path,
        progress: TextIO | None,
    ) -> None:
        tune, usual = settings.tune, Space.of(settings, summary).settings({})
        encoder = resolved(with_encoder_for(corpus, usual, progress).settings.encoder)
        space = Space.of(with_chosen_encoder(settings, encoder), summary)
        names = [each for each in space.choices(ENCODER) if _obtain(each, usual, progress)]
        deadline = time.monotonic() + 60 * tune.minutes
        self.features, self.space = keep_features(
            corpus, space.with_encoders(names), tune.minutes, folder, progress
        )
        oracle = make_oracle(tune, usual.seed, deadline, progress)
        hypermodel = TextHyperModel(self.space, tune.trial_minutes, deadline)
        with redirect_stdout(sys.stderr):
            super().__init__(oracle, hypermodel, str(folder.parent), folder.name)

    def search(self) -> None:
        try:
            super().search(verbose=0)
        except kt.errors.FatalError as stop:
            raise stop.__cause__ or stop from None
        self.save()

    def run_trial(self, trial: Trial, verbose: int) -> float:
        hp = trial.hyperparameters
        try:
            losses = self.hypermodel.fit(hp, self.hypermodel.build(hp), self.features)
            np.save(Path(self.get_trial_dir(trial.trial_id), LOSSES), losses)
            return float(losses.mean())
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


def _obtain(encoder: str, settings: Settings, progress: TextIO | None) -> bool:
    try:
        with_encoder(settings.model_copy(update={"encoder": encoder}), [], 0, 0, progress)
    except DownloadError as error:
        if progress is not None:
            print(f"The search goes on without {encoder}: {error}", file=progress, flush=True)
        return False
    return True
