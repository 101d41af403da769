"""Taking optimiser steps on a network."""

import math
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_models import SSVAE
from keras_models.kl_annealing import annealed_kl_weight
from keras_models.objective_model import ObjectiveModel
from ssvae.base.errors import DivergedError
from ssvae.settings.tree import Settings, resolved
from ssvae.training import devices
from ssvae.training.fused_adam import FusedAdam
from ssvae.training.schedule import decayed

Batch = tuple[tf.Tensor, tf.Tensor]


class Stepper:
    """Runs `train_step` under the schedules of the learning rate and the KL weight.

    `Model.fit` would trace the step again for each new batch shape, seconds at a time, and cannot
    change its data part of the way through.
    """

    def __init__(self, network: ObjectiveModel, settings: Settings, batches: tf.data.Dataset):
        self.network = network
        self.settings = settings
        self.strategy = devices.strategy()
        training = settings.training
        with self.strategy.scope():
            optimizer = FusedAdam(
                resolved(training.learning_rate),
                epsilon=1e-8,
                weight_decay=training.weight_decay or None,
            )
            optimizer.exclude_from_weight_decay(var_names=["bias"])
            if training.mixed_precision:
                optimizer = keras.optimizers.LossScaleOptimizer(optimizer)
            optimizer.build(network.trainable_weights)
        network.optimizer = optimizer
        any_rows = tuple(
            tf.TensorSpec([None, *spec.shape[1:]], spec.dtype) for spec in batches.element_spec
        )
        self._step = tf.function(self._on_replicas, autograph=False).get_concrete_function(any_rows)

    def _on_replicas(self, batch: Batch) -> dict[str, tf.Tensor]:
        """Every worker draws the same batch, and each replica takes its share of the rows."""
        count = self.strategy.num_replicas_in_sync
        if count == 1:
            return self.network.train_step(batch)

        @tf.autograph.experimental.do_not_convert
        def on_share() -> dict[str, tf.Tensor]:
            replica = tf.distribute.get_replica_context().replica_id_in_sync_group
            return self.network.train_step(tuple(part[replica::count] for part in batch))

        return self.strategy.experimental_local_results(self.strategy.run(on_share))[0]

    def step(self, batches: Iterator[Batch], progress: float) -> None:
        training = self.settings.training
        if training.decay:
            rate = decayed(resolved(training.learning_rate), progress)
            self.network.optimizer.learning_rate.assign(rate)
        if self.settings.ssvae.kl_annealing and isinstance(self.network, SSVAE):
            self.network.kl_weight.assign(annealed_kl_weight(progress))
        terms = self._step(next(batches))
        if not math.isfinite(terms["loss"]):
            causes = [f"{name} is {float(value):g}" for name, value in terms.items()]
            raise DivergedError(
                f"training diverged at step {int(self._adam.iterations)} ({', '.join(causes)}): "
                f"try a training.learning_rate below {training.learning_rate:g}"
                + ", or no training.mixed_precision"
                * training.mixed_precision
            )

    def collect_losses(self) -> dict[str, float]:
        """The objective's terms, averaged over the steps since the last call."""
        losses = {metric.name: float(metric.result()) for metric in self.network.metrics}
        self.network.reset_metrics()
        return losses

    def state(self) -> list[np.ndarray]:
        """The weights, the random numbers' states and the optimiser's moments."""
        return [np.array(variable.numpy()) for variable in self._variables]

    def restore(self, state: list[np.ndarray]) -> None:
        for variable, value in zip(self._variables, state, strict=True):
            variable.assign(value)

    def close(self) -> None:
        """Drop the optimiser, whose moments are twice the size of the network."""
        self.network.optimizer = None

    @property
    def _adam(self) -> Any:
        return getattr(self.network.optimizer, "inner_optimizer", self.network.optimizer)

    @property
    def _variables(self) -> list[keras.Variable]:
        return [*self.network.variables, *self.network.optimizer.variables]
