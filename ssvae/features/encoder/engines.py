"""What runs an encoder outside a SavedModel: ONNX Runtime on a CPU, and Keras on a GPU."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from ssvae.features.encoder.onnx_graph import open_encoder
from ssvae.features.encoder.text_encoder import TextEncoder
from ssvae.features.network_inputs import TEXTS, compiled
from ssvae.runtime.encoder import Encoder


def fastest_engine(encoder: TextEncoder, int8: bool = False) -> Encoder:
    """For the weights that `encoder` has now. It keeps the engine until those change."""
    fingerprint = encoder.fingerprint()
    engines = encoder.engines.get(fingerprint, {})
    encoder.engines = {fingerprint: engines}
    if int8 not in engines:
        has_gpu = tf.config.get_visible_devices("GPU")
        engines[int8] = (
            KerasEncoder(encoder) if has_gpu else open_encoder(*encoder.describe(), int8)
        )
    return engines[int8]


class KerasEncoder:
    def __init__(self, encoder: TextEncoder) -> None:
        self._graph = compiled(encoder.layers, TEXTS)

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        return self._graph(tf.constant(list(texts), tf.string)).numpy()
