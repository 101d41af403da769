"""A TFMA metric that scores named labels against the majority class."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import apache_beam as beam
import numpy as np
import tensorflow_model_analysis as tfma

ROWS = "rows"
SCORE = "micro_f1"  # with one label a row, this is the accuracy
MAJORITY_SCORE = "majority_micro_f1"  # of always answering with the commonest label
LEAD = "lead_over_majority"


class LeadOverMajority(tfma.metrics.Metric):
    """Compares labels by name, so that one which the model never learnt counts as a miss."""

    def __init__(self, name: str = LEAD) -> None:
        super().__init__(tfma.metrics.merge_per_key_computations(_computations), name=name)


def _computations(name: str, model_name: str = "") -> list[tfma.metrics.MetricComputation]:
    keys = [
        tfma.metrics.MetricKey(name=key, model_name=model_name)
        for key in (ROWS, SCORE, MAJORITY_SCORE, name)
    ]
    combiner = _Combiner(keys, model_name)
    return [tfma.metrics.MetricComputation(keys=keys, preprocessors=None, combiner=combiner)]


@dataclass
class _Tally:
    rows: int = 0
    predicted: int = 0
    correct: int = 0
    labels: Counter[bytes] = field(default_factory=Counter)

    def add(self, other: "_Tally") -> "_Tally":
        self.rows += other.rows
        self.predicted += other.predicted
        self.correct += other.correct
        self.labels.update(other.labels)
        return self

    def micro_f1(self, correct: int, predicted: int) -> float:
        return 2 * correct / max(predicted + self.labels.total(), 1)


class _Combiner(beam.CombineFn):
    def __init__(self, keys: list[tfma.metrics.MetricKey], model_name: str) -> None:
        self._keys = keys
        self._model_name = model_name

    def create_accumulator(self) -> _Tally:
        return _Tally()

    def add_input(self, tally: _Tally, row: tfma.metrics.StandardMetricInputs) -> _Tally:
        labels = row.get_labels(self._model_name)
        true = set() if labels is None else set(np.ravel(labels))
        predicted = _predicted_names(row.get_predictions(self._model_name))
        return tally.add(_Tally(1, len(predicted), len(true & predicted), Counter(true)))

    def merge_accumulators(self, tallies: Iterable[_Tally]) -> _Tally:
        total = _Tally()
        for tally in tallies:
            total.add(tally)
        return total

    def extract_output(self, tally: _Tally) -> dict[tfma.metrics.MetricKey, float]:
        score = tally.micro_f1(tally.correct, tally.predicted)
        majority = tally.micro_f1(max(tally.labels.values(), default=0), tally.rows)
        return dict(zip(self._keys, (tally.rows, score, majority, score - majority), strict=True))


def _predicted_names(outputs: dict[str, Any]) -> set[bytes]:
    if "selected" in outputs:
        return set(np.ravel(outputs["classes"])[np.ravel(outputs["selected"])])
    return set(np.ravel(outputs["label"]))
