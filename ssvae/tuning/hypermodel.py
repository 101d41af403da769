"""The one `HyperModel`, for every kind of model."""

import time
from typing import Any

import keras_tuner as kt
import numpy as np

from ssvae.base.errors import InputError
from ssvae.settings.tree import DEFAULT_MINUTES, Range, Settings
from ssvae.tuning.features import Features
from ssvae.tuning.scoring import score_trial
from ssvae.tuning.space import Space

# Hyperband's "epochs" are ninths of a whole trial.
WHOLE_EFFORT = 9


def effort_of(hp: kt.HyperParameters) -> int:
    return hp.values.get("tuner/epochs", WHOLE_EFFORT)


class TextHyperModel(kt.HyperModel):
    """`build` gives settings and not a network, since each fold has one built from them."""

    def __init__(self, space: Space, trial_minutes: float, deadline: float) -> None:
        super().__init__()
        self.space = space
        self.trial_minutes = trial_minutes
        self.deadline = deadline  # a `time.monotonic()`

    def build(self, hp: kt.HyperParameters) -> Settings:
        return self.space.settings({key: self._declare(hp, key) for key in self.space.dimensions})

    def fit(self, hp: kt.HyperParameters, model: Settings, features: Features) -> np.ndarray:
        """Each scored row's loss."""
        saving, minutes = WHOLE_EFFORT // effort_of(hp), self.trial_minutes
        if model.model == "auto" and model.auto.fine_tune is True:
            left = (self.deadline - time.monotonic()) / 60
            if left < minutes and "auto.fine_tune" in self.space.dimensions:
                raise InputError("too few minutes are left to fine-tune")
            minutes = min(max(left, minutes), model.minutes or DEFAULT_MINUTES)
        return score_trial(features.corpus_for(model), model, minutes, saving)

    def _declare(self, hp: kt.HyperParameters, key: str) -> Any:
        dimension, default = self.space.dimensions[key], self.space.defaults[key]
        if not isinstance(dimension, Range):
            if len(set(map(type, dimension))) > 1:  # Keras Tuner takes one type.
                dimension, default = [str(each).lower() for each in dimension], str(default).lower()
            return hp.Choice(key, dimension, default=default, ordered=False)
        sampling = "log" if dimension.log else "linear"
        declare, kind = (hp.Int, int) if isinstance(default, int) else (hp.Float, float)
        ends = kind(dimension.min), kind(dimension.max)
        return declare(key, *ends, sampling=sampling, default=default)
