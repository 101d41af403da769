"""What the user can say about how a file is read."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """Whatever is None is found from the file. An empty `label_column` means no labels."""

    text_column: str | Sequence[str] | None = None  # several are joined
    label_column: str | None = None
    encoding: str | None = None
    label_separator: str | None = None
    group_column: str | None = None
    sheet: str | None = None

    @property
    def text_columns(self) -> tuple[str, ...]:
        given = self.text_column
        return (given,) if isinstance(given, str) else tuple(given or ())

    @property
    def column_names(self) -> set[str]:
        names = *self.text_columns, self.label_column, self.group_column
        # A number is a column's position, and may well be a label in the first row.
        return {name.strip().casefold() for name in names if name and not name.isdecimal()}
