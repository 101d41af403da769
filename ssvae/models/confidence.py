"""How sure to be of the likeliest of several classes."""

import numpy as np
import tensorflow as tf
from pydantic import BaseModel
from scipy.optimize import minimize
from scipy.special import expit, logsumexp

# Within these bounds the likeliest class stays the likeliest.
_SLOPES, _LIFTS = (0.3, 1.0), (0.0, 2.0)
# How far each moves from where it changes nothing, unless the rows insist.
_SPREADS = np.array([0.4, 0.5])


class Confidence(BaseModel):
    """Its log-odds become `slope · log-odds + lift`, and the other classes share what is left.

    One temperature is not enough for many classes: it makes sure answers too sure, and doubtful
    ones too doubtful.
    """

    slope: float = 1.0
    lift: float = 0.0

    @classmethod
    def fit(cls, logits: np.ndarray, expected: np.ndarray, unseen_share: float) -> "Confidence":
        """Platt's scaling, on held-out rows. `unseen_share` of new texts are of no known class."""
        best = logits.argmax(axis=1)[:, None] == np.arange(logits.shape[1])
        margins = logits[best] - logsumexp(np.where(best, -np.inf, logits), axis=1)
        doubt = 1 / (len(logits) + 2)
        rights = (1 - unseen_share) * np.where(expected[best], 1 - doubt, doubt)

        def loss_and_gradient(values: np.ndarray) -> tuple[float, np.ndarray]:
            odds, distance = values[0] * margins + values[1], (values - [1, 0]) / _SPREADS
            loss = np.sum(np.logaddexp(0, odds) - rights * odds) + distance @ distance / 2
            errors = expit(odds) - rights
            return loss, np.array([errors @ margins, errors.sum()]) + distance / _SPREADS

        slope, lift = minimize(loss_and_gradient, [1, 0], jac=True, bounds=[_SLOPES, _LIFTS]).x
        return cls(slope=slope, lift=lift)

    def adjusted(self, logits: tf.Tensor) -> tf.Tensor:
        best = tf.one_hot(tf.argmax(logits, axis=1), logits.shape[1], True, False)
        others = tf.reduce_logsumexp(tf.where(best, logits.dtype.min, logits), 1, keepdims=True)
        return tf.where(best, others + self.slope * (logits - others) + self.lift, logits)
