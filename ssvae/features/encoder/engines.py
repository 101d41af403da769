"""What runs an encoder outside a SavedModel: ONNX Runtime on a CPU, and Keras on a GPU."""

from collections.abc import Callable, Sequence
from functools import partial

import keras
import numpy as np
import tensorflow as tf

from ssvae.features.encoder.onnx_graph import open_encoder
from ssvae.features.encoder.text_encoder import TextEncoder
from ssvae.features.network_inputs import TEXTS, compiled
from ssvae.runtime.encoder import Encoder

# With texts of 512 tokens, a batch's attention then takes 200 MB.
GPU_TOKENS_AT_ONCE = 8192


def fastest_engine(encoder: TextEncoder, int8: bool = False) -> Encoder:
    """For the weights that `encoder` has now. It keeps the engine until those change."""
    fingerprint = encoder.fingerprint()
    engines = encoder.engines.get(fingerprint, {})
    encoder.engines = {fingerprint: engines}
    if int8 not in engines:
        if tf.config.get_visible_devices("GPU"):
            engines[int8] = keras_engine(encoder, half=int8)
        else:
            engines[int8] = open_encoder(*encoder.describe(), int8)
    return engines[int8]


def keras_engine(encoder: TextEncoder, half: bool) -> Encoder:
    """With `half`, it computes in float16, which is to a GPU what int8 is to a CPU."""

    def graph_of(each: TextEncoder) -> Callable[[tf.Tensor], tf.Tensor]:
        return compiled(partial(each.layers, tokens_at_once=GPU_TOKENS_AT_ONCE), TEXTS)

    exact = graph_of(encoder)
    rounded = graph_of(_in_float16(encoder)) if half else exact

    def encode(texts: Sequence[str]) -> np.ndarray:
        vectors = rounded(batch := tf.constant(list(texts), tf.string)).numpy()
        return vectors if np.isfinite(vectors).all() else exact(batch).numpy()  # It overflowed.

    return encode


def _in_float16(encoder: TextEncoder) -> TextEncoder:
    policy = keras.config.dtype_policy()
    keras.config.set_dtype_policy("mixed_float16")
    try:
        copy = TextEncoder(encoder.spec)
    finally:
        keras.config.set_dtype_policy(policy)
    copy.network.set_weights(encoder.network.get_weights())
    return copy
