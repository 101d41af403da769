"""A short account, for people, of what was read."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable

from ssvae.examples import DataSummary
from ssvae.reading import Data
from ssvae.wording import counted, listed

_MOST_CLASSES_SHOWN = 20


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
