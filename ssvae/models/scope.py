"""How much a text resembles the classes that a model has learnt."""

from typing import TYPE_CHECKING

import numpy as np
from pydantic import BaseModel
from scipy.special import expit, logit

if TYPE_CHECKING:
    import tensorflow as tf

# This share of the held-out texts, which all have a class, falls below the cut-off.
SHARE_CUT_OFF = 0.05
CUT_OFF = 0.5
_OF_A_USUAL_TEXT = 0.95
# Finer where texts of no class lie.
_LEVELS = [0.01, 0.025, SHARE_CUT_OFF, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.7, 0.9]


class Scope(BaseModel):
    """`in_scope = sigmoid((strength - centre) / width)`. A strength is a best class's score."""

    centre: float
    width: float
    # What `ssvae monitor` takes as usual: shares of ordinary texts, the `in_scope` that each falls
    # below, and how many texts showed that. Format 2 has only the two that set its scale.
    levels: list[float] = [SHARE_CUT_OFF, 0.5]
    quantiles: list[float] = [CUT_OFF, _OF_A_USUAL_TEXT]
    rows: int | None = None

    @classmethod
    def fit(cls, strengths: np.ndarray) -> "Scope":
        """From texts that the model has not learnt, so that `CUT_OFF` costs the same anywhere."""
        centre, usual = np.quantile(strengths, [SHARE_CUT_OFF, 0.5])
        width = max(usual - centre, 0.1) / logit(_OF_A_USUAL_TEXT)
        quantiles = expit((np.quantile(strengths, _LEVELS) - centre) / width).tolist()
        return cls(
            centre=centre, width=width, levels=_LEVELS, quantiles=quantiles, rows=len(strengths)
        )

    def of(self, strengths: "tf.Tensor") -> "tf.Tensor":
        import tensorflow as tf

        return tf.sigmoid((strengths - self.centre) / self.width)
