"""What was trained and how good it is: in a few lines for people, and as JSON for programs."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from ssvae.base.wording import counted, measure_of
from ssvae.evaluation.estimate import estimate_of
from ssvae.evaluation.metrics import micro_f1
from ssvae.models.record import (
    Comparison,
    EnsembleRecord,
    Estimate,
    Footprint,
    Interval,
    NetworkWeight,
)
from ssvae.settings.tree import resolved

if TYPE_CHECKING:
    from ssvae.models.answers import Answers
    from ssvae.models.model import Model

_REASONS = {
    "time": "the time was up",
    "epochs": "the epochs were done",
    "plateau": "it no longer improved",
}


def describe_training(model: Model) -> str:
    record, found, measure = model.record, estimate_of(model.record), measure_of(model.multi_label)
    texts = f"{record.labeled:,} labelled and {record.unlabeled:,} unlabelled texts"
    if record.ensemble is not None:
        lines = [f"Trained on {texts} in {record.seconds:,.0f} s."]
        lines += _describe_estimate(found, measure)
        lines += _describe_comparison(record.ensemble) if record.unlabeled else []
        lines += _describe_limits(record.ensemble)
        lines += _describe_network(model, record.ensemble.network)
        lines += _describe_student(_sizes(model), measure)
    else:
        run = resolved(record.run)
        lines = [
            f"Trained the {resolved(model.neural).title} on {texts}.",
            *_describe_estimate(found, measure),
            f"Stopped after {run.steps:,} steps and {record.seconds:,.0f} s: "
            f"{_REASONS[run.stopped]}.",
        ]
    return "\n".join([*lines, *(f"Warning: {warning}" for warning in record.warnings)])


def training_figures(model: Model) -> dict[str, Any]:
    """The same, as JSON. docs/accuracy.md defines each key."""
    record, found = model.record, estimate_of(model.record)
    ensemble, run = record.ensemble, record.run
    comparison = ensemble.comparison if ensemble and record.unlabeled else None
    sizes = {
        name: _figure(accuracy) | footprint.model_dump()
        for name, (accuracy, footprint) in _sizes(model).items()
    }
    return {
        **_figure(found.accuracy),
        "warnings": record.warnings + found.warnings,
        "notes": found.notes,
        "measure": measure_of(model.multi_label),
        "held_out_rows": found.rows,
        "model": model.settings.model,
        "encoder": model.settings.named_encoder,
        "fine_tuned": ensemble and ensemble.fine_tuning and ensemble.fine_tuning.model_dump(),
        "labeled": record.labeled,
        "unlabeled": record.unlabeled,
        "classes": record.class_counts,
        "multi_label": model.multi_label,
        "seconds": record.seconds,
        "comparison": comparison
        and {
            "labels_alone": _figure(comparison.before),
            "with_unlabeled": _figure(comparison.after),
            "gain": _figure(comparison.gain),
            "kept": resolved(ensemble).kept,
        },
        "network": run
        and {
            "steps": run.steps,
            "stopped": run.stopped,
            "votes": ensemble is None or bool(ensemble.network and ensemble.network.kept),
        },
        "full": sizes.get("full"),
        "small": sizes.get("small"),
    }


def _figure(figure: Interval | None) -> dict[str, Any]:
    return {"accuracy": figure and figure.value, "interval": figure and [figure.low, figure.high]}


def _describe_estimate(found: Estimate, measure: str) -> list[str]:
    lines = [f"Warning: {warning}" for warning in found.warnings]
    if found.accuracy is not None:
        rows = counted(found.rows, "held-out row")
        lines.insert(0, f"Estimated {measure}: {_share(found.accuracy)}, from {rows}.")
    return lines + found.notes


def _describe_comparison(record: EnsembleRecord) -> list[str]:
    if (comparison := record.comparison) is None or not record.kept:
        return []
    return [
        f"From the labels alone it would be {comparison.before.value:.1%}.",
        unlabeled_verdict(comparison),
    ]


def unlabeled_verdict(comparison: Comparison) -> str:
    if comparison.gain.high < 0:
        verdict = "The unlabelled texts did not help; `--supervised` leaves them out"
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


def _describe_limits(record: EnsembleRecord) -> list[str]:
    planned, lines = record.planned_rounds, []
    if record.rounds < planned:
        lines.append(f"The time allowed {record.rounds} of {planned} rounds of self-training.")
    if record.encoded:
        lines.append(f"The encoder read {record.encoded:,} of the texts.")
    if tuned := record.fine_tuning:
        lines.append(f"{tuned.encoder} was fine-tuned for {tuned.epochs:.3g} epochs.")
    if record.out_of_time:
        lines.append("There was no time left for the neural network.")
    return lines


def _describe_network(model: Model, weight: NetworkWeight | None) -> list[str]:
    if weight is None or model.neural is None:
        return []
    line = f"The {model.neural.title} has {'a' if weight.kept else 'no'} weight in the answers."
    if weight.comparison is not None:
        line += (
            f" On the {weight.comparison.rows:,} rows that decided this, it changes the "
            f"{measure_of(model.multi_label)} by {_points(weight.comparison.gain)}."
        )
    return [line]


def _sizes(model: Model) -> dict[str, tuple[Interval | None, Footprint]]:
    """Of the whole model and of its student, if it has one."""
    record, found = model.record.ensemble, estimate_of(model.record)
    if record is None or record.full is None or record.small is None:
        return {}
    return {"full": (found.accuracy, record.full), "small": (found.small_accuracy, record.small)}


def _describe_student(
    sizes: dict[str, tuple[Interval | None, Footprint]], measure: str
) -> list[str]:
    if not sizes:
        return []
    return [f"  {'model':8}{measure:>10}{'MB':>8}{'texts a second':>16}"] + [
        f"  {name:8}{f'{score.value:.1%}' if score else 'unknown':>10}"
        f"{footprint.megabytes:8,.1f}{footprint.texts_a_second:16,.0f}"
        for name, (score, footprint) in zip(("full", "--small"), sizes.values(), strict=True)
    ]


def _share(figure: Interval) -> str:
    return "{:.1%} (95% interval {:.0%} to {:.0%})".format(*figure)


def _points(gain: Interval) -> str:
    return "{:+.1f} points (95% interval {:+.1f} to {:+.1f})".format(*(100 * each for each in gain))
