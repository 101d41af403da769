"""What every format is read into."""

from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

SUGGESTED = "suggested"  # a column of the sheets that `ssvae suggest` writes


class Row(NamedTuple):
    line: int  # where the row begins, for messages
    cells: dict[str, Any]  # as they are copied to an output
    answers: Mapping[str, list[Any]] = {}  # what a tool means by some of them: a label a person
    task: str | None = None  # in a tool's export, rows with the same task and text are votes

    def values(self, column: str) -> list[Any]:
        return self.answers[column] if column in self.answers else [self.cells.get(column)]

    @property
    def is_empty(self) -> bool:
        return all(cell == "" for cell in self.cells.values())


class Table:
    """The rows of one file, streamed afresh each time."""

    notes: list[str]  # how it was understood, where that is not plain
    types: Mapping[str, Any] = {}  # of Parquet's columns
    text_names: Sequence[str] = ()  # its columns of texts, if the format fixes them
    questions: Collection[str] = ()  # the columns that people answered, in a labelling tool
    label_names: Collection[str] | None = None  # in place of the usual names of a label column
    has_tasks = False

    @abstractmethod
    def __iter__(self) -> Iterator[Row]: ...
