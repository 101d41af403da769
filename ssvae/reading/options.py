"""What the user can say about how a file is read."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """A column that is None is found from the file. An empty `label_column` means no labels."""

    text_column: str | None = None
    label_column: str | None = None
    encoding: str = "utf-8-sig"
    label_separator: str | None = None
    group_column: str | None = None
