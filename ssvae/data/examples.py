"""What training sees of the user's data, wherever it came from."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

# None is unlabelled. A tuple is a multi-label row, and an empty one means "no topics".
Label = str | tuple[str, ...] | None

# Such as the zero-width space, the soft hyphen and the marks of direction, which come with a paste.
_FORMATS = [code for code in (*range(0x2070), 0xFEFF) if unicodedata.category(chr(code)) == "Cf"]
_UNSEEN = dict.fromkeys([*_FORMATS, 0xFE0E, 0xFE0F])
BLANKS = "".join([*map(chr, _FORMATS), *filter(str.isspace, map(chr, range(0x3001)))])


class Example(NamedTuple):
    text: str
    label: Label
    group: str | None = None  # a thread or a customer: its rows are never validated on each other


def label_names(label: Label) -> tuple[str, ...]:
    if label is None:
        return ()
    return (label,) if isinstance(label, str) else label


def folded(name: str) -> str:
    """The same for names that differ in case, spacing or width, or in what cannot be seen."""
    return unicodedata.normalize("NFKC", " ".join(name.casefold().translate(_UNSEEN).split()))


def comparable(name: str) -> str:
    """The same in any case, and for -1 and the -1.0 that pandas writes for it."""
    return re.sub(r"(?<=\d)\.0+$", "", folded(name))


def text_hash(text: str) -> int:
    """64 bits that are the same on any machine, and for copies that differ in case or spacing."""
    digest = hashlib.sha256(" ".join(text.casefold().split()).encode()).digest()
    return int.from_bytes(digest[:8], "big")


def without_unlabeled_copies(
    examples: Iterable[Example], labeled: Collection[int]
) -> Iterator[Example]:
    """What training reads. `labeled` has the `text_hash` of each labelled text, in any file.

    A text that was labelled in a sheet is still blank in the file that it came from.
    """
    return (row for row in examples if row.label is not None or text_hash(row.text) not in labeled)


@dataclass(frozen=True)
class DataSummary:
    rows: int
    labeled: int
    classes: dict[str, int]  # name to count, sorted by name: the order of the model's outputs
    multi_label: bool

    @classmethod
    def of(cls, labels: Iterable[Label]) -> "DataSummary":
        rows = labeled = 0
        counts: Counter[str] = Counter()
        multi_label = False
        for label in labels:
            rows += 1
            labeled += label is not None
            multi_label |= isinstance(label, tuple)
            counts.update(label_names(label))
        return cls(rows, labeled, dict(sorted(counts.items())), multi_label)

    def with_classes(self, names: Iterable[str]) -> "DataSummary":
        """With classes that may have no label yet."""
        classes = dict.fromkeys(names, 0) | self.classes
        return replace(self, classes=dict(sorted(classes.items())))
