"""Which character separates a text file's cells, if any does."""

import csv
import io
from collections import Counter
from collections.abc import Collection
from itertools import dropwhile, islice
from typing import NamedTuple

from ssvae.data.reading.names import is_known_name, is_text_name

DELIMITERS = ",\t;|"
_SAMPLE_ROWS = 100
_ENOUGH_ROWS = 5


class Evidence(NamedTuple):
    """For one delimiter, the weightiest first."""

    is_header: bool  # the first row that it splits has several known names
    is_steady: bool  # nearly every row from there on has the same number of cells
    known_names: int  # in that row
    is_tight: bool  # no space follows it, as one would in a sentence
    in_first_row: int
    rows: int

    @classmethod
    def of(cls, start: str, delimiter: str, wanted: Collection[str]) -> "Evidence":
        reader = csv.reader(io.StringIO(start.replace("\0", ""), newline=""), delimiter=delimiter)
        rows = list(islice((cells for cells in reader if "".join(cells).strip()), _SAMPLE_ROWS))
        table = list(dropwhile(lambda cells: len(cells) == 1, rows))
        if len(table) <= len(rows) / 2:
            return cls(False, False, 0, False, 0, 0)
        ((width, count),) = Counter(map(len, table)).most_common(1)
        known = sum(is_known_name(cell, wanted) for cell in table[0])
        is_steady = width > 1 and count >= 0.8 * len(table)
        spaced = [cell.startswith(" ") for cells in table for cell in cells[1:]]
        is_tight = delimiter not in ",;" or sum(spaced) <= len(spaced) / 2
        return cls(known > 1, is_steady, known, is_tight, len(rows[0]) - 1, len(table))


def find_delimiter(start: str, usual: str | None, wanted: Collection[str]) -> str | None:
    """`usual` is what the extension suggests. Without one, the file may be lines of prose."""
    evidence = {each: Evidence.of(start, each, wanted) for each in (usual or "") + DELIMITERS}
    delimiter = max(evidence, key=evidence.__getitem__)
    is_header, is_steady, known_names, is_tight, in_first_row, rows = evidence[delimiter]
    if is_header or (known_names and is_steady):
        return delimiter
    if is_steady and is_tight and (rows >= _ENOUGH_ROWS or delimiter == "\t"):
        return delimiter
    if usual is None or has_lone_column(start):
        return None
    return delimiter if known_names or is_steady or (is_tight and in_first_row) else None


def has_lone_column(start: str) -> bool:
    """Whether the first line is the name of a column of texts, whose commas are then text."""
    return any(is_text_name(line.strip(' "')) for line in start.strip().splitlines()[:1])
