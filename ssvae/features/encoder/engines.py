"""What runs an encoder outside a SavedModel: ONNX Runtime on a CPU, and Keras on a GPU."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from ssvae.features.encoder.onnx_graph import with_graph
from ssvae.features.encoder.text_encoder import TextEncoder
from ssvae.features.network_inputs import TEXTS, compiled
from ssvae.runtime.encoder import Encoder, OnnxEncoder


def fastest_engine(encoder: TextEncoder, int8: bool = False) -> Encoder:
    """Make a new one when the weights change. `int8` allows that, where it is faster."""
    if tf.config.get_visible_devices("GPU"):
        return KerasEncoder(encoder)
    config, weights = encoder.describe()
    return OnnxEncoder(config, with_graph(config, weights, int8))


class KerasEncoder:
    def __init__(self, encoder: TextEncoder) -> None:
        self._graph = compiled(encoder.layers, TEXTS)

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        return self._graph(tf.constant(list(texts), tf.string)).numpy()
