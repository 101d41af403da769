"""Short accounts, for people, of what was read and what was trained."""

from __future__ import annotations

import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

from ssvae.examples import DataSummary
from ssvae.reading import Data
from ssvae.wording import counted, listed

if TYPE_CHECKING:
    from ssvae.trained_model import TrainedModel

_MOST_CLASSES_SHOWN = 20
_REASONS = {
    "time": "the time was up",
    "epochs": "the epochs were done",
    "plateau": "it no longer improved",
}


def describe_data(data: Data, summary: DataSummary) -> str:
    lines = [source.describe() for source in data.sources]
    lines.append(f"{summary.labeled:,} labelled, {summary.rows - summary.labeled:,} unlabelled")
    if summary.classes:
        commonest = Counter(summary.classes).most_common(_MOST_CLASSES_SHOWN)
        shown = ", ".join(f"{name!r} {count:,}" for name, count in commonest)
        more = len(summary.classes) - len(commonest)
        kind = " (multi-label)" if summary.multi_label else ""
        lines.append(
            f"{counted(len(summary.classes), 'class', 'classes')}{kind}: {shown}"
            + (f" and {more:,} more" if more else "")
        )
    return "\n".join(lines + lookalike_notices(summary.classes))


def lookalike_notices(classes: Iterable[str]) -> list[str]:
    """Labels that differ only in case, Unicode form or a final full stop are likely slips."""
    groups = defaultdict(list)
    for name in classes:
        groups[unicodedata.normalize("NFKC", name).casefold().rstrip(".")].append(name)
    return [
        f"These labels look alike, but are separate classes: {listed(names)}"
        for names in groups.values()
        if len(names) > 1
    ]


def describe_training(model: TrainedModel) -> str:
    record = model.record
    name = model.settings.model.upper()
    if model.settings.supervised:
        name += "'s classifier alone"
    lines = [
        f"Trained {name} on {record['labeled']:,} labelled "
        f"and {record['unlabeled']:,} unlabelled texts.",
        f"Stopped after {record['steps']:,} steps and {record['seconds']:,.0f} s: "
        f"{_REASONS[record['stopped']]}.",
    ]
    if model.classes:
        lines.append(_describe_validation(model))
    return "\n".join(lines)


def wilson_interval(share: float, rows: int) -> tuple[float, float]:
    """The 95% interval of a proportion. Unlike the normal one, it holds for few rows."""
    z = 1.96
    centre = share + z**2 / (2 * rows)
    margin = z * math.sqrt(share * (1 - share) / rows + z**2 / (4 * rows**2))
    scale = 1 + z**2 / rows
    return max((centre - margin) / scale, 0), min((centre + margin) / scale, 1)


def _describe_validation(model: TrainedModel) -> str:
    error, rows = model.record["validation_error"], model.record["validation_rows"]
    if error is None:
        return "No labels were held out, so its accuracy is unknown; `ssvae evaluate` measures it."
    if model.multi_label:
        return f"Micro F1 on {rows:,} held-out rows: {1 - error:.1%}."
    low, high = wilson_interval(1 - error, rows)
    return (
        f"Accuracy on {rows:,} held-out rows: {1 - error:.1%} "
        f"(95% interval {low:.0%} to {high:.0%})."
    )
