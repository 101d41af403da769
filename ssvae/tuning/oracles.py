"""Keras Tuner's three searches, each starting from the defaults and ending on time."""

import time
from statistics import fmean
from typing import Any, TextIO

import keras_tuner as kt
from keras_tuner.engine.trial import Trial, TrialStatus

from ssvae.settings.tree import TuneSettings
from ssvae.tuning.hypermodel import WHOLE_EFFORT, effort_of


class _Timed(kt.Oracle):
    """With workers, the chief's oracle keeps the time and reports for them all."""

    def __init__(self, minutes: float, trials: int, progress: TextIO | None, **kwargs: Any) -> None:
        # Some settings make the loss overflow. That is a finding, and no reason to stop.
        objective = kt.Objective("brier", "min")
        super().__init__(objective=objective, max_consecutive_failed_trials=trials + 1, **kwargs)
        self.max_trials = trials
        self.deadline = time.monotonic() + 60 * minutes
        self.progress = progress
        self.began: dict[str, float] = {}
        self.durations: list[float] = []

    def populate_space(self, trial_id: str) -> dict[str, Any]:
        self.began[trial_id] = now = time.monotonic()
        if not self.trials:
            defaults = {hp.name: hp.default for hp in self.hyperparameters.space}
            return {"status": TrialStatus.RUNNING, "values": defaults}
        if now + fmean(self.durations or [0]) > self.deadline:
            return {"status": TrialStatus.STOPPED}
        return super().populate_space(trial_id)

    def end_trial(self, trial: Trial) -> None:
        super().end_trial(trial)
        score, now = self.trials[trial.trial_id].score, time.monotonic()
        if trial.trial_id in self.began:  # not one that was resumed
            self.durations.append(now - self.began[trial.trial_id])
        if self.progress is not None:
            result = "failed" if score is None else f"Brier score {score:.4f}"
            left = max(self.deadline - now, 0) / 60
            line = f"trial {int(trial.trial_id) + 1}: {result}; {left:.0f} min left"
            print(line, file=self.progress, flush=True)

    def get_best_trials(self, num_trials: int = 1) -> list[Trial]:
        """Of the whole trials, since a cheap one's score cannot be compared with the defaults'."""
        ranked = super().get_best_trials(len(self.trials))
        whole = [trial for trial in ranked if effort_of(trial.hyperparameters) == WHOLE_EFFORT]
        return whole[:num_trials]


class _Bayesian(_Timed, kt.oracles.BayesianOptimizationOracle):
    pass


class _Hyperband(_Timed, kt.oracles.HyperbandOracle):
    pass


class _Random(_Timed, kt.oracles.RandomSearchOracle):
    pass


def make_oracle(tune: TuneSettings, seed: int, progress: TextIO | None) -> kt.Oracle:
    searches: dict[str, tuple[type[_Timed], dict[str, Any]]] = {
        # Its own number of random trials would take most of a short search.
        "bayesian": (_Bayesian, {"num_initial_points": 5}),
        "hyperband": (_Hyperband, {"max_epochs": WHOLE_EFFORT, "hyperband_iterations": None}),
        "random": (_Random, {}),
    }
    kind, options = searches[tune.search]
    # Keras Tuner takes a seed of 0 for none.
    return kind(tune.minutes, tune.trials, progress, seed=seed + 1, **options)
