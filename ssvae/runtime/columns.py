"""A text that comes in named parts, such as a subject and a body."""

import re
from collections.abc import Mapping, Sequence
from typing import Any


def input_name(column: str) -> str:
    """As a SavedModel can have it: "Ticket Subject" is `ticket_subject`, and "é" is `u00e9`."""
    name = re.sub(r"[\W_]+", "_", column.casefold()).strip("_")
    name = "".join(each if each.isascii() else f"u{ord(each):04x}" for each in name)
    return name if name[:1].isalpha() else f"column_{name}"


def picked(row: Mapping[str, Any], columns: Sequence[str]) -> list[Any]:
    """The value of each column, or None. Beside an unknown key, a missing one may be misspelt."""
    given, names = {input_name(str(key)): row[key] for key in row}, set(map(input_name, columns))
    if not (given and (given.keys() <= names or names <= given.keys())):
        raise ValueError(f"the model reads {', '.join(columns)}")
    return [given.get(input_name(column)) for column in columns]


def joined(row: Mapping[str, Any], columns: Sequence[str]) -> str:
    """As training joins a row's cells."""
    parts = [part for part in picked(row, columns) if part is not None]
    if not all(isinstance(part, str) for part in parts):
        raise ValueError(f"{', '.join(columns)} must be strings")
    return "\n".join(filter(None, parts))
