"""The one `HyperModel`, for every kind of model."""

from typing import Any

import keras_tuner as kt

from ssvae.settings.tree import Range, Settings
from ssvae.training.corpus import Corpus
from ssvae.tuning.scoring import score_trial
from ssvae.tuning.space import Space

# Hyperband's "epochs" are ninths of a whole trial.
WHOLE_EFFORT = 9


def effort_of(hp: kt.HyperParameters) -> int:
    return hp.values.get("tuner/epochs", WHOLE_EFFORT)


class TextHyperModel(kt.HyperModel):
    """`build` gives settings and not a network, since each fold has one built from them."""

    def __init__(self, space: Space, trial_minutes: float) -> None:
        super().__init__()
        self.space = space
        self.trial_minutes = trial_minutes

    def build(self, hp: kt.HyperParameters) -> Settings:
        return self.space.settings({key: self._declare(hp, key) for key in self.space.dimensions})

    def fit(self, hp: kt.HyperParameters, model: Settings, corpus: Corpus) -> float:
        return score_trial(corpus, model, self.trial_minutes, WHOLE_EFFORT // effort_of(hp))

    def _declare(self, hp: kt.HyperParameters, key: str) -> Any:
        dimension, default = self.space.dimensions[key], self.space.defaults[key]
        if not isinstance(dimension, Range):
            return hp.Choice(key, dimension, default=default, ordered=False)
        sampling = "log" if dimension.log else "linear"
        declare, kind = (hp.Int, int) if isinstance(default, int) else (hp.Float, float)
        ends = kind(dimension.min), kind(dimension.max)
        return declare(key, *ends, sampling=sampling, default=default)
