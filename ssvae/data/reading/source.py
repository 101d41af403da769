"""One file, with its columns found."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from ssvae.base.errors import InputError
from ssvae.base.limits import checked_text
from ssvae.base.wording import counted, listed
from ssvae.data.examples import Example, Label
from ssvae.data.reading.cells import as_text
from ssvae.data.reading.columns import (
    find_group_column,
    find_label_columns,
    find_text_columns,
    given_label_columns,
    no_such_column,
)
from ssvae.data.reading.formats import open_table
from ssvae.data.reading.label_reader import LabelReader
from ssvae.data.reading.options import JOINER, ReadOptions
from ssvae.data.reading.paths import STANDARD_INPUT
from ssvae.data.reading.plain_text import Folder, Lines
from ssvae.data.reading.rows import Row, Table
from ssvae.data.reading.survey import Survey
from ssvae.data.reading.tools import adapted
from ssvae.data.relabeling import Relabeling, combined, renamed_label

T = TypeVar("T")


@dataclass(frozen=True)
class Source:
    path: Path
    table: Table
    survey: Survey
    text_columns: tuple[str, ...]
    labels: LabelReader
    group_column: str | None
    column_notes: list[str]
    relabeling: Relabeling

    @property
    def label_column(self) -> str | None:
        return JOINER.join(self.labels.columns) or None

    @property
    def label_separator(self) -> str | None:
        return self.labels.separator

    @property
    def notes(self) -> list[str]:
        return self.table.notes + self.column_notes

    @property
    def name(self) -> str:
        return STANDARD_INPUT if self.path.name == STANDARD_INPUT else str(self.path)

    def text(self, row: Row) -> str:
        parts = (self._cell(row, name, _as_checked_text) for name in self.text_columns)
        return "\n".join(filter(None, parts))

    def typed_label(self, row: Row) -> Label:
        return self.labels.row(
            [self._cell(row, name, self.labels.cell) for name in self.labels.columns]
        )

    def example(self, row: Row) -> Example:
        label = renamed_label(self.typed_label(row), self.relabeling)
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
            names = self.labels.columns
            parts.append(f"labels in {listed(names)}" if names else "no labels")
        if self.group_column:
            parts.append(f"groups in {self.group_column!r}")
        filled = max(self.survey.columns[name].filled for name in self.text_columns)
        if rows > filled and len(self.text_columns) == 1:
            parts.append(f"{rows - filled:,} without text")
        if self.survey.empty_rows:
            parts.append(f"{counted(self.survey.empty_rows, 'empty row')} left out")
        return f"{self.name}: {'; '.join([', '.join(parts), *self.notes])}"

    def _cell(self, row: Row, column: str, convert: Callable[[Any], T]) -> T:
        try:
            return convert(row.value(column))
        except InputError as error:
            raise InputError(f"{self.name}, line {row.line}, column {column!r}: {error}") from None


def _as_checked_text(cell: Any) -> str:
    return checked_text(as_text(cell))


def open_source(
    path: Path,
    options: ReadOptions,
    preferred: ReadOptions,
    labeled: bool,
    classes: Collection[str] = (),
) -> Source:
    """`preferred` applies where `options` says nothing, and `classes` are those of a model."""
    table = open_table(path, options, options.column_names | preferred.column_names, classes)
    if not labeled and isinstance(table, Lines | Folder):  # The flag is for the tables beside it.
        options = replace(options, text_column=None)
    if not isinstance(table, Lines | Folder):
        table = adapted(path, table)
    separator = options.label_separator or preferred.label_separator
    survey = Survey.of(table, separator)
    if not survey.columns:
        raise InputError(f"{path} has no rows")
    try:
        group = find_group_column(survey.columns, options.group_column)
        columns = {name: column for name, column in survey.columns.items() if name != group}
        label = given_label_columns(columns, options.label_name if labeled else None)
        questions = getattr(table, "questions", ())
        # An unlabelled file need not have the label column, which is no text if it does.
        named = [name for name in columns if name.strip().casefold() in options.label_names]
        not_texts = *label, *named, *questions
        text = find_text_columns(columns, options.text_columns, preferred.text_columns, not_texts)
        if both := [name for name in label if name in text]:
            raise InputError(f"the column {both[0]!r} cannot be both the text and the label")
        notes: list[str] = []
        if labeled and options.label_name is None:
            others = {name: column for name, column in columns.items() if name not in text}
            label = find_label_columns(others, preferred.label_name, questions, notes)
        blanks = options.unlabeled_values or preferred.unlabeled_values
        labels = LabelReader.of({name: columns[name] for name in label}, separator, blanks, classes)
        if label and options.group_column is not None and group is None:
            raise no_such_column(columns, options.group_column, "--group-column")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    relabeling = combined(preferred.relabel or {}, options.relabel or {})
    return Source(path, table, survey, text, labels, group, notes + labels.notes, relabeling)
