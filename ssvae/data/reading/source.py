"""One file, with its columns found."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from ssvae.base.errors import InputError
from ssvae.base.limits import checked_text
from ssvae.base.wording import counted
from ssvae.data.examples import Example
from ssvae.data.reading.cells import as_label, as_text
from ssvae.data.reading.columns import (
    find_group_column,
    find_label_column,
    find_text_columns,
    no_such_column,
)
from ssvae.data.reading.formats import open_table
from ssvae.data.reading.options import ReadOptions
from ssvae.data.reading.paths import STANDARD_INPUT
from ssvae.data.reading.plain_text import Folder, Lines
from ssvae.data.reading.rows import Row, Table
from ssvae.data.reading.survey import Survey

T = TypeVar("T")


@dataclass(frozen=True)
class Source:
    path: Path
    table: Table
    survey: Survey
    text_columns: tuple[str, ...]
    label_column: str | None
    label_separator: str | None
    group_column: str | None

    @property
    def name(self) -> str:
        return STANDARD_INPUT if self.path.name == STANDARD_INPUT else str(self.path)

    def text(self, row: Row) -> str:
        parts = (self._cell(row, name, _as_checked_text) for name in self.text_columns)
        return "\n".join(filter(None, parts))

    def example(self, row: Row) -> Example:
        convert = partial(as_label, separator=self.label_separator)
        label = self._cell(row, self.label_column, convert) if self.label_column else None
        group = self._cell(row, self.group_column, as_text) if self.group_column else ""
        return Example(self.text(row), label, group.strip() or None)

    def rows(self) -> Iterator[Row]:
        return (row for row in self.table if not row.is_empty)

    def examples(self) -> Iterator[Example]:
        return map(self.example, self.rows())

    def describe(self, with_labels: bool = True) -> str:
        rows = self.survey.rows - self.survey.empty_rows
        parts = [
            counted(rows, "row"),
            f"text in {' + '.join(map(repr, self.text_columns))}",
        ]
        if with_labels:
            parts.append(f"labels in {self.label_column!r}" if self.label_column else "no labels")
        if self.group_column:
            parts.append(f"groups in {self.group_column!r}")
        filled = max(self.survey.columns[name].filled for name in self.text_columns)
        if rows > filled and len(self.text_columns) == 1:
            parts.append(f"{rows - filled:,} without text")
        if self.survey.empty_rows:
            parts.append(f"{counted(self.survey.empty_rows, 'empty row')} left out")
        return f"{self.name}: {'; '.join([', '.join(parts), *self.table.notes])}"

    def _cell(self, row: Row, column: str, convert: Callable[[Any], T]) -> T:
        try:
            return convert(row.cells.get(column))
        except InputError as error:
            raise InputError(f"{self.name}, line {row.line}, column {column!r}: {error}") from None


def _as_checked_text(cell: Any) -> str:
    return checked_text(as_text(cell))


def open_source(path: Path, options: ReadOptions, preferred: ReadOptions, labeled: bool) -> Source:
    """`preferred` names columns to take if `options` names none and the file has them."""
    table = open_table(path, options, options.column_names | preferred.column_names)
    if not labeled and isinstance(table, Lines | Folder):  # The flag is for the tables beside it.
        options = replace(options, text_column=None)
    separator = options.label_separator or preferred.label_separator
    survey = Survey.of(table, separator)
    if not survey.columns:
        raise InputError(f"{path} has no rows")
    try:
        group = find_group_column(survey.columns, options.group_column)
        columns = {name: column for name, column in survey.columns.items() if name != group}
        text = find_text_columns(
            columns, options.text_columns, preferred.text_columns, options.label_column
        )
        given = options.label_column if labeled else ""
        label = find_label_column(columns, given, preferred.label_column, text)
        if label is not None and options.group_column is not None and group is None:
            raise no_such_column(columns, options.group_column, "--group-column")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return Source(path, table, survey, text, label, separator, group)
