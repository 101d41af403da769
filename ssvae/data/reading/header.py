"""Finds the row that names the columns. It may come after a title, or be missing."""

import re
from collections.abc import Collection
from itertools import zip_longest
from statistics import median

from ssvae.data.reading.names import is_known_name

_MAX_TITLE_ROWS = 20
_MAX_WORDS = 4
_NUMBER_OR_DATE = re.compile(r"[-+\d.,:/ ]+")
_CERTAIN_NAMES = ("text", "label", "labels")


def find_header(
    rows: list[list[str]], set_apart: Collection[int], wanted: Collection[str]
) -> int | None:
    """An index into `rows`, a file's first that are not empty.

    Those `set_apart` come after an empty row. `wanted` are the user's names for columns.
    """
    candidates = range(min(len(rows), _MAX_TITLE_ROWS + 1))
    known = [[cell for cell in rows[index] if is_known_name(cell, wanted)] for index in candidates]

    def is_named(index: int) -> bool:
        several = len(known[index]) > 1
        certain = any(name.casefold() in (*wanted, *_CERTAIN_NAMES) for name in known[index])
        if index == 0:  # "question" is also a likely label, and "Feedback" a title.
            is_title = _filled(rows[0]) == 1 and len(rows) > 1 and _has_header_shape(rows, 1)
            return several or certain or not (is_title or _recurs(rows, index))
        if several and certain:
            return True
        lead = _lead(rows, index)
        if (lead < 1 and index not in set_apart) or _holds_values(rows, index):
            return False
        return several or lead > 1 or _looks_like_names(rows, index, may_have_gaps=True)

    # A title may hold a known name too, as "Reviews" and "Category, All" do.
    if named := [index for index in candidates if known[index] and is_named(index)]:
        return max(named, key=lambda index: (len(known[index]), _filled(rows[index])))
    return next((index for index in candidates if _has_header_shape(rows, index)), None)


def _has_header_shape(rows: list[list[str]], index: int) -> bool:
    return _lead(rows, index) > 0 and _looks_like_names(rows, index)


def _lead(rows: list[list[str]], index: int) -> int:
    """How many more cells the row fills than any above it."""
    return _filled(rows[index]) - max(map(_filled, rows[:index]), default=0)


def _holds_values(rows: list[list[str]], index: int) -> bool:
    return any(map(_NUMBER_OR_DATE.fullmatch, rows[index])) or _recurs(rows, index)


def _looks_like_names(rows: list[list[str]], index: int, may_have_gaps: bool = False) -> bool:
    row, below = rows[index], rows[index + 1 :]
    if any(len(cell.split()) > _MAX_WORDS for cell in row) or _holds_values(rows, index):
        return False
    # For each column: its name, and the usual length of what is below.
    columns = [
        (name, median([len(cell) for cell in cells if cell] or [0]))
        for name, *cells in zip_longest(row, *below, fillvalue="")
    ]
    # pandas leaves its first column without a name.
    has_gaps = any(length and not name for name, length in columns[1:])
    name, length = max(columns, key=lambda column: column[1])
    is_brief = 2 * len(name) <= length or (name.isascii() and name.isidentifier())
    return bool(name) and is_brief and (may_have_gaps or not has_gaps)


def _recurs(rows: list[list[str]], index: int) -> bool:
    """Whether one of the row's cells is also a value of its column, as labels are."""
    row = rows[index]
    return any(
        cell and cell == value
        for other in rows[index + 1 :]
        if other != row
        for cell, value in zip(row, other, strict=False)
    )


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))
