"""A row's label, from the column or the columns that hold it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ssvae.base.errors import InputError
from ssvae.base.wording import listed
from ssvae.data.examples import Label, comparable, label_names
from ssvae.data.reading.cells import as_bit, as_label, bracketed_items
from ssvae.data.reading.rows import Row
from ssvae.data.reading.survey import Column
from ssvae.data.voting import majority, meaning

NO_TOPICS = "[]"


@dataclass(frozen=True)
class LabelReader:
    columns: tuple[str, ...]
    separator: str | None
    unlabeled: frozenset[str]
    are_ticked: bool  # each column is a class, and holds 0 or 1
    has_brackets: bool  # [billing, bug] is a list
    are_indicators: bool  # [0, 1, 0] is the class 1
    annotators: bool  # each column is one person's

    @classmethod
    def of(
        cls,
        columns: Mapping[str, Column],
        separator: str | None,
        unlabeled: Collection[str],
        classes: Collection[str],
        annotators: bool,
    ) -> "LabelReader":
        """`classes` are a model's, which tell a list of one from a name in brackets."""
        blanks = frozenset(map(comparable, unlabeled))
        values = {
            name: [value for value in column.values if comparable(value) not in blanks]
            for name, column in columns.items()
        }
        ticked = [name for name in values if None not in map(as_bit, values[name])]
        are_ticked = len(columns) > 1 and not annotators and any(values[name] for name in ticked)
        if are_ticked and (others := [name for name in columns if name not in ticked]):
            odd = min(value for value in values[others[0]] if as_bit(value) is None)
            raise InputError(
                f"the column {others[0]!r} holds {listed([odd])}, but {ticked[0]!r} holds 0 and 1; "
                "repeat --label-column for columns of one kind, or pass --unlabeled-value"
            )
        has_brackets = any(
            max(column.list_lengths, default=0) > 1
            or any(each[1:-1] in classes for each in column.values if each not in classes)
            for column in columns.values()
        )
        are_indicators = len(columns) == 1 and all(c.has_indicators for c in columns.values())
        kinds = are_ticked, has_brackets, are_indicators, annotators
        return cls(tuple(columns), separator, blanks, *kinds)

    @property
    def notes(self) -> list[str]:
        if self.are_ticked:
            return ["each of those columns is a class (see --label-column)"]
        return ["lists of 0 and 1, whose places from 0 name the classes"] * self.are_indicators

    def answers(self, row: Row, column: str) -> list[Label]:
        """A blank cell is no answer. A tool's answer may be that there is no label."""
        labels = list(map(self._cell, row.values(column)))
        return labels if column in row.answers else [x for x in labels if x is not None]

    def votes(self, answers: list[list[Label]]) -> list[Label]:
        """From the `answers` in each column."""
        votes = [each for column in answers for each in column]
        if votes and len(answers) > 1 and not self.annotators:
            votes = [self._joined(list(map(majority, answers)))]
        if NO_TOPICS not in self.unlabeled:
            return votes
        # Some programs write lists even where a text has one class, and [] until it is labelled.
        lists = (vote for vote in votes if vote != ())
        return [_lone(x) if isinstance(x, tuple) and not self.separator else x for x in lists]

    def check_are_no_votes(self, rows: Iterable[Row]) -> None:
        """Nobody lists a topic twice, so columns that mostly repeat each other are people's."""
        if len(self.columns) > 1 and not (self.are_ticked or self.annotators):
            given = [[x for name in self.columns for x in self.answers(row, name)] for row in rows]
            repeats = [len(set(map(meaning, each))) < len(each) for each in given if len(each) > 1]
            if 2 * sum(repeats) > len(repeats):
                raise InputError(
                    f"the columns {listed(self.columns)} mostly agree; if each is one person's "
                    "answers, pass --annotators to take the majority, or else name one of them"
                )

    def _cell(self, cell: Any) -> Label:
        if self.has_brackets and (items := bracketed_items(cell)) is not None:
            cell = items
        if self.are_indicators and isinstance(cell, list):
            bits = list(map(as_bit, cell))  # -1 marks a row that has no labels yet.
            places = [str(place) for place, bit in enumerate(bits) if bit]
            return None if None in bits else _lone(places)
        label = as_label(cell, self.separator)
        if not (self.unlabeled and label):
            return label
        names = tuple(name for name in label_names(label) if comparable(name) not in self.unlabeled)
        return (names if isinstance(label, tuple) else label) if names else None

    def _joined(self, labels: list[Label]) -> Label:
        if all(label is None for label in labels):
            return None
        if self.are_ticked:
            pairs = zip(self.columns, labels, strict=True)
            return _lone([name for name, label in pairs if any(map(as_bit, label_names(label)))])
        return tuple(dict.fromkeys(name for label in labels for name in label_names(label)))


def _lone(names: Sequence[str]) -> Label:
    """The task is multi-label only if some row has more or fewer than one."""
    return names[0] if len(names) == 1 else tuple(names)
