"""Evaluator: blesses a model on labels that it never saw.

Every model must beat the majority class. A later one must also not lose significantly to the one in
service, overall, on a class or on a band of lengths.
"""

import json
from typing import Any

import tensorflow as tf
import tensorflow_model_analysis as tfma
from apache_beam.utils.shared import Shared
from google.protobuf import json_format
from tfx import v1 as tfx
from tfx.components.evaluator import executor
from tfx.dsl.components.base.executor_spec import BeamExecutorSpec
from tfx.types import artifact_utils

from ssvae.data.examples import text_hash
from ssvae_tfx.components import features, label_metrics
from ssvae_tfx.components.ingestion import read_originals
from ssvae_tfx.components.label_metrics import CANDIDATE, SERVED, Scores
from ssvae_tfx.components.served_model import contents_of
from ssvae_tfx.components.splits import EVAL

# Slices are many, so one of them would often fail the overall test by chance.
OVERALL_SIGNIFICANCE = 0.05
SLICE_SIGNIFICANCE = 0.001

_MODEL = {"model_type": "tf_generic", "signature_name": "examples", "label_key": features.LABEL}
_SLICES = [{"feature_keys": [name]} for name in (features.LABEL, features.LENGTH)]


def _eval_config(learnt: list[int] | None) -> tfma.EvalConfig:
    """`learnt` are the rows to leave out of a comparison; None for no comparison."""

    def at_least(bound: float, slices: list[Any]) -> dict[str, Any]:
        return {"slicing_specs": slices, "threshold": {"value_threshold": {"lower_bound": bound}}}

    models: list[dict[str, Any]] = [_MODEL]
    # The bound is inclusive, and a tie must fail.
    thresholds = {"lead_over_majority": {"thresholds": [at_least(1e-9, [{}])]}}
    if learnt is not None:
        models = [_MODEL | {"name": CANDIDATE}, {**_MODEL, "name": SERVED, "is_baseline": True}]
        bounds = [at_least(OVERALL_SIGNIFICANCE, [{}]), at_least(SLICE_SIGNIFICANCE, _SLICES)]
        thresholds["loss_p_value"] = {"thresholds": bounds}
    metric = {
        "module": label_metrics.__name__,
        "class_name": label_metrics.LabelScores.__name__,
        "config": json.dumps({"learnt": learnt or []}),
    }
    whole = {
        "model_specs": models,
        "slicing_specs": [{}, *_SLICES],
        "metrics_specs": [{"metrics": [metric], "per_slice_thresholds": thresholds}],
    }
    return json_format.ParseDict(whole, tfma.EvalConfig())


class Executor(executor.Executor):
    """A compiled graph cannot know whether there will be a model to compare with, so this looks."""

    def Do(
        self,
        input_dict: dict[str, list[tfx.dsl.Artifact]],
        output_dict: dict[str, list[tfx.dsl.Artifact]],
        exec_properties: dict[str, Any],
    ) -> None:
        learnt = _learnt_by_baseline(input_dict)
        if learnt is None:
            input_dict = {
                name: each for name, each in input_dict.items() if name != "baseline_model"
            }
        config = json_format.MessageToJson(_eval_config(learnt))
        super().Do(input_dict, output_dict, exec_properties | {"eval_config": config})
        # Beam keeps the last shared object alive, which would be the whole SavedModel.
        Shared().acquire(set)


class Evaluator(tfx.components.Evaluator):
    EXECUTOR_SPEC = BeamExecutorSpec(Executor)

    def __init__(
        self,
        examples: tfx.types.BaseChannel,
        model: tfx.types.BaseChannel,
        served_model: tfx.types.BaseChannel | None,
    ) -> None:
        super().__init__(examples, model, served_model, eval_config=_eval_config(None))


def _learnt_by_baseline(input_dict: dict[str, list[tfx.dsl.Artifact]]) -> list[int] | None:
    """The evaluation texts that it trained on, in any dress. None if none is left to compare."""
    served = next(map(contents_of, input_dict.get("baseline_model", [])), None)
    if served is None or not served.manifest.classes:
        return None
    files = tf.io.gfile.glob(f"{artifact_utils.get_split_uri(input_dict['examples'], EVAL)}/*")
    texts = set()
    for record in tf.data.TFRecordDataset(files, "GZIP").as_numpy_iterator():
        (text,) = (
            tf.train.Example.FromString(record).features.feature[features.TEXT].bytes_list.value
        )
        texts.add(text_hash(text.decode()))
    originals = read_originals(artifact_utils.get_single_uri(input_dict["examples"]))
    known = {originals.get(text, text) for text in served.record.learnt}
    learnt = {text for text in texts if originals.get(text, text) in known}
    return None if learnt == texts else sorted(learnt)


def read_scores(evaluation: str) -> dict[tuple[str, ...], Scores]:
    """By slice: `()` for all the rows, or a feature and its value."""
    scores = {}
    for metrics in tfma.load_metrics(evaluation):
        keys = metrics.slice_key.single_slice_keys
        name = tuple(part for key in keys for part in (key.column, key.bytes_value.decode()))
        values = {
            each.key.name: each.value.double_value.value for each in metrics.metric_keys_and_values
        }
        scores[name] = Scores(*(values[field] for field in Scores._fields))
    return scores
