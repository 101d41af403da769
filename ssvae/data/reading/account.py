"""A short account, for people, of what was read."""

import re
import shlex
import unicodedata
from collections import Counter, defaultdict
from itertools import product

from ssvae.base.wording import counted, listed
from ssvae.data.examples import comparable
from ssvae.data.reading.data import Data
from ssvae.data.reading.label_reader import NO_TOPICS

_MAX_CLASSES_SHOWN = 20
_MAX_CONFLICTS_SHOWN = 5
# What R, Excel, databases and people put in a cell that has no value.
_NO_VALUE = ("na", "n/a", "#n/a", "nan", "<na>", "null", "none", "\\n", "-", "?")
# What scikit-learn, Hugging Face and people call a row that has no label.
_NO_LABEL = ("-1", "-100", "unlabeled", "unlabelled")


def describe_data(data: Data) -> str:
    summary = data.summary()
    lines = [source.describe() for source in data.sources]
    lines.append(f"{summary.labeled:,} labelled, {data.unlabeled:,} unlabelled")
    if copies := summary.rows - summary.labeled - data.unlabeled:
        lines[-1] += f", leaving out {counted(copies, 'row')} whose text is labelled in another"
    if summary.classes:
        commonest = Counter(summary.classes).most_common(_MAX_CLASSES_SHOWN)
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
    classes = sorted(set(data.spellings.names.values()))
    for name in classes:
        alike[_skeleton(name)].append(name)
    lines = [f"{listed(typed)} is read as {name!r}." for name, typed in merged.items()]
    lines += _about_relabeling(data)
    lines += _about_blanks(data)
    lines += (
        f"These labels look alike, but are separate classes: {listed(names)}"
        for names in alike.values()
        if len(names) > 1
    )
    if objects := [name for name in classes if re.fullmatch(r"\[?\{.*:.*\}\]?", name)]:
        lines.append(
            f"Each object, such as {listed(objects[:1])}, is read as one class. "
            "Export the file as JSON, or choose another column with --label-column."
        )
    lines += _about_joined_labels(classes)
    if conflicts := data.conflicts():
        lines.append(
            f"Conflicting labels, which are all kept, on {counted(len(conflicts), 'text')}:"
        )
        lines += (
            f"  {' and '.join(map(str, each[:3]))}" for each in conflicts[:_MAX_CONFLICTS_SHOWN]
        )
    return lines


def _about_relabeling(data: Data) -> list[str]:
    """A model remembers its relabelling, so it may come as a surprise."""
    lines = []
    for old, new in data.sources[0].relabeling.items():
        if old != new and comparable(old) in data.typed_names:
            lines.append(f"{old!r} is relabelled as {new!r}.")
    return lines


def _about_blanks(data: Data) -> list[str]:
    """Labels that often stand for none."""
    summary, lines = data.summary(), []
    if blanks := [name for name in summary.classes if comparable(name) in _NO_VALUE + _NO_LABEL]:
        count = sum(summary.classes[name] for name in blanks)
        flags = " ".join(f"--unlabeled-value {shlex.quote(name)}" for name in blanks)
        lines.append(
            f"Read as a class: {listed(blanks)}, in {count:,} of {counted(summary.rows, 'row')}. "
            f"If those are unlabelled, pass {flags}."
        )
    if data.without_topics:
        lines.append(
            f"Read as labelled, with no topics: {NO_TOPICS}, in {data.without_topics:,} of "
            f"{counted(summary.rows, 'row')}. "
            f"If those are unlabelled, pass --unlabeled-value '{NO_TOPICS}'."
        )
    return lines


def _skeleton(name: str) -> str:
    """The same for "log-in" and "Log in.", and for 1 and the 1.0 that pandas writes for it."""
    words = re.sub(r"(?<=.)[\s_-]+", " ", unicodedata.normalize("NFKC", name).casefold())
    return re.sub(r"^(-?\d+)\.0+$", r"\1", words).rstrip(".")


def _about_joined_labels(classes: list[str]) -> list[str]:
    known = set(classes)
    for name, separator in product(classes, ";,|#"):
        if separator in name and {part.strip() for part in name.split(separator)} <= known:
            return [f"{name!r} is one class. To split it, pass --label-separator {separator!r}."]
    return []
