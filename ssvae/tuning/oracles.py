"""A greedy search and Keras Tuner's three, each starting from the defaults and ending on time."""

import time
from pathlib import Path
from statistics import fmean
from typing import Any, TextIO

import keras_tuner as kt
import numpy as np
from keras_tuner.engine.trial import Trial, TrialStatus

from ssvae.settings.tree import TuneSettings
from ssvae.tuning.hypermodel import WHOLE_EFFORT, effort_of

# A trial takes the lead only by this many standard errors. The best of many is partly the luckiest.
MIN_GAIN = 1.0
LOSSES = "losses.npy"  # of each row, in a trial's folder


class _Timed(kt.Oracle):
    """With workers, the chief's oracle keeps the time and reports for them all."""

    def __init__(
        self, deadline: float, trials: int, progress: TextIO | None, **kwargs: Any
    ) -> None:
        # Some settings make the loss overflow. That is a finding, and no reason to stop.
        objective = kt.Objective("brier", "min")
        super().__init__(objective=objective, max_consecutive_failed_trials=trials + 1, **kwargs)
        self.max_trials = trials
        self.deadline = deadline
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
            result = "no score" if score is None else f"Brier score {score:.4f}"
            left = max(self.deadline - now, 0) / 60
            line = f"trial {int(trial.trial_id) + 1}: {result}; {left:.0f} min left"
            print(line, file=self.progress, flush=True)

    def get_best_trials(self, num_trials: int = 1) -> list[Trial]:
        """Of the whole trials, since a cheap one's score cannot be compared with the defaults'.

        The first is the last to have taken the lead, which may not have the lowest score.
        """
        whole = [
            trial
            for trial in map(self.trials.get, self.start_order)
            if trial.score is not None and effort_of(trial.hyperparameters) == WHOLE_EFFORT
        ]
        leader = whole[:1]
        for trial in whole[1:]:
            gains = self._gains(leader[0], trial)
            if gains.mean() > MIN_GAIN * gains.std() / np.sqrt(len(gains)):
                leader = [trial]
        return sorted(whole, key=lambda trial: (trial not in leader, trial.score))[:num_trials]

    def score_trial(self, trial: Trial) -> None:
        """A trial that fine-tunes scores only the first fold, so it counts by its gain there."""
        super().score_trial(trial)
        first = self.trials[self.start_order[0]]
        if first is not trial and first.score is not None:
            trial.score = first.score - float(self._gains(first, trial).mean())

    def _gains(self, before: Trial, after: Trial) -> np.ndarray:
        """On the rows that both have scored."""
        folders = (self._get_trial_dir(each.trial_id) for each in (before, after))
        old, new = (np.load(Path(folder, LOSSES)) for folder in folders)
        return old[: len(new)] - new[: len(old)]


class _OneAtATime(kt.Oracle):
    """Changes each setting of the leader in turn: to its other choices, or towards its two ends.

    The defaults are good, so a random point is mostly worse, and a short search has few trials.
    """

    moves = 0

    def populate_space(self, trial_id: str) -> dict[str, Any]:
        space = self.hyperparameters.space
        leaders = self.get_best_trials() or [self.trials[self.start_order[0]]]
        best = leaders[0].hyperparameters.values
        moves = [(hp, to) for hp in space for to in (hp.values if _is_choice(hp) else (1, 0))]
        for _ in moves:
            laps, place = divmod(self.moves, len(moves))
            hp, value = moves[place]
            self.moves += 1
            if not _is_choice(hp):
                now = hp.value_to_prob(best[hp.name])
                value = hp.prob_to_value(now + (value - now) / (1.5 + laps))
            if not self._duplicate(values := best | {hp.name: value}):
                return {"status": TrialStatus.RUNNING, "values": values}
        return {"status": TrialStatus.STOPPED}

    def get_state(self) -> dict[str, Any]:
        return super().get_state() | {"moves": self.moves}

    def set_state(self, state: dict[str, Any]) -> None:
        super().set_state(state)
        self.moves = state["moves"]


def _is_choice(hp: Any) -> bool:
    return not hasattr(hp, "min_value")


class _Greedy(_Timed, _OneAtATime):
    pass


class _Bayesian(_Timed, kt.oracles.BayesianOptimizationOracle):
    pass


class _Hyperband(_Timed, kt.oracles.HyperbandOracle):
    pass


class _Random(_Timed, kt.oracles.RandomSearchOracle):
    pass


def make_oracle(
    tune: TuneSettings, seed: int, deadline: float, progress: TextIO | None
) -> kt.Oracle:
    """The `deadline` is a `time.monotonic()`."""
    searches: dict[str, tuple[type[_Timed], dict[str, Any]]] = {
        "greedy": (_Greedy, {}),
        # Its own number of random trials would take most of a short search.
        "bayesian": (_Bayesian, {"num_initial_points": 5}),
        "hyperband": (_Hyperband, {"max_epochs": WHOLE_EFFORT, "hyperband_iterations": None}),
        "random": (_Random, {}),
    }
    kind, options = searches[tune.search]
    # Keras Tuner takes a seed of 0 for none.
    return kind(deadline, tune.trials, progress, seed=seed + 1, **options)
