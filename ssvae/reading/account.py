"""A short account, for people, of what was read."""

import re
import unicodedata
from collections import Counter, defaultdict

from ssvae.reading.data import Data
from ssvae.wording import counted, listed

_MOST_CLASSES_SHOWN = 20
_MOST_CONFLICTS_SHOWN = 5


def describe_data(data: Data) -> str:
    summary = data.summary()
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
    return "\n".join(lines + notices(data))


def notices(data: Data) -> list[str]:
    """What may be a slip in the labels."""
    merged, alike = defaultdict(list), defaultdict(list)
    for typed, name in sorted(data.spellings.names.items()):
        if typed != name:
            merged[name].append(typed)
    for name in sorted(set(data.spellings.names.values())):
        alike[
            re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", name).casefold()).rstrip(".")
        ].append(name)
    lines = [f"{listed(typed)} is read as {name!r}." for name, typed in merged.items()]
    lines += (
        f"These labels look alike, but are separate classes: {listed(names)}"
        for names in alike.values()
        if len(names) > 1
    )
    if conflicts := data.conflicts():
        lines.append(
            f"Conflicting labels, which are all kept, on {counted(len(conflicts), 'text')}:"
        )
        lines += (
            f"  {' and '.join(map(str, each[:3]))}" for each in conflicts[:_MOST_CONFLICTS_SHOWN]
        )
    return lines
