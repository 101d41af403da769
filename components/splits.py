"""Which rows are trained on: all of them, but for those of `--eval` and their copies."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from ssvae.data.examples import Example, text_hash, without_unlabeled_copies
from ssvae.data.reading import ReadOptions, open_data, with_polls
from ssvae.data.reading.labels import Spellings
from ssvae.data.reading.source import Source, open_source
from ssvae.evaluation.near_copies import near_copy_numbers
from ssvae.storage.manifest import Contents

TRAIN = "train"
EVAL = "eval"

# What a file is for. The third role is EVAL.
DATA = "data"
UNLABELED = "unlabeled"


class Sources(BaseModel, frozen=True):
    """The user's files, and how to read them."""

    data: tuple[Path, ...]
    unlabeled: tuple[Path, ...] = ()
    evaluation: tuple[Path, ...] = ()
    options: ReadOptions = ReadOptions()

    @property
    def roles(self) -> list[tuple[str, Path]]:
        by_role = {DATA: self.data, UNLABELED: self.unlabeled, EVAL: self.evaluation}
        return [(role, path) for role, paths in by_role.items() for path in paths]


def open_file(
    role: str, path: Path, options: ReadOptions, preferred: ReadOptions, classes: Collection[str]
) -> Source:
    if role == EVAL:  # The user chose these rows, and their file may well have no groups.
        options = replace(options, group_column=None)
        return with_polls([open_source(path, options, preferred, True, classes)])[0]
    return open_source(path, options, preferred, role != UNLABELED, classes)


class Mark(NamedTuple):
    """A labelled row, and what its file is for."""

    role: str
    example: Example


def marks_of(role: str, source: Source) -> Iterator[Mark]:
    return (Mark(role, example) for example in source.examples() if example.label is not None)


class Keys(NamedTuple):
    """Hashes. A near-copy has those of its original."""

    text: int
    unit: int  # of the row's group, or else of its text

    @classmethod
    def of(cls, row: Example, originals: Mapping[int, int]) -> "Keys":
        own = text_hash(row.text)
        text = originals.get(own, own)
        return cls(text, text if row.group is None else text_hash(f"\0{row.group}"))


def originals_of(texts: Iterable[str]) -> dict[int, int]:
    """From the hash of each near-copy to that of the shortest text like it."""
    distinct = sorted(set(texts), key=lambda text: (len(text), text))
    hashes = list(map(text_hash, distinct))
    pairs = zip(hashes, (hashes[first] for first in near_copy_numbers(distinct)), strict=True)
    return {copy: original for copy, original in pairs if copy != original}


class Earlier(NamedTuple):
    """What the model that training continues from knows."""

    classes: Collection[str] = ()
    learnt: frozenset[int] = frozenset()

    @classmethod
    def read(cls, folder: str | Path | None, named: Collection[str] = ()) -> "Earlier":
        """The classes that the user has `named` count as known too."""
        if folder is None:
            return cls(list(named))
        manifest, record, _ = Contents.read(Path(folder))
        return cls([*named, *manifest.classes], frozenset(record.learnt))


@dataclass(frozen=True)
class Division:
    """Made from the labelled rows of all the files. With it, each file can be split on its own."""

    spellings: Spellings
    originals: dict[int, int]  # of the labelled texts
    taken: set[int]  # the texts to evaluate on: those of --eval that --from has not learnt
    labeled: set[int]  # the texts that have a label in the data

    @classmethod
    def of(cls, marks: list[Mark], earlier: Earlier) -> "Division":
        spellings = Spellings.of((mark.example.label for mark in marks), earlier.classes)
        originals = originals_of(mark.example.text for mark in marks)
        learnt = {originals.get(text, text) for text in earlier.learnt}
        taken = {Keys.of(row, originals).text for role, row in marks if role == EVAL} - learnt
        labeled = {text_hash(row.text) for role, row in marks if role != EVAL}
        return cls(spellings, originals, taken, labeled)

    def split(self, role: str, examples: Iterable[Example]) -> Iterator[tuple[str, Example]]:
        """Each row after its split's name. No text or labelled near-copy is in both."""
        for row in map(self.spellings.example, without_unlabeled_copies(examples, self.labeled)):
            is_taken = Keys.of(row, self.originals).text in self.taken
            if role != EVAL and not is_taken:
                yield TRAIN, row
            elif role == EVAL and is_taken and row.label is not None:
                yield EVAL, row


class Splits:
    """The division in one process, to check the data before a run."""

    def __init__(
        self, sources: Sources, start_from: str | None = None, classes: Collection[str] = ()
    ) -> None:
        earlier = Earlier.read(start_from, classes)
        self.data = open_data(
            sources.data, sources.options, sources.unlabeled, classes=earlier.classes
        )
        preferred = ReadOptions(self.data.text_column, self.data.label_column)
        self._files = [(DATA, source) for source in self.data.sources]
        self._files += (
            (EVAL, open_file(EVAL, path, sources.options, preferred, earlier.classes))
            for path in sources.evaluation
        )
        marks = [mark for role, file in self._files for mark in marks_of(role, file)]
        self.division = Division.of(marks, earlier)

    def __iter__(self) -> Iterator[tuple[str, Example]]:
        for role, file in self._files:
            yield from self.division.split(role, file.examples())
