"""How a committee turns its members' logits into an answer."""

from collections.abc import Mapping

import numpy as np
import tensorflow as tf
from pydantic import BaseModel

from ssvae.models.confidence import Confidence
from ssvae.models.model import Outputs
from ssvae.models.predictions import Predictions
from ssvae.models.scope import Scope


def select_labels(
    probabilities: tf.Tensor, threshold: float | np.ndarray, at_least_one: bool
) -> tf.Tensor:
    """The labels that reach `threshold`, and the likeliest one if `at_least_one`."""
    likeliest = (
        tf.range(probabilities.shape[1], dtype=tf.int64)
        == tf.argmax(probabilities, axis=1)[:, None]
    )
    return (probabilities >= threshold) | (likeliest & at_least_one)


class Ballot(BaseModel):
    """`logits = Σ votes[member] · member's logits + offset`. A member not named has no vote."""

    votes: dict[str, float] = {}
    offset: list[float]  # for each class
    confidence: Confidence | None = None  # for single labels
    leanings: list[float] | None = None  # the logs of the user's class weights, which come last
    threshold: float = 0.5  # this and the next are for multi-label data
    at_least_one: bool = False
    scope: Scope | None = None
    scope_votes: dict[str, float] = {}  # of the voters whose logits mean something on their own

    def decide(self, logits: Mapping[str, tf.Tensor], multi_label: bool) -> Outputs:
        scores = tf.add_n([vote * logits[name] for name, vote in self.votes.items()])
        scores = self.calibrated(scores + self.offset)
        outputs = self._choose(scores + self.leanings if self.leanings else scores, multi_label)
        if self.scope is not None:
            own = tf.add_n([vote * logits[name] for name, vote in self.scope_votes.items()])
            outputs["in_scope"] = self.scope.of(tf.reduce_max(own, axis=1))
        return outputs

    def calibrated(self, logits: tf.Tensor | np.ndarray) -> tf.Tensor:
        logits = tf.convert_to_tensor(logits)
        return logits if self.confidence is None else self.confidence.adjusted(logits)

    def predictions(self, logits: np.ndarray, multi_label: bool) -> Predictions:
        """From logits to which nothing is left to do."""
        outputs = {name: each.numpy() for name, each in self._choose(logits, multi_label).items()}
        return Predictions(outputs["probabilities"], outputs.get("selected"))

    def _choose(self, logits: tf.Tensor, multi_label: bool) -> Outputs:
        if not multi_label:
            return {"probabilities": tf.nn.softmax(logits)}
        probabilities = tf.sigmoid(logits)
        selected = select_labels(probabilities, self.threshold, self.at_least_one)
        return {"probabilities": probabilities, "selected": selected}
