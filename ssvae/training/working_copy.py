"""The network that takes the steps, which may be a copy: distributed, or in mixed precision."""

from collections.abc import Iterator
from contextlib import contextmanager

import keras

from keras_models.objective_model import ObjectiveModel
from ssvae.models.network_model import NetworkModel
from ssvae.models.networks import build_network, copy_of
from ssvae.settings.tree import Settings
from ssvae.training import devices


@contextmanager
def training_scope(settings: Settings) -> Iterator[None]:
    """Layers and optimisers that are made inside get the run's devices and precision."""
    policy = keras.config.dtype_policy()
    if settings.training.mixed_precision:
        keras.config.set_dtype_policy(f"mixed_{devices.half_precision()}")
    try:
        with devices.strategy().scope():
            yield
    finally:
        keras.config.set_dtype_policy(policy)


class WorkingCopy:
    """The model's own network stays plain float32, so that it saves and serves anywhere."""

    def __init__(self, model: NetworkModel) -> None:
        self.original = self.network = model.network
        settings = model.settings
        if settings.training.mixed_precision or devices.strategy().num_replicas_in_sync > 1:
            self.network = _rebuilt(model)
            self.fetch()

    def publish(self) -> None:
        if self.network is not self.original:
            self.original.set_weights(self.network.get_weights())

    def fetch(self) -> None:
        if self.network is not self.original:
            self.network.set_weights(self.original.get_weights())


def _rebuilt(model: NetworkModel) -> ObjectiveModel:
    settings, own = model.settings, model.classifier
    with training_scope(settings):
        classifier = None if own is None else copy_of(own, settings.seed)
        sizes = len(model.words), len(model.classes)
        network = build_network(settings, *sizes, model.multi_label, classifier)
    network.labeled_share = getattr(model.network, "labeled_share", None)
    return network
