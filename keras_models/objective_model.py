"""The training step that all the models share."""

from typing import Any

import keras
import tensorflow as tf
from keras import ops

from keras_models.tokens import Tensor

UNLABELED = -1


def mean_where(values: Tensor, mask: Tensor) -> Tensor:
    """The mean of the chosen rows, or 0 if there are none."""
    weights = ops.cast(mask, values.dtype)
    return ops.divide_no_nan(ops.sum(values * weights), ops.sum(weights))


def mean_bound(bounds: Tensor, labeled: Tensor, labeled_share: float | None) -> Tensor:
    """`r · mean(labelled bounds) + (1 - r) · mean(unlabelled bounds)`.

    `labeled_share` is r in the whole data set, which lets a batch hold any mix of the two kinds.
    Where it is None, or the batch holds one kind only, all rows count alike.
    """
    if labeled_share is None:
        return ops.mean(bounds)
    weights = ops.where(labeled, labeled_share, 1.0 - labeled_share)
    labeled_rows = ops.sum(ops.cast(labeled, bounds.dtype))
    weights /= ops.where(labeled, labeled_rows, ops.sum(ops.ones_like(bounds)) - labeled_rows)
    return ops.divide_no_nan(ops.sum(weights * bounds), ops.sum(weights))


class ObjectiveModel(keras.Model):
    """A model that brings its own loss: `compile` it with an optimiser alone.

    Each gradient is clipped to `[-clip_value, clip_value]`, and then all of them to the global
    norm `clip_norm`. Keras's optimisers allow only one of the two.
    """

    # The keys of `objective`'s result. The first is minimised, and all are logged.
    terms: tuple[str, ...] = ("loss",)

    def __init__(self, clip_value: float = 10.0, clip_norm: float = 25.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.clip_value = clip_value
        self.clip_norm = clip_norm
        self.trackers = [keras.metrics.Mean(name=term) for term in self.terms]
        # The number of rows to decode depends on the labels' values, which XLA cannot compile.
        self.supports_jit = False

    @property
    def metrics(self) -> list[keras.metrics.Metric]:
        return self.trackers

    def objective(self, inputs: Tensor, labels: Tensor, training: bool) -> dict[str, Tensor]:
        raise NotImplementedError

    def train_step(self, data: Any) -> dict[str, Tensor]:
        with tf.GradientTape() as tape:
            terms = self.objective(*_unpack(data), training=True)
        weights = self.trainable_weights
        gradients = tape.gradient(
            terms["loss"], [weight.value for weight in weights], unconnected_gradients="zero"
        )
        # Dense, so that a word's repeats are summed before they are clipped.
        self.apply_clipped([tf.convert_to_tensor(gradient) for gradient in gradients])
        return self._track(terms)

    def apply_clipped(self, gradients: list[Tensor]) -> None:
        gradients = [ops.clip(each, -self.clip_value, self.clip_value) for each in gradients]
        gradients, _ = tf.clip_by_global_norm(gradients, self.clip_norm)
        self.optimizer.apply(gradients, self.trainable_weights)

    def test_step(self, data: Any) -> dict[str, Tensor]:
        return self._track(self.objective(*_unpack(data), training=False))

    def _track(self, terms: dict[str, Tensor]) -> dict[str, Tensor]:
        for tracker in self.trackers:
            tracker.update_state(terms[tracker.name])
        return {tracker.name: tracker.result() for tracker in self.trackers}

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "clip_value": self.clip_value, "clip_norm": self.clip_norm}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> "ObjectiveModel":
        return cls(**keras.saving.deserialize_keras_object(config, custom_objects))


def _unpack(data: Any) -> tuple[Tensor, Tensor]:
    inputs, labels, sample_weight = keras.utils.unpack_x_y_sample_weight(data)
    if sample_weight is not None:
        raise ValueError("These models take no sample or class weights.")
    if labels is None:
        labels = ops.full((ops.shape(inputs)[0],), UNLABELED, "int32")
    return inputs, labels
