"""Requests that a server replays before it takes traffic, so that no user waits for set-up."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow_serving.apis import prediction_log_pb2

from ssvae.models.model import Model
from ssvae.runtime.columns import input_name

EXTRA_ASSETS = "assets.extra"
WARM_UP_FILE = Path(EXTRA_ASSETS, "tf_serving_warmup_requests")
_TEXT = "A text to warm up with."


def write_warm_up(model: Model, signatures: Iterable[str], saved_model: Path) -> None:
    """One request for each signature, since the server prepares each on its first use."""
    example = tf.train.Example()
    example.features.feature["text"].bytes_list.value.append(_TEXT.encode())
    text = {"text": tf.make_tensor_proto([_TEXT])}
    inputs = {
        "serving_default": text,
        "embed": text,
        "columns": {input_name(name): text["text"] for name in model.record.text_columns},
        "examples": {"examples": tf.make_tensor_proto([example.SerializeToString()])},
        "generate": {
            "label": tf.make_tensor_proto(model.classes[:1], tf.string),
            "seed": tf.make_tensor_proto([0], tf.int64),
            "temperature": tf.make_tensor_proto([1.0]),
        },
    }
    path = saved_model / WARM_UP_FILE
    path.parent.mkdir(exist_ok=True)
    with tf.io.TFRecordWriter(str(path)) as writer:
        for name in signatures:
            log = prediction_log_pb2.PredictionLog()
            request = log.predict_log.request
            request.model_spec.signature_name = name
            for key, tensor in inputs[name].items():
                request.inputs[key].CopyFrom(tensor)
            writer.write(log.SerializeToString())


def read_warm_up(saved_model: Path) -> Iterator[tuple[str, dict[str, np.ndarray]]]:
    """Each request's signature and inputs."""
    path = saved_model / WARM_UP_FILE
    if not path.exists():
        return
    for record in tf.compat.v1.io.tf_record_iterator(str(path)):
        request = prediction_log_pb2.PredictionLog.FromString(record).predict_log.request
        inputs = {key: tf.make_ndarray(tensor) for key, tensor in request.inputs.items()}
        yield request.model_spec.signature_name, inputs
