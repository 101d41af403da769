"""A TFMA metric that scores named labels against the majority class and the served model."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import apache_beam as beam
import numpy as np
import tensorflow_model_analysis as tfma

from ssvae.data.reading.labels import folded
from ssvae.evaluation.comparison import sign_test
from ssvae.evaluation.metrics import f1_of_counts
from ssvae_tfx.components import features

# The shares of the rows whose loss is not held against a model. An out-of-fold answer lacks a
# fifth of the labels, and with many rows a trifling loss on one class would be significant.
TOLERANCE, SLICE_TOLERANCE = 0.01, 0.05


class Scores(NamedTuple):
    """Each field is a metric. With one label a row, micro F1 is the accuracy."""

    rows: float
    micro_f1: float  # out of fold, for the rows that the model has learnt
    majority_micro_f1: float  # of always answering with the commonest label
    lead_over_majority: float  # of the lower of `micro_f1` and `saved_micro_f1`
    saved_micro_f1: float  # of the SavedModel's own answers
    saved_p_value: float  # that those are no worse than the out-of-fold ones
    compared_rows: float  # those with an unbiased answer from the served model
    wins: float
    losses: float
    loss_p_value: float  # that it loses no more than `TOLERANCE`
    large_loss_p_value: float  # that it loses no more than `SLICE_TOLERANCE`


class LabelScores(tfma.metrics.Metric):
    """Compares labels by name, so that one which a model never learnt counts as a miss."""

    def __init__(self) -> None:
        super().__init__(_computations)


def _computations() -> list[tfma.metrics.MetricComputation]:
    # TFMA looks for a threshold's metric under `example_weighted=None`.
    keys = [tfma.metrics.MetricKey(name=key, example_weighted=None) for key in Scores._fields]
    with_answers = tfma.metrics.FeaturePreprocessor(feature_keys=[features.ANSWERS])
    return [tfma.metrics.MetricComputation(keys, [with_answers], _Combiner(keys))]


@dataclass
class Tally:
    counts: Counter[str] = field(default_factory=Counter)
    labels: Counter[str] = field(default_factory=Counter)

    def add(
        self, true: set[str], saved: set[str], held_out: set[str], served: set[str] | None
    ) -> None:
        self.labels.update(true)
        self.counts["rows"] += 1
        for name, answer in (("saved", saved), ("held out", held_out)):
            self.counts.update({f"{name} hits": len(true & answer), f"{name} chosen": len(answer)})
        self._compare("saved", _f1(true, saved) - _f1(true, held_out))
        if served is not None:
            self._compare("held out", _f1(true, held_out) - _f1(true, served))
            self.counts["compared"] += 1

    def scores(self) -> Scores:
        counts = self.counts
        score, saved = (
            self._micro_f1(counts[f"{name} hits"], counts[f"{name} chosen"])
            for name in ("held out", "saved")
        )
        majority = self._micro_f1(max(self.labels.values(), default=0), counts["rows"])
        wins, losses = counts["held out wins"], counts["held out losses"]

        def p_value(name: str, tolerated: float) -> float:
            held_against = max(counts[f"{name} losses"] - int(tolerated), 0)
            return sign_test(counts[f"{name} wins"], held_against)

        return Scores(
            rows=counts["rows"],
            micro_f1=score,
            majority_micro_f1=majority,
            lead_over_majority=min(score, saved) - majority,
            saved_micro_f1=saved,
            saved_p_value=p_value("saved", TOLERANCE * counts["rows"]),
            compared_rows=counts["compared"],
            wins=wins,
            losses=losses,
            loss_p_value=p_value("held out", TOLERANCE * counts["compared"]),
            large_loss_p_value=p_value("held out", SLICE_TOLERANCE * counts["compared"]),
        )

    def _compare(self, name: str, lead: float) -> None:
        self.counts.update({f"{name} wins": int(lead > 0), f"{name} losses": int(lead < 0)})

    def _micro_f1(self, hits: int, chosen: int) -> float:
        return float(f1_of_counts(hits, chosen + self.labels.total()))


class _Combiner(beam.CombineFn):
    def __init__(self, keys: list[tfma.metrics.MetricKey]) -> None:
        self._keys = keys

    def create_accumulator(self) -> Tally:
        return Tally()

    def add_input(self, tally: Tally, row: tfma.metrics.StandardMetricInputs) -> Tally:
        saved = _predicted_names(row.get_predictions())
        (answers,) = np.ravel(row.get_features()[features.ANSWERS])
        held_out, served = (
            None if names is None else set(map(folded, names)) for names in json.loads(answers)
        )
        tally.add(_names(row.get_labels()), saved, saved if held_out is None else held_out, served)
        return tally

    def merge_accumulators(self, tallies: Iterable[Tally]) -> Tally:
        total = Tally()
        for tally in tallies:
            total.counts.update(tally.counts)
            total.labels.update(tally.labels)
        return total

    def extract_output(self, tally: Tally) -> dict[tfma.metrics.MetricKey, float]:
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
