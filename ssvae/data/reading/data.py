"""Several files as one stream of examples."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from ssvae.base.errors import InputError
from ssvae.data.examples import DataSummary, Example, Label, text_hash, without_unlabeled_copies
from ssvae.data.reading.columns import given_column
from ssvae.data.reading.labels import Spellings
from ssvae.data.reading.options import ReadOptions
from ssvae.data.reading.paths import expand
from ssvae.data.reading.rows import SUGGESTED, Row
from ssvae.data.reading.source import Source, open_source
from ssvae.data.relabeling import renamed_classes
from ssvae.data.voting import collect_votes, is_disputed

# `ssvae suggest` fills the column SUGGESTED of its sheet with these reasons.
UNCERTAIN, MISFIT = "uncertain", "may fit no class"
CHOSEN = "not at random"  # by `ssvae label`, or by the person using it


def is_suggested(row: Row) -> bool:
    return row.cells.get(SUGGESTED) in (UNCERTAIN, MISFIT, CHOSEN)


class Given(NamedTuple):
    """A label, and where it was typed."""

    label: Label
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.label!r} ({self.file}, line {self.line})"


class Data:
    """Holds the labels, and streams the texts."""

    def __init__(self, sources: Sequence[Source], classes: Collection[str] = ()) -> None:
        self.sources = sources = with_polls(sources)
        self.given: defaultdict[int, list[Given]] = defaultdict(list)  # by `text_hash`
        self.offered: set[int] = set()  # the texts in sheets from `ssvae suggest`
        self._typed: Counter[Label] = Counter()
        for source in sources:
            for row in source.rows():
                text, label, _ = source.example(row)
                self._typed[label] += 1
                if label is not None:
                    self.given[text_hash(text)].append(Given(label, source.name, row.line))
                if is_suggested(row):
                    self.offered.add(text_hash(text))
        relabeling = sources[0].relabeling
        known = renamed_classes([*classes, *relabeling], relabeling)
        self.spellings = Spellings.of(self._typed.elements(), known)

    @property
    def paths(self) -> list[Path]:
        return [source.path for source in self.sources]

    @property
    def text_column(self) -> str | list[str]:
        names = self.sources[0].text_columns
        return names[0] if len(names) == 1 else list(names)

    @property
    def label_column(self) -> str | None:
        return _label_column(self.sources)

    @property
    def suggested(self) -> list[int]:
        """The labelled texts that `ssvae suggest` chose."""
        return sorted(self.offered & self.given.keys())

    @property
    def record(self) -> dict[str, Any]:
        """For a model to keep. `layout` has `ReadOptions` fields, to read later files alike."""
        layout: dict[str, Any] = {
            "text_column": self.text_column,
            "label_column": self.label_column,
            "label_separator": self.sources[0].label_separator,
        }
        if unlabeled := self.sources[0].labels.unlabeled:
            layout["unlabeled_value"] = sorted(unlabeled)
        if id_column := next(filter(None, (source.id_column for source in self.sources)), None):
            layout["id_column"] = id_column
        if any(source.labels.annotators for source in self.sources):
            layout["annotators"] = True
        return {"layout": layout, "suggested": self.suggested}

    def examples(self) -> Iterator[Example]:
        for source in self.sources:
            yield from map(self.spellings.example, source.examples())

    def training_examples(self) -> Iterator[Example]:
        return without_unlabeled_copies(self.examples(), self.given)

    @cached_property
    def unlabeled(self) -> int:
        """How many of the `training_examples` are."""
        if not (self.given and self._typed[None]):
            return self._typed[None]
        return sum(row.label is None for row in self.training_examples())

    def summary(self) -> DataSummary:
        return self._summary

    @cached_property
    def _summary(self) -> DataSummary:
        return DataSummary.of(map(self.spellings.label, self._typed.elements()))

    @property
    def without_topics(self) -> int:
        """How many rows are labelled with an empty list."""
        return self._typed[()]

    def conflicts(self) -> list[list[Given]]:
        """For each text that was labelled in more than one way, all of its labels."""
        return [each for each in self.given.values() if is_disputed(x.label for x in each)]


def with_polls(sources: Sequence[Source]) -> list[Source]:
    """The same files, in which the rows of one text have become one."""
    polls = collect_votes(x for number, each in enumerate(sources) for x in each.ballots(number))
    return [replace(each, polls=polls, number=number) for number, each in enumerate(sources)]


def open_data(
    paths: Sequence[Path],
    options: ReadOptions,
    unlabeled: Sequence[Path] = (),
    *,
    preferred: ReadOptions | None = None,
    classes: Collection[str] = (),
) -> Data:
    """Reads the files through, to find their columns, their labels and any malformed row.

    Args:
        paths: Files whose labels are used; or patterns, folders, or "-" for standard input.
        options: What the user said about the files.
        unlabeled: Files whose labels are ignored.
        preferred: Columns to take where `options` names none and a file has them. By default
            these are the columns of the files before it.
        classes: A model's, whose spelling the labels should take.
    """
    if not paths and not unlabeled:
        raise InputError("no data files were given")
    paths = expand(paths)
    sources: list[Source] = []
    for index, path in enumerate([*paths, *expand(unlabeled)]):
        like = ReadOptions()
        if sources:
            like = ReadOptions(sources[0].text_columns, _label_column(sources))
        labeled = index < len(paths)
        sources.append(open_source(path, options, preferred or like, labeled, classes))
    if options.id_column and not any(source.id_column for source in sources):
        given_column(sources[0].survey.columns, options.id_column, "--id-column")
    return Data(sources, classes)


def _label_column(sources: Sequence[Source]) -> str | None:
    return next((source.label_column for source in sources if source.label_column), None)
