"""How the data of a model differs from that of an earlier one, in words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from ssvae.base.wording import listed
from ssvae.data.examples import folded
from ssvae.evaluation.intervals import wilson_interval
from ssvae.features.rare_words import is_hashed

if TYPE_CHECKING:
    from ssvae.models.record import Record
    from ssvae.storage.manifest import Contents

# Texts are counted in bands of length that begin at these.
MIN_WORDS = (0, 1, 10, 30, 100, 300)
# A share must move this far, and by more than chance, to be worth a line.
MIN_SHIFT = 0.1
COMMON_WORDS = 200

_BANDS = (
    "no words",
    *(f"{low} to {high - 1} words" for low, high in pairwise(MIN_WORDS[1:])),
    f"{MIN_WORDS[-1]} words or more",
)


class Finding(NamedTuple):
    feature: str
    sentence: str


def findings(before: Contents, after: Contents) -> list[Finding]:
    before = before.relabeled(after.manifest.settings)
    return [*_of_schema(before, after), *_of_drift(before, after)]


def lost_classes(before: Contents, after: Contents) -> list[str]:
    """The classes that are gone, if they had enough of the labels to be missed."""
    counts = Counter[str](before.relabeled(after.manifest.settings).record.class_counts)
    kept = set(map(folded, after.manifest.classes))
    gone = [name for name in counts if folded(name) not in kept]
    return gone if sum(counts[name] for name in gone) >= MIN_SHIFT * counts.total() else []


def _of_schema(before: Contents, after: Contents) -> Iterator[Finding]:
    old, new = before.manifest, after.manifest
    if added := sorted({*new.classes} - {*old.classes}):
        yield Finding("label", f"New classes: {listed(added)}.")
    if gone := sorted({*old.classes} - {*new.classes}):
        yield Finding(
            "label", f"Classes that no row has now, and that are dropped: {listed(gone)}."
        )
    if old.multi_label != new.multi_label:
        kind = "sets of labels, not one" if new.multi_label else "one label each, not sets"
        yield Finding("label", f"The rows now have {kind}.")
    for feature in ("text", "label"):
        was, now = (each.record.layout.get(f"{feature}_column") for each in (before, after))
        if was and now and was != now:
            yield Finding(feature, f"The {feature} is now read from {now!r}, not {was!r}.")


def _of_drift(before: Contents, after: Contents) -> Iterator[Finding]:
    old, new = (Counter[str](each.record.class_counts) for each in (before, after))
    for name, shift in _shifts(old, new, "labels"):
        yield Finding("label", f"The class {listed([name])} {shift}.")
    old, new = (_lengths(each.record) for each in (before, after))
    for name, shift in _shifts(old, new, "texts"):
        yield Finding("text", f"The share with {name} {shift}.")
    known = set(before.words)
    common = (word for word in after.words[:COMMON_WORDS] if not is_hashed(word))
    if unknown := [word for word in common if word not in known]:
        yield Finding("text", f"Common words that the earlier model lacks: {listed(unknown)}.")


def _lengths(record: Record) -> Counter[str]:
    return Counter(dict(zip(_BANDS, record.length_counts, strict=False)))


def _shifts(old: Counter[str], new: Counter[str], noun: str) -> Iterator[tuple[str, str]]:
    """Where rows were only added, those are judged alone, or the old ones would hide them."""
    if new > old:
        new, noun = new - old, f"added {noun}"
    if not (old.total() and new.total()):
        return
    for name in sorted(old | new):
        was, now = old[name] / old.total(), new[name] / new.total()
        first, second = sorted(
            [wilson_interval(was, old.total()), wilson_interval(now, new.total())]
        )
        if abs(now - was) >= MIN_SHIFT and first[1] < second[0]:
            yield name, f"was {was:.0%}, and is {now:.0%} of the {new.total():,} {noun}"
