"""What `ssvae evaluate` gives: the scores with their intervals, by class, and by a column."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ssvae.base.errors import InputError
from ssvae.base.wording import aligned, printable
from ssvae.data.examples import Example
from ssvae.data.relabeling import Relabeling
from ssvae.evaluation.comparison import interval_of, resampled, score
from ssvae.evaluation.intervals import flattened, in_percent, unflattened
from ssvae.evaluation.scoring import measure
from ssvae.models.answers import Answers
from ssvae.models.record import Interval
from ssvae.settings.tree import resolved

if TYPE_CHECKING:
    from ssvae.models.model import Model

MAX_VALUES = 500
_TITLES = {
    "accuracy": "accuracy",
    "error": "error",
    "answered": "answered",
    "precision": "precision",
    "macro_f1": "macro F1",
    "micro_f1": "micro F1",
}

Json = dict[str, Any]


def evaluation_of(
    model: Model, examples: Iterable[Example], by: Sequence[str] | None, relabeling: Relabeling
) -> Json:
    """docs/commands.md defines the keys. `by` has a value for each labelled example."""
    values = Counter(by or ())
    if len(values) > MAX_VALUES:
        raise InputError(
            f"that would give figures for {len(values):,} values; choose a column that has "
            f"{MAX_VALUES} at most, such as a channel or a month"
        )
    scores, answers = measure(model, examples, relabeling, keep_texts=True)
    if answers is None:
        return scores
    found = scores | overall_figures(answers) | {"classes": class_figures(answers)}
    if by is not None:
        column = np.array(by, object)
        found["by"] = [
            {"value": value, **overall_figures(answers.take(column == value))}
            for value, _ in values.most_common()
        ]
    return found


def overall_figures(answers: Answers) -> Json:
    groups, everywhere = resolved(answers.units), np.ones_like(answers.correct)
    parts = np.column_stack([answers.correct, ~answers.correct, answers.answered, answers.correct])
    wholes = np.column_stack([everywhere, everywhere, everywhere, answers.answered])
    accuracy, error, answered, precision = _shares(parts, wholes, groups)
    return {"rows": len(groups)} | flattened(
        accuracy=accuracy,
        error=error,
        answered=answered,
        precision=precision,
        macro_f1=_macro_f1(answers),
        micro_f1=score(answers.chosen, answers.expected, groups),
    )


def class_figures(answers: Answers) -> list[Json]:
    """Of the classes that are present or predicted."""
    chosen, expected, groups = answers.chosen, answers.expected, resolved(answers.units)
    shares = (
        _shares(chosen & expected, of, groups) for of in (chosen, expected, chosen | expected)
    )
    return [
        {"label": label, "rows": rows}
        # F1 is no share of rows, but it rises with one: Jaccard's index.
        | flattened(precision=precision, recall=recall, f1=Interval(*map(_f1_of, jaccard)))
        for label, rows, precision, recall, jaccard in zip(
            answers.classes, expected.sum(axis=0).tolist(), *shares, strict=True
        )
        if jaccard
    ]


def _f1_of(jaccard: Any) -> Any:
    return 2 * jaccard / (1 + jaccard)


def _ratios(parts: np.ndarray, wholes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """NaN where a resample has none of the rows."""
    with np.errstate(invalid="ignore"):
        return np.divide(*np.hsplit(resampled(np.hstack([parts, wholes]), groups), 2))


def _shares(parts: np.ndarray, wholes: np.ndarray, groups: np.ndarray) -> list[Interval | None]:
    """For each column of the two masks."""
    return [
        interval_of(values, groups[whole]) if whole.any() else None
        for values, whole in zip(_ratios(parts, wholes, groups).T, wholes.T, strict=True)
    ]


def _macro_f1(answers: Answers) -> Interval:
    chosen, expected, groups = answers.chosen, answers.expected, resolved(answers.units)
    by_class = np.ma.masked_invalid(_f1_of(_ratios(chosen & expected, chosen | expected, groups)))
    values = by_class.mean(axis=1).filled(1.0)
    # A small class's F1 is lower in the resamples than in the rows.
    values[1:] = np.clip(values[1:] + values[0] - np.median(values[1:]), 0, 1)
    return interval_of(values, groups)


def shown_names(figures: Iterable[Json]) -> list[str]:
    """Precision is the accuracy, unless some rows have no answer."""
    is_whole = all(each["answered"] == 1 for each in figures)
    return [name for name in _TITLES if not (is_whole and name in ("answered", "precision"))]


def overall_table(columns: Sequence[Json]) -> list[list[str]]:
    return [
        [_TITLES[name], *(in_percent(unflattened(each, name)) for each in columns)]
        for name in shown_names(columns)
    ]


def describe_evaluation(found: Json, column: str | None = None) -> str:
    """Each figure has its 95% interval."""
    overall, tables = [["rows", f"{found['rows']:,}"]], []
    if "classes" in found:
        overall += [*overall_table([found]), ["calibration error", f"{found['ece']:.1%}"]]
        titles = {"precision": "precision", "recall": "recall", "f1": "F1"}
        weakest_first = sorted(found["classes"], key=lambda each: each["f1"])
        tables.append(_table("class", "label", weakest_first, titles))
    if "perplexity" in found:
        overall.append(["perplexity", f"{found['perplexity']:,.1f}"])
    if "by" in found:
        names = (name for name in shown_names([found]) if name not in ("error", "micro_f1"))
        tables.append(_table(str(column), "value", found["by"], {n: _TITLES[n] for n in names}))
    # The summary is last, where a long table does not scroll it away.
    return "\n\n".join("\n".join(aligned(table)) for table in [*tables, overall])


def _table(title: str, key: str, rows: Iterable[Json], titles: dict[str, str]) -> list[list[str]]:
    return [[printable(title), "rows", *titles.values()]] + [
        [
            printable(each[key]) or "(blank)",
            f"{each['rows']:,}",
            *(in_percent(unflattened(each, name)) for name in titles),
        ]
        for each in rows
    ]
