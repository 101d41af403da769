"""Whether an export in int8 answers as its model does."""

from typing import NamedTuple

import numpy as np

from ssvae.models.model import Model
from ssvae.runtime import Classifier

MAX_CHANGED = 0.01
MAX_TEXTS = 2000


class Trial(NamedTuple):
    """An answer changes when the noise is larger than its lead.

    Where leads near zero are evenly spread, the share of answers that change equals the mean
    `drift` of their probability, which is known far better from a few hundred texts.
    """

    texts: int
    is_real: bool
    changed: float
    drift: float

    @classmethod
    def of(cls, model: Model, exported: Classifier, texts: list[str], is_real: bool) -> "Trial":
        count = min(len(texts), MAX_TEXTS)
        texts = [texts[index * len(texts) // count] for index in range(count)]
        expected, found = model.predict(texts), exported.scores(texts)
        moves = np.abs(found["probabilities"] - expected.probabilities)
        # Any class can change a set of labels.
        drift = moves.sum(axis=1) if model.multi_label else moves[expected.guesses]
        changed = (found["chosen"] != expected.chosen).any(axis=1)
        return cls(count, is_real, float(changed.mean()), float(drift.mean()))

    @property
    def passed(self) -> bool:
        """Made-up texts are often near a tie, so their changed answers are not counted."""
        return self.drift <= MAX_CHANGED and not (self.is_real and self.changed > MAX_CHANGED)
