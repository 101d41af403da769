"""Taking optimiser steps on a network."""

import math
from collections.abc import Iterator

import keras
import tensorflow as tf

from keras_models import SSVAE
from keras_models.kl_annealing import annealed_kl_weight
from keras_models.objective_model import ObjectiveModel
from ssvae.errors import InputError
from ssvae.settings import Settings, resolved
from ssvae.training.schedule import decayed


class Stepper:
    """Runs `train_step` under the schedules of the learning rate and the KL weight.

    `Model.fit` would trace the step again for each new batch shape, seconds at a time, and cannot
    change its data part of the way through.
    """

    def __init__(self, network: ObjectiveModel, settings: Settings, batches: tf.data.Dataset):
        self.network = network
        self.settings = settings
        training = settings.training
        network.optimizer = keras.optimizers.Adam(
            resolved(training.learning_rate),
            epsilon=1e-8,
            weight_decay=training.weight_decay or None,
        )
        network.optimizer.exclude_from_weight_decay(var_names=["bias"])
        network.optimizer.build(network.trainable_weights)
        any_rows = tuple(
            tf.TensorSpec([None, *spec.shape[1:]], spec.dtype) for spec in batches.element_spec
        )
        step = tf.function(network.train_step, autograph=False)
        self._step = step.get_concrete_function(any_rows)

    def step(self, batches: Iterator[tuple[tf.Tensor, tf.Tensor]], progress: float) -> None:
        training = self.settings.training
        if training.decay:
            rate = decayed(resolved(training.learning_rate), progress)
            self.network.optimizer.learning_rate.assign(rate)
        if self.settings.ssvae.kl_annealing and isinstance(self.network, SSVAE):
            self.network.kl_weight.assign(annealed_kl_weight(progress))
        if not math.isfinite(self._step(next(batches))["loss"]):
            raise InputError("the loss is no longer finite: try a lower training.learning_rate")

    def collect_losses(self) -> dict[str, float]:
        """The objective's terms, averaged over the steps since the last call."""
        losses = {metric.name: float(metric.result()) for metric in self.network.metrics}
        self.network.reset_metrics()
        return losses

    def close(self) -> None:
        """Drop the optimiser, whose moments are twice the size of the network."""
        self.network.optimizer = None
