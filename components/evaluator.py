"""Evaluator: blesses a model that beats the majority class on labels that it never saw."""

from dataclasses import dataclass

import tensorflow_model_analysis as tfma
from google.protobuf import text_format
from tfx import v1 as tfx

from ssvae_tfx.components import features, label_metrics

_EVAL_CONFIG = f"""
model_specs {{
  model_type: "tf_generic"
  signature_name: "examples"
  label_key: "{features.LABEL}"
}}
slicing_specs {{}}
slicing_specs {{ feature_keys: "{features.LABEL}" }}
metrics_specs {{
  metrics {{
    module: "{label_metrics.__name__}"
    class_name: "{label_metrics.LeadOverMajority.__name__}"
    per_slice_thresholds {{
      slicing_specs {{}}
      # The bound is inclusive, and a tie must fail.
      threshold {{ value_threshold {{ lower_bound {{ value: 1e-9 }} }} }}
    }}
  }}
}}
"""


def make_evaluator(
    examples: tfx.types.BaseChannel, model: tfx.types.BaseChannel
) -> tfx.components.Evaluator:
    config = text_format.Parse(_EVAL_CONFIG, tfma.EvalConfig())
    return tfx.components.Evaluator(examples=examples, model=model, eval_config=config)


@dataclass(frozen=True)
class Scores:
    rows: int
    model: float
    majority: float


def read_scores(evaluation: str) -> Scores:
    """What the Evaluator found over all its rows, from its `evaluation` artifact."""
    overall = next(m for m in tfma.load_metrics(evaluation) if not m.slice_key.single_slice_keys)
    values = {m.key.name: m.value.double_value.value for m in overall.metric_keys_and_values}
    return Scores(
        rows=int(values[label_metrics.ROWS]),
        model=values[label_metrics.SCORE],
        majority=values[label_metrics.MAJORITY_SCORE],
    )
