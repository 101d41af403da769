"""Evaluator: runs the SavedModel on the `HeldOutRows`, and blesses it or not.

Every model must beat the majority class, and its SavedModel must answer as well as training found.
A later one must also not lose significantly to the one in service, overall or on a slice.
"""

from typing import Any

import tensorflow_model_analysis as tfma
from apache_beam.utils.shared import Shared
from google.protobuf import json_format
from tfx import v1 as tfx
from tfx.components.evaluator import executor
from tfx.dsl.components.base.executor_spec import BeamExecutorSpec

from ssvae.evaluation.estimate import estimate_of
from ssvae.models.record import Record
from ssvae.storage.manifest import Contents
from ssvae_tfx.components import features, label_metrics
from ssvae_tfx.components.held_out_rows import OUT_OF_FOLD
from ssvae_tfx.components.label_metrics import Scores
from ssvae_tfx.components.layout import MODEL_FOLDER
from ssvae_tfx.components.locations import mounted

# Slices are many, so one of them would often fail the overall test by chance.
OVERALL_SIGNIFICANCE = 0.05
SLICE_SIGNIFICANCE = 0.001

_MODEL = {"model_type": "tf_generic", "signature_name": "examples", "label_key": features.LABEL}
_SLICES = [{"feature_keys": [name]} for name in (features.LABEL, features.LENGTH, features.COHORT)]


def _eval_config(must_lead: bool = True) -> tfma.EvalConfig:
    def at_least(bound: float, slices: list[Any]) -> dict[str, Any]:
        threshold = {"value_threshold": {"lower_bound": bound}}
        return {"thresholds": [{"slicing_specs": slices, "threshold": threshold}]}

    thresholds = {
        # The bound is inclusive, and a tie must fail.
        "lead_over_majority": at_least(1e-9 if must_lead else -1, [{}]),
        "saved_p_value": at_least(SLICE_SIGNIFICANCE, [{}]),
        "loss_p_value": at_least(OVERALL_SIGNIFICANCE, [{}]),
        "large_loss_p_value": at_least(SLICE_SIGNIFICANCE, _SLICES),
    }
    metric = {"module": label_metrics.__name__, "class_name": label_metrics.LabelScores.__name__}
    whole = {
        "model_specs": [_MODEL],
        "slicing_specs": [{}, *_SLICES],
        "metrics_specs": [{"metrics": [metric], "per_slice_thresholds": thresholds}],
    }
    return json_format.ParseDict(whole, tfma.EvalConfig())


class Executor(executor.Executor):
    def Do(
        self,
        input_dict: dict[str, list[tfx.dsl.Artifact]],
        output_dict: dict[str, list[tfx.dsl.Artifact]],
        exec_properties: dict[str, Any],
    ) -> None:
        (rows,), (model,) = input_dict["examples"], input_dict["model"]
        record = Contents.read(mounted(model.uri) / MODEL_FOLDER).record
        is_excused = rows.get_int_custom_property(OUT_OF_FOLD) and leads_on_ordinary_texts(record)
        config = json_format.MessageToJson(_eval_config(must_lead=not is_excused))
        super().Do(input_dict, output_dict, exec_properties | {"eval_config": config})
        # Beam keeps the last shared object alive, which would be the whole SavedModel.
        Shared().acquire(set)


class Evaluator(tfx.components.Evaluator):
    EXECUTOR_SPEC = BeamExecutorSpec(Executor)

    def __init__(self, rows: tfx.types.BaseChannel, model: tfx.types.BaseChannel) -> None:
        super().__init__(rows, model, eval_config=_eval_config())


def leads_on_ordinary_texts(record: Record) -> bool:
    """Where the labels are no random sample, their majority is not the one to beat."""
    found = estimate_of(record)
    accuracy = found.accuracy
    return bool(found.is_reweighted and accuracy and accuracy.low > (found.commonest or 1))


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
