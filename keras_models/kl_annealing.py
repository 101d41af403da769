"""The weight of the KL term over a run."""

import math
from typing import Any

import keras


def annealed_kl_weight(progress: float) -> float:
    """The paper's `sigmoid((epoch - 75) / 12)` over 100 epochs, for `progress` from 0 to 1."""
    return 1.0 / (1.0 + math.exp(-(progress - 0.75) / 0.12))


class KLAnnealing(keras.callbacks.Callback):
    """Raises an `SSVAE`'s `kl_weight` over the epochs of `fit`."""

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self.model.kl_weight.assign(annealed_kl_weight((epoch + 1) / self.params["epochs"]))
