"""How much a text resembles the classes that a model has learnt."""

from typing import TYPE_CHECKING

import numpy as np
from pydantic import BaseModel
from scipy.special import logit

if TYPE_CHECKING:
    import tensorflow as tf

# This share of the held-out texts, which all have a class, falls below the cut-off.
SHARE_CUT_OFF = 0.05
CUT_OFF = 0.5
_OF_A_USUAL_TEXT = 0.95


class Scope(BaseModel):
    """`in_scope = sigmoid((strength - centre) / width)`. A strength is a best class's score."""

    centre: float
    width: float

    @classmethod
    def fit(cls, strengths: np.ndarray) -> "Scope":
        """From texts that the model has not learnt, so that `CUT_OFF` costs the same anywhere."""
        centre, usual = np.quantile(strengths, [SHARE_CUT_OFF, 0.5])
        return cls(centre=centre, width=max(usual - centre, 0.1) / logit(_OF_A_USUAL_TEXT))

    def of(self, strengths: "tf.Tensor") -> "tf.Tensor":
        import tensorflow as tf

        return tf.sigmoid((strengths - self.centre) / self.width)
