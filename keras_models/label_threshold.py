"""The poster's learnt threshold, which turns scores into a set of labels."""

from typing import Any

import keras
from keras import ops

from keras_models.objective_model import mean_where
from keras_models.tokens import Tensor


def best_thresholds(scores: Tensor, targets: Tensor) -> Tensor:
    """For each document, the cut between two neighbouring scores that gives its best F1.

    Both arguments are `(batch, class_count)`, with scores between 0 and 1. A document with no
    labels is cut above its top score.
    """
    order = ops.argsort(-scores, axis=1)
    hits = ops.cumsum(ops.take_along_axis(targets, order, axis=1), axis=1)
    chosen = ops.arange(1, scores.shape[1] + 1, dtype=scores.dtype)
    f1 = 2 * hits / (chosen + hits[:, -1:])
    f1_of_none = ops.cast(ops.equal(hits[:, -1:], 0), scores.dtype)
    count = ops.argmax(ops.concatenate([f1_of_none, f1], axis=1), axis=1)[:, None]
    ranked = ops.take_along_axis(scores, order, axis=1)
    edges = ops.concatenate([ops.ones_like(f1_of_none), ranked, ops.zeros_like(f1_of_none)], 1)
    return ops.take_along_axis((edges[:, :-1] + edges[:, 1:]) / 2, count, axis=1)[:, 0]


@keras.saving.register_keras_serializable("ssvae")
class LabelThreshold(keras.layers.Layer):
    """`t = W h + b`, fitted to each document's best cut by ridge regression.

    Takes `latent` of shape `(batch, latent_dim)`, and returns thresholds of shape `(batch,)`.
    """

    def __init__(self, l2: float = 0.001, **kwargs: Any) -> None:
        super().__init__(**{"dtype": "float32", **kwargs})
        self.l2 = l2

    def build(self, latent_shape: tuple[int | None, ...]) -> None:
        self.kernel = self.add_weight((latent_shape[-1],), "zeros", name="kernel")
        self.bias = self.add_weight((), keras.initializers.Constant(0.5), name="bias")

    def call(self, latent: Tensor) -> Tensor:
        return ops.sum(latent * self.kernel, axis=1) + self.bias

    def regression_loss(
        self, latent: Tensor, scores: Tensor, targets: Tensor, labeled: Tensor
    ) -> Tensor:
        """The poster's J(θ). It trains this layer alone."""
        best = ops.stop_gradient(best_thresholds(scores, targets))
        errors = ops.square(self.call(ops.stop_gradient(latent)) - best)
        return mean_where(errors, labeled) + self.l2 / 2 * ops.sum(ops.square(self.kernel))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "l2": self.l2}
