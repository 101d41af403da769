"""How a committee turns its members' logits into an answer."""

from collections.abc import Mapping

import tensorflow as tf
from pydantic import BaseModel

from ssvae.models.model import Outputs


def select_labels(probabilities: tf.Tensor, threshold: float, at_least_one: bool) -> tf.Tensor:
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
    threshold: float = 0.5  # this and the next are for multi-label data
    at_least_one: bool = False

    def decide(self, logits: Mapping[str, tf.Tensor], multi_label: bool) -> Outputs:
        total = tf.add_n([vote * logits[name] for name, vote in self.votes.items()]) + self.offset
        if not multi_label:
            return {"probabilities": tf.nn.softmax(total)}
        probabilities = tf.sigmoid(total)
        selected = select_labels(probabilities, self.threshold, self.at_least_one)
        return {"probabilities": probabilities, "selected": selected}
