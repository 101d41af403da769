"""What every format is read into."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Protocol

SUGGESTED = "suggested"  # a column of the sheets that `ssvae suggest` writes


class Row(NamedTuple):
    line: int  # where the row begins, for messages
    cells: dict[str, Any]  # as they are copied to an output
    meant: Mapping[str, Any] = {}  # the labels that a tool wrote in some of them

    def value(self, column: str) -> Any:
        return self.meant[column] if column in self.meant else self.cells.get(column)

    @property
    def is_empty(self) -> bool:
        return all(cell == "" for cell in self.cells.values())


class Table(Protocol):
    """The rows of one file, streamed afresh each time."""

    notes: list[str]  # how it was understood, where that is not plain

    def __iter__(self) -> Iterator[Row]: ...
