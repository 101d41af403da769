"""The SavedModel's signatures.

Every input and output has a batch dimension, which TF Serving's batching and REST API need.
"""

from collections.abc import Callable
from functools import reduce, wraps
from typing import Any

import tensorflow as tf

from ssvae.features.cleaning.graph import cleaning_graph
from ssvae.features.network_inputs import compiled, map_in_graph
from ssvae.models.abilities import Ability
from ssvae.models.model import Model
from ssvae.runtime.columns import input_name

GENERATED_WORDS = 40

Outputs = dict[str, tf.Tensor]


def signatures_of(model: Model) -> dict[str, Any]:
    """Each is a `tf.function`."""
    clean = cleaning_graph(model.cleaner)
    names = list(dict.fromkeys(map(input_name, model.record.text_columns)))
    names = names if len(names) > 1 else []

    def answer(text: tf.Tensor) -> Outputs:
        return _classify(model, clean(text)) if model.can(Ability.CLASSIFY) else embed(text)

    def from_columns(*columns: tf.Tensor) -> Outputs:
        return from_text(reduce(_joined, columns))

    def from_examples(examples: tf.Tensor) -> Outputs:
        keys = names if "text" in names else [*names, "text"]
        feature = tf.io.FixedLenFeature([], tf.string, default_value="")
        parsed = tf.io.parse_example(examples, dict.fromkeys(keys, feature))
        return from_columns(*(parsed[key] for key in keys))

    def embed(text: tf.Tensor) -> Outputs:
        return {"embedding": map_in_graph(model.encode, clean(text))}

    def generate(label: tf.Tensor, seed: tf.Tensor, temperature: tf.Tensor) -> Outputs:
        return {"text": model.write(_indices(model, label), seed, temperature, GENERATED_WORDS)}

    from_text = _signature(answer, _column("text"))  # The others call it, so it is traced once.
    signatures = {
        "serving_default": from_text,
        "examples": _signature(from_examples, _column("examples")),
    }
    if names:
        signatures["columns"] = _signature(from_columns, *map(_column, names))
    if model.can(Ability.EMBED):
        signatures["embed"] = _signature(embed, _column("text"))
    if model.can(Ability.GENERATE):
        inputs = _column("label"), _column("seed", tf.int64), _column("temperature", tf.float32)
        signatures["generate"] = _signature(generate, *inputs)
    return signatures


def _signature(function: Callable[..., Outputs], *inputs: tf.TensorSpec) -> Callable[..., Any]:
    """TF Serving does not check shapes, and nested texts would shift the answers of their batch.

    A test of `tf.rank` would be folded away, since the declared rank is known when tracing.
    """

    @wraps(function)
    def checked(*columns: tf.Tensor) -> Outputs:
        return function(*(tf.ensure_shape(column, [None]) for column in columns))

    return compiled(checked, *inputs)


def _column(name: str, dtype: tf.DType = tf.string) -> tf.TensorSpec:
    return tf.TensorSpec([None], dtype, name)


def _joined(first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
    return tf.where((first == "") | (second == ""), first + second, first + "\n" + second)


def _classify(model: Model, texts: tf.Tensor) -> Outputs:
    outputs = map_in_graph(model.classify, texts)
    classes = tf.constant(model.classes)
    best, answered = outputs.pop("best"), outputs["answered"]
    if model.multi_label:
        outputs["selected"] &= answered[:, tf.newaxis]
    return {
        **outputs,
        # A tensor has no null, and no class has an empty name.
        "label": tf.where(answered, tf.gather(classes, best), ""),
        "classes": tf.tile(classes[tf.newaxis], [tf.shape(texts)[0], 1]),
    }


def _indices(model: Model, labels: tf.Tensor) -> tf.Tensor:
    matches = tf.equal(labels[:, None], model.classes)
    unknown = tf.boolean_mask(labels, ~tf.reduce_any(matches, axis=1))
    check = tf.debugging.Assert(tf.size(unknown) == 0, ["the model has no class", unknown])
    with tf.control_dependencies([check]):
        return tf.argmax(tf.cast(matches, tf.int32), axis=1, output_type=tf.int32)
