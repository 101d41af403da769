"""A short account, for people, of what was read."""

import re
import shlex
from collections import Counter, defaultdict
from itertools import product
from typing import Any

from ssvae.base.wording import counted, listed
from ssvae.data.examples import comparable, label_names
from ssvae.data.reading.data import Data
from ssvae.data.reading.label_reader import NO_TOPICS
from ssvae.data.voting import Agreement, is_disputed, majority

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
    lines += _about_joined_labels(classes) + _about_votes(data)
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
    if not (data.given and (relabeling := data.sources[0].relabeling)):
        return []
    votes = (vote for each in data.sources for row in each.table for vote in each.typed_votes(row))
    typed = {comparable(name) for vote in set(votes) for name in label_names(vote)}
    return [
        f"{old!r} is relabelled as {new!r}{'' if comparable(old) in typed else ', in no row'}."
        for old, new in relabeling.items()
        if old != new
    ]


def voting(data: Data) -> dict[str, Any] | None:
    """The `Agreement`, and the disputed texts, ties first. None if no text has several answers."""
    polls = {place: votes for place, votes in data.sources[0].polls.items() if votes}
    if (agreement := Agreement.of(polls.values())) is None:
        return None
    disputed = [
        {"file": data.sources[file].name, "line": line, "votes": votes, "label": majority(votes)}
        for (file, line), votes in sorted(polls.items())
        if is_disputed(votes)
    ]
    return agreement._asdict() | {
        "disputed": sorted(disputed, key=lambda x: x["label"] is not None)
    }


def _about_votes(data: Data) -> list[str]:
    lines = []
    if merged := sum(votes is None for votes in data.sources[0].polls.values()):
        lines.append(f"Left out: {counted(merged, 'row')} whose text or id is in another.")
    if found := voting(data):
        alpha = "" if found["alpha"] is None else f" (Krippendorff's alpha {found['alpha']:.2f})"
        disputed = found["disputed"]
        lines.append(
            f"On {counted(found['texts'], 'text')} with several answers, two people agree "
            f"{found['observed']:.0%} of the time{alpha}. {len(disputed):,} disputed, of which "
            f"{sum(each['label'] is None for each in disputed):,} left unlabelled"
            + ("; `ssvae check --json` lists all:" if disputed else ".")
        )
        lines += (
            f"  {each['file']}, line {each['line']}: {', '.join(map(repr, each['votes']))}"
            for each in disputed[:_MAX_CONFLICTS_SHOWN]
        )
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
    return re.sub(r"(?<=.)[\s_-]+", " ", comparable(name)).rstrip(".")


def _about_joined_labels(classes: list[str]) -> list[str]:
    known = set(classes)
    for name, separator in product(classes, ";,|#"):
        if separator in name and {part.strip() for part in name.split(separator)} <= known:
            return [f"{name!r} is one class. To split it, pass --label-separator {separator!r}."]
    return []
