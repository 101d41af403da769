"""Finds the row that names the columns. It may come after a title, or be missing."""

import re
from collections.abc import Collection
from itertools import zip_longest
from statistics import median

from ssvae.reading.names import is_known_name

MOST_TITLE_ROWS = 20
_MOST_WORDS = 4
_NUMBER_OR_DATE = re.compile(r"[-+\d.,:/ ]+")
_CERTAIN_NAMES = ("text", "label", "labels")


def find_header(rows: list[list[str]], wanted: Collection[str]) -> int | None:
    """An index into `rows`, a file's first that are not empty. `wanted` are the user's names."""
    candidates = range(min(len(rows), MOST_TITLE_ROWS + 1))
    named = [index for index in candidates if _has_known_names(rows, index, wanted)]
    if named:  # A title may be one word, such as "Reviews".
        return next((index for index in named if _filled(rows[index]) > 1), named[0])
    return next((index for index in candidates if _looks_like_names(rows, index)), None)


def _has_known_names(rows: list[list[str]], index: int, wanted: Collection[str]) -> bool:
    known = [cell.casefold() for cell in rows[index] if is_known_name(cell, wanted)]
    if len(known) != 1:
        return len(known) > 1
    if index == 0:  # "question" is also a likely label.
        return known[0] in (*wanted, *_CERTAIN_NAMES) or not _recurs(rows, index)
    return _looks_like_names(rows, index, may_have_gaps=True)


def _looks_like_names(rows: list[list[str]], index: int, may_have_gaps: bool = False) -> bool:
    row, below = rows[index], rows[index + 1 :]
    if any(_filled(above) >= _filled(row) for above in rows[:index]) or _recurs(rows, index):
        return False
    if any(len(cell.split()) > _MOST_WORDS or _NUMBER_OR_DATE.fullmatch(cell) for cell in row):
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
