"""What the user can say about how a file is read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

# Several label columns go by one name, in messages, in a model's layout and in a sheet to fill in.
JOINER = " + "


@dataclass(frozen=True)
class ReadOptions:
    """Whatever is None is found from the file. An empty `label_column` means no labels."""

    text_column: str | Sequence[str] | None = None  # several are joined
    label_column: str | Sequence[str] | None = None
    encoding: str | None = None
    label_separator: str | None = None
    group_column: str | None = None
    sheet: str | None = None  # or a JSON document's split
    unlabeled_value: str | int | Sequence[str | int] | None = None
    relabel: Mapping[str, str] | None = None  # from old names of classes to new ones
    id_column: str | None = None  # rows with one id are one text, and the last label wins
    annotators: bool = False  # the label columns, or the rows of one text, are people's votes

    @property
    def text_columns(self) -> tuple[str, ...]:
        given = self.text_column
        return (given,) if isinstance(given, str) else tuple(given or ())

    @property
    def label_name(self) -> str | None:
        given = self.label_column
        if given is None or isinstance(given, str):
            return given
        return JOINER.join(dict.fromkeys(filter(None, given))) if given and given[-1] else ""

    @property
    def unlabeled_values(self) -> tuple[str, ...]:
        given = self.unlabeled_value
        return tuple(map(str, [given] if isinstance(given, str | int | float) else given or ()))

    @property
    def label_names(self) -> set[str]:
        label = self.label_name or ""
        return {name.strip().casefold() for name in (label, *label.split(JOINER)) if name}

    @property
    def column_names(self) -> set[str]:
        names = *self.text_columns, *self.label_names, self.group_column, self.id_column
        # A number is a column's position, and may well be a label in the first row.
        return {name.strip().casefold() for name in names if name and not name.isdecimal()}
