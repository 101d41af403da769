"""One file, with its columns found."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import TypeVar

from ssvae.base.errors import InputError
from ssvae.base.limits import checked_text
from ssvae.base.wording import counted, listed
from ssvae.data.examples import Example, Label, text_hash
from ssvae.data.reading.cells import as_text
from ssvae.data.reading.columns import (
    find_label_columns,
    find_text_columns,
    first_of_its_name,
    given_column,
    given_label_columns,
    named,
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
from ssvae.data.voting import Ballot, Polls, majority

T = TypeVar("T")
_SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class Source:
    path: Path
    table: Table
    survey: Survey
    text_columns: tuple[str, ...]
    label_column: str | None  # the name of `labels.columns`, by which to find them in another file
    labels: LabelReader
    group_column: str | None
    id_column: str | None
    column_notes: list[str]
    relabeling: Relabeling
    # Rows of one text may be in several files, so these come from all the files' `ballots`.
    polls: Polls = field(default_factory=dict)
    number: int = 0  # of the file, in `polls`

    @property
    def label_separator(self) -> str | None:
        return self.labels.separator

    @property
    def notes(self) -> list[str]:
        return self.table.notes + self.column_notes

    @property
    def name(self) -> str:
        return STANDARD_INPUT if self.path.name == STANDARD_INPUT else str(self.path)

    @property
    def has_ballots(self) -> bool:
        return bool(self.id_column or self.labels.annotators or self.table.has_tasks)

    def text(self, row: Row) -> str:
        parts = (self._cell(row, name, _checked_text) for name in self.text_columns)
        return "\n".join(filter(None, parts))

    def typed_votes(self, row: Row) -> list[Label]:
        """The row's own: one or none, unless it holds several people's answers."""
        cells = [self._cell(row, name, self.labels.answers) for name in self.labels.columns]
        return self.labels.votes(cells)

    def votes(self, row: Row) -> list[Label]:
        return [renamed_label(vote, self.relabeling) for vote in self.typed_votes(row)]

    def ballots(self, number: int) -> Iterator[Ballot]:
        """Rows with one id correct each other, unless each row is one annotator's."""
        are_rows_votes = self.labels.annotators and len(self.labels.columns) == 1
        for row in self.rows() if self.has_ballots else ():
            if key := self._key(row, self.id_column):
                yield Ballot((number, row.line), key, self.votes(row), not are_rows_votes)
            elif self.labels.annotators or self.table.has_tasks:
                item = None if self.labels.annotators else row.task, text_hash(self.text(row))
                yield Ballot((number, row.line), item, self.votes(row), False)

    def example(self, row: Row) -> Example:
        label = majority(self.polls.get((self.number, row.line)) or self.votes(row))
        return Example(self.text(row), label, self._key(row, self.group_column))

    def rows(self) -> Iterator[Row]:
        """One for each text."""
        filled = (row for row in self.table if not row.is_empty)
        return (row for row in filled if self.polls.get((self.number, row.line), True))

    def examples(self) -> Iterator[Example]:
        return map(self.example, self.rows())

    def describe(self, with_labels: bool = True) -> str:
        rows = self.survey.rows - self.survey.empty_rows
        parts = [counted(rows, "row"), f"text in {' + '.join(map(repr, self.text_columns))}"]
        if with_labels:
            names = self.labels.columns
            parts.append(f"labels in {listed(names)}" if names else "no labels")
        keys = {"groups": self.group_column, "ids": self.id_column}
        parts += (f"{role} in {name!r}" for role, name in keys.items() if name)
        filled = max(self.survey.columns[name].filled for name in self.text_columns)
        if rows > filled and len(self.text_columns) == 1:
            parts.append(f"{rows - filled:,} without text")
        if self.survey.empty_rows:
            parts.append(f"{counted(self.survey.empty_rows, 'empty row')} left out")
        return f"{self.name}: {'; '.join([', '.join(parts), *self.notes])}"

    def _key(self, row: Row, column: str | None) -> str | None:
        return column and (self._cell(row, column, _checked_text).strip() or None)

    def _cell(self, row: Row, column: str, convert: Callable[[Row, str], T]) -> T:
        try:
            return convert(row, column)
        except InputError as error:
            raise InputError(f"{self.name}, line {row.line}, column {column!r}: {error}") from None


def _checked_text(row: Row, column: str) -> str:
    return checked_text(as_text(row.cells.get(column)))


def open_source(
    path: Path,
    options: ReadOptions,
    preferred: ReadOptions,
    labeled: bool,
    classes: Collection[str] = (),
) -> Source:
    """`preferred` applies where `options` says nothing, and `classes` are those of a model."""
    table = open_table(path, options, options.column_names | preferred.column_names, classes)
    if not isinstance(table, Lines | Folder):
        table = adapted(path, table)
    elif not labeled:  # The flag is for the tables beside it.
        options = replace(options, text_column=None)
    separator = options.label_separator or preferred.label_separator
    annotators = options.annotators or preferred.annotators
    survey = Survey.of(table, separator)
    if not (every := survey.columns):
        raise InputError(f"{path} has no rows")
    try:
        # A file of unlabelled texts may lack these two.
        group = next(iter(named(every, options.group_column)), None)
        key = next(iter(named(every, options.id_column or preferred.id_column)), None)
        columns = {name: every[name] for name in every if name != group}
        label = given_label_columns(columns, options.label_name if labeled else None)
        # An unlabelled file need not have the label column, which is no text if it does.
        flagged = [name for name in columns if name.strip().casefold() in options.label_names]
        not_texts = *label, *flagged, *table.questions
        usual = preferred.text_columns, table.text_names
        text = find_text_columns(columns, options.text_columns, usual, not_texts)
        if both := [name for name in label if name in text]:
            raise InputError(f"the column {both[0]!r} cannot be both the text and the label")
        notes: list[str] = []
        if labeled and options.label_name is None:
            others = {name: columns[name] for name in columns if name not in (*text, key)}
            label = find_label_columns(others, preferred.label_name, table, annotators, notes)
        repeats = [name for name in columns if first_of_its_name(name) in label]
        labels = LabelReader.of(
            {name: columns[name] for name in (*label, *repeats)},
            separator,
            options.unlabeled_values or preferred.unlabeled_values,
            classes,
            annotators and bool(label),
        )
        if preferred.label_name != JOINER.join(label):
            labels.check_are_no_votes(islice(table, _SAMPLE_ROWS))
        if label and options.group_column is not None:
            given_column(every, options.group_column, "--group-column")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    relabeling = combined(preferred.relabel or {}, options.relabel or {})
    name, key = JOINER.join(label) or None, key if label or options.id_column else None
    notes += labels.notes
    return Source(path, table, survey, text, name, labels, group, key, notes, relabeling)
