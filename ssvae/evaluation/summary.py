"""A short account, for people, of what was trained and how good it is."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from ssvae.base.wording import counted, measure_of
from ssvae.evaluation.intervals import wilson_interval
from ssvae.evaluation.metrics import micro_f1
from ssvae.models.record import CommitteeRecord, Comparison, Interval, NetworkVote, RunRecord
from ssvae.settings.tree import resolved

if TYPE_CHECKING:
    from ssvae.models.answers import Answers
    from ssvae.models.model import Model

_REASONS = {
    "time": "the time was up",
    "epochs": "the epochs were done",
    "plateau": "it no longer improved",
}
_UNKNOWN = "No labels could be held out, so its accuracy is unknown; `ssvae evaluate` measures it."


def describe_training(model: Model) -> str:
    record = model.record
    texts = f"{record.labeled:,} labelled and {record.unlabeled:,} unlabelled texts"
    if record.committee is not None:
        lines = [f"Trained on {texts} in {record.seconds:,.0f} s."]
        lines += _describe_accuracy(record.committee, measure_of(model.multi_label))
        lines += _describe_limits(model, record.committee)
        lines += _describe_network(model, record.committee.network)
        lines += _describe_student(record.committee, measure_of(model.multi_label))
    else:
        run = resolved(record.run)
        lines = [
            f"Trained the {resolved(model.neural).title} on {texts}.",
            f"Stopped after {run.steps:,} steps and {record.seconds:,.0f} s: "
            f"{_REASONS[run.stopped]}.",
        ]
        if model.classes:
            lines.append(_describe_validation(run, model.multi_label))
    return "\n".join(lines + describe_suggested(model, model.held_out, record.suggested))


def _describe_validation(run: RunRecord, multi_label: bool) -> str:
    error, rows = run.validation_error, run.validation_rows
    if error is None:
        return _UNKNOWN
    if multi_label:
        return f"Micro F1 on {rows:,} held-out rows: {1 - error:.1%}."
    accuracy = Interval(1 - error, *wilson_interval(1 - error, rows))
    return f"Accuracy on {rows:,} held-out rows: {_share(accuracy)}."


def _describe_accuracy(record: CommitteeRecord, measure: str) -> list[str]:
    if (comparison := record.comparison) is None:
        return [_UNKNOWN]
    heading = f"Cross-validated {measure} on {counted(comparison.rows, 'row')}:"
    if not record.used_pool:
        return [f"{heading} {_share(comparison.before)}."]
    return [
        heading,
        f"  from the labels alone      {_share(comparison.before)}",
        f"  with the unlabelled texts  {_share(comparison.after)}",
        unlabeled_verdict(comparison, record.kept),
    ]


def unlabeled_verdict(comparison: Comparison, kept: bool) -> str:
    if not kept:
        verdict = "The unlabelled texts did not help, so the labels-only model was kept"
    elif comparison.gain.low > 0:
        verdict = "The unlabelled texts helped"
    else:
        verdict = "These rows cannot show whether the unlabelled texts helped"
    return f"{verdict}: {_points(comparison.gain)}."


def describe_suggested(
    model: Model, answers: Answers | None, suggested: Collection[int]
) -> list[str]:
    """`suggested` are the hashes of texts."""
    if not suggested:
        return []
    sentence = (
        f"{counted(len(suggested), 'label')} came from `ssvae suggest`. Its rows are harder than "
        "most, so expect a better score on ordinary texts."
    )
    if answers is not None and (rows := len((others := answers.without(suggested)).texts)):
        measure, score = measure_of(model.multi_label), micro_f1(others.chosen, others.expected)
        sentence += f" On the other {counted(rows, 'row')}, the {measure} is {score:.1%}."
    return [sentence]


def _describe_limits(model: Model, record: CommitteeRecord) -> list[str]:
    planned, lines = model.settings.auto.rounds, []
    if model.record.unlabeled and record.needs_rounds and record.rounds < planned:
        lines.append(f"The time allowed {record.rounds} of {planned} rounds of self-training.")
    if record.encoded:
        lines.append(f"The encoder read {record.encoded:,} of the texts.")
    if record.out_of_time:
        lines.append("There was no time left for the neural network.")
    return lines


def _describe_network(model: Model, vote: NetworkVote | None) -> list[str]:
    if vote is None or model.neural is None:
        return []
    name = model.neural.title
    if vote.brief:
        return [f"The {name} has no vote: it trained only briefly, to embed and to generate."]
    if vote.comparison is None:
        if vote.kept:
            return [
                f"The {name} votes as before: too few new labels could be held out to judge it."
            ]
        return [f"The {name} has no vote: too few labels could be held out to judge it."]
    return [
        f"The {name} {'votes too' if vote.kept else 'has no vote'}. On the "
        f"{vote.comparison.rows:,} rows that decided this, it changes the "
        f"{measure_of(model.multi_label)} by {_points(vote.comparison.gain)}."
    ]


def _describe_student(record: CommitteeRecord, measure: str) -> list[str]:
    if record.full is None or record.small is None:
        return []
    models = [
        ("full", record.accuracy, record.full),
        ("--small", record.small_accuracy, record.small),
    ]
    return [f"  {'model':8}{measure:>10}{'MB':>8}{'texts a second':>16}"] + [
        f"  {name:8}{f'{score.value:.1%}' if score else 'unknown':>10}"
        f"{footprint.megabytes:8,.1f}{footprint.texts_a_second:16,.0f}"
        for name, score, footprint in models
    ]


def _share(figure: Interval) -> str:
    return "{:.1%} (95% interval {:.0%} to {:.0%})".format(*figure)


def _points(gain: Interval) -> str:
    return "{:+.1f} points (95% interval {:+.1f} to {:+.1f})".format(*(100 * each for each in gain))
