"""Exports a SavedModel that takes raw text, for TF Serving and the pipeline's Evaluator."""

from pathlib import Path

import tensorflow as tf

from ssvae.files import scratch_folder
from ssvae.network_inputs import compiled
from ssvae.trained_model import TrainedModel


def write_saved_model(model: TrainedModel, directory: str | Path) -> None:
    """Writes the signatures `serving_default` (strings) and `examples` (serialised tf.Examples)."""

    def from_text(text: tf.Tensor) -> dict[str, tf.Tensor]:
        return _outputs(model, text)

    def from_examples(examples: tf.Tensor) -> dict[str, tf.Tensor]:
        features = {"text": tf.io.FixedLenFeature([], tf.string, default_value="")}
        return _outputs(model, tf.io.parse_example(examples, features)["text"])

    # Tracking the variables alone keeps the training graph out of the SavedModel.
    module = tf.Module()
    module.lookup_tables = model.lookup_tables
    module.network_variables = [variable.value for variable in model.weights.variables]
    signatures = {
        "serving_default": compiled(from_text, tf.TensorSpec([None], tf.string, "text")),
        "examples": compiled(from_examples, tf.TensorSpec([None], tf.string, "examples")),
    }
    tf.saved_model.save(module, str(directory), signatures=signatures)


def export_version(model: TrainedModel, base_directory: str | Path) -> Path:
    """Adds the next numbered version. It appears whole, since a server may be watching."""
    base = Path(base_directory)
    with scratch_folder(base) as scratch:
        write_saved_model(model, scratch / "draft")
        versions = [int(path.name) for path in base.iterdir() if path.name.isdecimal()]
        return (scratch / "draft").rename(base / str(max(versions, default=0) + 1))


def _outputs(model: TrainedModel, texts: tf.Tensor) -> dict[str, tf.Tensor]:
    if not model.classes:
        return {"embedding": model.encode(texts)}
    outputs = model.classify(texts)
    classes = tf.constant(model.classes)
    return {
        **outputs,
        "label": tf.gather(classes, tf.argmax(outputs["probabilities"], axis=-1)),
        # TF Serving's REST API needs every output to have a batch dimension.
        "classes": tf.tile(classes[tf.newaxis], [tf.shape(texts)[0], 1]),
    }
