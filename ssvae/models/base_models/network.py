"""An SSVAE or an NVDM. Whatever its weight, it embeds texts and may write them."""

from typing import Any

import numpy as np
import tensorflow as tf

from ssvae.features.network_inputs import within
from ssvae.models.base_models.base_model import BaseClassifier, Batch
from ssvae.models.model import Basis
from ssvae.models.network_arrays import describe_network
from ssvae.models.network_kinds import build_network_model
from ssvae.models.network_model import NetworkModel
from ssvae.settings.tree import resolved

# However sure the network is, the others can outweigh it.
MIN_PROBABILITY = 1e-5


def logits_of(probabilities: tf.Tensor, multi_label: bool) -> tf.Tensor:
    logits = tf.math.log(probabilities + MIN_PROBABILITY)
    return logits - tf.math.log(1.0 - probabilities + MIN_PROBABILITY) if multi_label else logits


class NetworkBase(BaseClassifier):
    """It knows only the commonest of the ensemble's words."""

    kind = "network"
    batch_size = NetworkModel.batch_size
    neural: NetworkModel

    def __init__(self, basis: Basis) -> None:
        settings = resolved(basis.settings.of_network(basis.multi_label))
        words = basis.words[: settings.text.vocabulary_size]
        self.neural = build_network_model(basis._replace(settings=settings, words=words))
        self.weights = self.neural.network

    def logits(self, batch: Batch) -> tf.Tensor:
        model = self.neural
        probabilities = model.network(model.inputs(within(batch.token_ids, len(model.words))))
        return logits_of(probabilities, model.multi_label)

    def describe(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        config, arrays = describe_network(self.neural)
        return config | {"least_probability": MIN_PROBABILITY}, arrays

    @property
    def lookup_tables(self) -> list[tf.Module]:
        return self.neural.lookup_tables
