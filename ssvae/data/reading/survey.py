"""One pass over a file, to see what each column holds."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from ssvae.base.errors import InputError
from ssvae.data.examples import folded, label_names
from ssvae.data.reading.cells import as_bit, as_label, bracketed_items
from ssvae.data.reading.rows import Table

_MAX_VALUES = 2000
_LONGEST_NAME = 200
_INDICATOR = re.compile(r"(0|-?1)(\.0*)?|True|False")
_DATE_OR_TIME = re.compile(r"\d+[-/.]\d+[-/.]\d+|\d+:\d\d")


@dataclass
class Column:
    rows: int = 0  # of the whole table
    filled: int = 0
    characters: int = 0
    spaces: int = 0
    non_ascii: int = 0
    list_lengths: Counter[int] = field(default_factory=Counter)
    lists_hold_names: bool = False  # and not only 0 and 1
    values: Counter[str] = field(default_factory=Counter)  # the first distinct ones

    def add(self, cell: Any, separator: str | None) -> None:
        self.filled += cell not in (None, "")
        if isinstance(cell, str):
            self.characters += len(cell)
            self.spaces += cell.count(" ")
            self.non_ascii += not cell.isascii()
        try:
            label = as_label(cell, separator)
        except InputError:  # A nested object is an error only in a column that gets used.
            return
        if (items := bracketed_items(cell)) is not None:
            self.list_lengths[len(items)] += 1
            self.lists_hold_names = self.lists_hold_names or not all(
                _INDICATOR.fullmatch(str(item)) for item in items
            )
        for name in label_names(label):
            if len(self.values) < _MAX_VALUES:
                self.values[name[:_LONGEST_NAME]] += 1

    def overlaps(self, other: "Column") -> bool:
        mine, theirs = (set(map(folded, each.values)) for each in (self, other))
        return 2 * len(mine & theirs) > max(len(mine), len(theirs))

    @property
    def has_gaps(self) -> bool:
        return self.filled < 0.9 * self.rows

    @property
    def has_words(self) -> bool:
        return not self.has_bits and any(map(str.isalpha, "".join(self.values)))

    @property
    def is_free_text(self) -> bool:
        return self.looks_like_prose and not self.looks_like_labels

    @property
    def is_categorical(self) -> bool:
        """Hardly any value is there only once."""
        return self.looks_like_labels and Counter(self.values.values())[1] < self.filled / 10

    @property
    def has_bits(self) -> bool:
        return bool(self.values) and not self.list_lengths and None not in map(as_bit, self.values)

    @property
    def has_indicators(self) -> bool:
        """Lists such as [0, 1, 0], which as lists of labels would all be the classes 0 and 1."""
        lengths = self.list_lengths.keys() - {0}
        if self.lists_hold_names or self.list_lengths.total() <= self.filled / 2:
            return False
        return lengths == {2} or max(lengths, default=0) > 2

    @property
    def looks_like_prose(self) -> bool:
        # Chinese, Japanese and Thai have no spaces between words.
        wordy = self.spaces >= 2 * self.filled or self.non_ascii > self.filled / 2
        return wordy and self.characters >= 8 * max(self.filled, 1) and not self.looks_like_dates

    @property
    def looks_like_labels(self) -> bool:
        repeats = 2 <= len(self.values) <= min(self.values.total() / 2, _MAX_VALUES - 1)
        return repeats and not self.looks_like_dates

    @property
    def looks_like_dates(self) -> bool:
        dates = (_DATE_OR_TIME.match(value) and len(value) < 40 for value in self.values)
        return bool(self.values) and all(dates)


@dataclass(frozen=True)
class Survey:
    columns: dict[str, Column]
    rows: int
    empty_rows: int

    @classmethod
    def of(cls, table: Table, separator: str | None) -> "Survey":
        """Reads every row, since the few labelled ones may come last."""
        columns: defaultdict[str, Column] = defaultdict(Column)
        rows = empty_rows = 0
        for row in table:
            rows += 1
            empty_rows += row.is_empty
            for name in row.cells:
                column = columns[name]
                for cell in row.values(name):
                    column.add(cell, separator)
        for column in columns.values():
            column.rows = rows - empty_rows
        return cls(dict(columns), rows, empty_rows)
