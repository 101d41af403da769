"""A TFMA metric that scores named labels against the majority class and the served model."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import apache_beam as beam
import numpy as np
import tensorflow_model_analysis as tfma
from scipy.stats import binom

from ssvae.data.examples import text_hash
from ssvae.data.reading.labels import folded
from ssvae.evaluation.metrics import f1_of_counts
from ssvae_tfx.components import features

CANDIDATE = "candidate"
SERVED = "served"


class Scores(NamedTuple):
    """Each field is a metric. With one label a row, micro F1 is the accuracy."""

    rows: float
    micro_f1: float
    majority_micro_f1: float  # of always answering with the commonest label
    lead_over_majority: float
    compared_rows: float  # those that the served model has not learnt from
    wins: float
    losses: float
    loss_p_value: float  # of a one-sided sign test


class LabelScores(tfma.metrics.Metric):
    """Compares labels by name, so that one which a model never learnt counts as a miss."""

    def __init__(self, learnt: Sequence[int] = ()) -> None:
        super().__init__(_computations, learnt=list(learnt))


def _computations(
    learnt: list[int], model_names: list[str] | None = None
) -> list[tfma.metrics.MetricComputation]:
    compares = SERVED in (model_names or ())
    model_name = CANDIDATE if compares else ""
    # TFMA looks for a threshold's metric under `example_weighted=None`.
    keys = [
        tfma.metrics.MetricKey(name=key, model_name=model_name, example_weighted=None)
        for key in Scores._fields
    ]
    with_text = tfma.metrics.FeaturePreprocessor(feature_keys=[features.TEXT])
    return [
        tfma.metrics.MetricComputation(keys, [with_text], _Combiner(keys, compares, set(learnt)))
    ]


@dataclass
class _Tally:
    counts: Counter[str] = field(default_factory=Counter)
    labels: Counter[str] = field(default_factory=Counter)

    def micro_f1(self, correct: int, predicted: int) -> float:
        return float(f1_of_counts(correct, predicted + self.labels.total()))

    def scores(self) -> Scores:
        rows, wins, losses = (self.counts[name] for name in ("rows", "wins", "losses"))
        score = self.micro_f1(self.counts["correct"], self.counts["predicted"])
        majority = self.micro_f1(max(self.labels.values(), default=0), rows)
        comparison = self.counts["compared"], wins, losses, loss_p_value(wins, losses)
        return Scores(rows, score, majority, score - majority, *comparison)


def loss_p_value(wins: int, losses: int) -> float:
    """The chance of so few wins, were the two models equally good."""
    return float(binom.cdf(wins, wins + losses, 0.5))


class _Combiner(beam.CombineFn):
    def __init__(self, keys: list[tfma.metrics.MetricKey], compares: bool, learnt: set[int]):
        self._keys = keys
        self._compares = compares
        self._learnt = learnt

    def create_accumulator(self) -> _Tally:
        return _Tally()

    def add_input(self, tally: _Tally, row: tfma.metrics.StandardMetricInputs) -> _Tally:
        model_name = self._keys[0].model_name
        true = _names(row.get_labels(model_name))
        predicted = _predicted_names(row.get_predictions(model_name))
        tally.labels.update(true)
        tally.counts.update(rows=1, predicted=len(predicted), correct=len(true & predicted))
        (text,) = np.ravel(row.get_features()[features.TEXT])
        if self._compares and text_hash(text.decode()) not in self._learnt:
            lead = _f1(true, predicted) - _f1(true, _predicted_names(row.get_predictions(SERVED)))
            tally.counts.update(compared=1, wins=int(lead > 0), losses=int(lead < 0))
        return tally

    def merge_accumulators(self, tallies: Iterable[_Tally]) -> _Tally:
        total = _Tally()
        for tally in tallies:
            total.counts.update(tally.counts)
            total.labels.update(tally.labels)
        return total

    def extract_output(self, tally: _Tally) -> dict[tfma.metrics.MetricKey, float]:
        return dict(zip(self._keys, tally.scores(), strict=True))


def _f1(true: set[str], predicted: set[str]) -> float:
    return float(f1_of_counts(len(true & predicted), len(true) + len(predicted)))


def _names(labels: Any) -> set[str]:
    """Folded, since the commonest spelling of a class can change between two models."""
    return set() if labels is None else {folded(name.decode()) for name in np.ravel(labels)}


def _predicted_names(outputs: dict[str, Any]) -> set[str]:
    if "selected" in outputs:
        return _names(np.ravel(outputs["classes"])[np.ravel(outputs["selected"])])
    return _names(outputs["label"])
