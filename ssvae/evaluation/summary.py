"""A short account, for people, of what was trained and how good it is."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from ssvae.base.wording import counted, measure_of
from ssvae.evaluation.intervals import wilson_interval

if TYPE_CHECKING:
    from ssvae.models.answers import Answers
    from ssvae.models.trained_model import TrainedModel

_REASONS = {
    "time": "the time was up",
    "epochs": "the epochs were done",
    "plateau": "it no longer improved",
}
_UNKNOWN = "No labels could be held out, so its accuracy is unknown; `ssvae evaluate` measures it."


def describe_training(model: TrainedModel) -> str:
    record = model.record
    texts = f"{record['labeled']:,} labelled and {record['unlabeled']:,} unlabelled texts"
    measure = measure_of(model.multi_label)
    caution = describe_suggested(model, model.held_out, record.get("suggested", []))
    if model.settings.model == "auto":
        lines = [f"Trained on {texts} in {record['seconds']:,.0f} s."]
        lines += _describe_self_training(model, measure) + _describe_limits(model)
        lines += _describe_network(model, measure)
        return "\n".join(lines + caution)
    name = model.settings.model.upper() + "'s classifier alone" * model.settings.supervised
    lines = [
        f"Trained {name} on {texts}.",
        f"Stopped after {record['steps']:,} steps and {record['seconds']:,.0f} s: "
        f"{_REASONS[record['stopped']]}.",
    ]
    if model.classes:
        lines.append(_describe_validation(model))
    return "\n".join(lines + caution)


def _describe_validation(model: TrainedModel) -> str:
    error, rows = model.record["validation_error"], model.record["validation_rows"]
    if error is None:
        return _UNKNOWN
    if model.multi_label:
        return f"Micro F1 on {rows:,} held-out rows: {1 - error:.1%}."
    accuracy = [1 - error, *wilson_interval(1 - error, rows)]
    return f"Accuracy on {rows:,} held-out rows: {_share(accuracy)}."


def _describe_self_training(model: TrainedModel, measure: str) -> list[str]:
    stage = model.record["self_training"]
    if (comparison := stage["comparison"]) is None:
        return [_UNKNOWN]
    heading = f"Cross-validated {measure} on {counted(comparison['rows'], 'row')}:"
    if not stage["rounds"]:
        return [f"{heading} {_share(comparison['before'])}."]
    return [
        heading,
        f"  from the labels alone      {_share(comparison['before'])}",
        f"  with the unlabelled texts  {_share(comparison['after'])}",
        unlabeled_verdict(stage),
    ]


def unlabeled_verdict(stage: dict[str, Any]) -> str:
    gain, low, high = stage["comparison"]["gain"]
    if not stage["kept"]:
        verdict = "The unlabelled texts did not help, so the labels-only model was kept"
    elif low > 0:
        verdict = "The unlabelled texts helped"
    else:
        verdict = "These rows cannot show whether the unlabelled texts helped"
    return f"{verdict}: {_points(gain, low, high)}."


def describe_suggested(
    model: TrainedModel, answers: Answers | None, suggested: Collection[int]
) -> list[str]:
    """`suggested` are the hashes of texts."""
    if not suggested:
        return []
    sentence = (
        f"{counted(len(suggested), 'label')} came from `ssvae suggest`. Its rows are harder than "
        "most, so expect a better score on ordinary texts."
    )
    if answers is not None and (rows := len((others := answers.without(suggested)).texts)):
        measure, score = measure_of(model.multi_label), others.scores()["micro_f1"]
        sentence += f" On the other {counted(rows, 'row')}, the {measure} is {score:.1%}."
    return [sentence]


def _describe_limits(model: TrainedModel) -> list[str]:
    record, planned, lines = model.record, model.settings.auto.rounds, []
    if record["unlabeled"] and (rounds := record["self_training"]["rounds"]) < planned:
        lines.append(f"The time allowed {rounds} of {planned} rounds of self-training.")
    if model.settings.encoder:
        lines.append(f"The encoder read {record['encoded']:,} of the texts.")
    if record["out_of_time"]:
        lines.append("There was no time left for the neural network.")
    return lines


def _describe_network(model: TrainedModel, measure: str) -> list[str]:
    if (stage := model.record.get("network")) is None:
        return []
    name = (model.vae or "").upper() or "neural classifier"
    if (comparison := stage["comparison"]) is None:
        if stage["kept"]:
            return [
                f"The {name} votes as before: too few new labels could be held out to judge it."
            ]
        return [f"The {name} has no vote: too few labels could be held out to judge it."]
    return [
        f"The {name} {'votes too' if stage['kept'] else 'has no vote'}. On the "
        f"{comparison['rows']:,} rows that decided this, it changes the {measure} by "
        f"{_points(*comparison['gain'])}."
    ]


def _share(figure: list[float]) -> str:
    return "{:.1%} (95% interval {:.0%} to {:.0%})".format(*figure)


def _points(gain: float, low: float, high: float) -> str:
    return f"{100 * gain:+.1f} points (95% interval {100 * low:+.1f} to {100 * high:+.1f})"
