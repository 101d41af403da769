"""What every format is read into."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol


class Row(NamedTuple):
    line: int  # where the row begins, for messages
    cells: dict[str, Any]

    @property
    def is_empty(self) -> bool:
        return all(cell == "" for cell in self.cells.values())


class Table(Protocol):
    """The rows of one file, streamed afresh each time."""

    notes: list[str]  # how it was understood, where that is not plain

    def __iter__(self) -> Iterator[Row]: ...
