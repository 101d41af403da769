"""CSV and TSV."""

import csv
import re
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

from ssvae.base.errors import InputError
from ssvae.base.limits import LONGEST_LINE
from ssvae.data.reading.cells import unguarded
from ssvae.data.reading.delimiter import DELIMITERS, find_delimiter, has_lone_column
from ssvae.data.reading.grid import Grid
from ssvae.data.reading.lines import read_lines

_DECLARATION = re.compile(f"sep=([{DELIMITERS}])")  # a first line written for Excel
_NO_DELIMITER = "\x1f"


class _MalformedRowError(InputError):
    pass


def open_delimited(
    path: Path, encoding: str, start: str, usual: str | None, wanted: Collection[str]
) -> Grid | None:
    """`start` is the file's. None if it has no `usual` delimiter, and is no table."""
    csv.field_size_limit(LONGEST_LINE)
    first_line = next(iter(start.strip().splitlines()), "")
    declared = _DECLARATION.fullmatch(first_line)
    delimiter = declared[1] if declared else find_delimiter(start, usual, wanted)
    if delimiter is None and usual is None and not has_lone_column(start):
        return None
    dialect = _Dialect(path, encoding, delimiter or _NO_DELIMITER, first_line)
    quoted = "\t" not in (usual, delimiter) or dialect.quotes_are_syntax()
    return Grid(path, lambda: islice(dialect.rejoined(quoted), bool(declared), None), wanted)


def lone_cells(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    """Of a CSV of one column, each after its line's number."""
    csv.field_size_limit(LONGEST_LINE)
    records = _Dialect(path, encoding, _NO_DELIMITER, "").records(quoted=True)
    return ((line, cells[0]) for line, cells, _ in records)


class _Dialect:
    def __init__(self, path: Path, encoding: str, delimiter: str, first_line: str) -> None:
        self.path, self.encoding, self.delimiter = path, encoding, delimiter
        self.spaced = first_line.count(delimiter + " ") == first_line.count(delimiter) > 0

    def rejoined(self, quoted: bool) -> Iterator[tuple[int, list[str]]]:
        """A bare carriage return is text, if the pieces on both sides of it fit in one row."""
        width, may_be_text = 0, False
        held: tuple[int, list[str]] | None = None
        for line, cells, ends_in_return in self.records(quoted):
            if held and len(held[1]) + len(cells) - 1 <= width:
                line, (*before, cut) = held
                cells = [*before, f"{cut}\r{cells[0]}", *cells[1:]]
            elif held:
                yield held
            may_be_text = may_be_text if width else not ends_in_return  # Else all lines end so.
            width = max(width, len(cells))
            held = (line, cells) if ends_in_return and may_be_text else None
            if not held:
                yield line, cells
        if held:
            yield held

    def records(self, quoted: bool) -> Iterator[tuple[int, list[str], bool]]:
        """Each that is not a blank line: its first line, its cells, and if a bare CR ends it."""
        last = ""
        reader = csv.reader(
            (last := each for each in read_lines(self.path, self.encoding)),
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            skipinitialspace=self.spaced,
            strict=True,
        )
        line = 1
        try:
            for cells in reader:
                if cells and not (len(cells) == 1 and cells[0].isspace()):
                    yield line, list(map(unguarded, cells)), last.endswith("\r")
                line = reader.line_num + 1
        except csv.Error as error:
            problem = 'a quoted cell is not closed properly; inside one, write " as ""'
            if "NUL" in str(error):
                problem = "a NUL byte, which a table cannot hold"
            elif "limit" in str(error):
                problem = f"a cell is longer than the limit of {LONGEST_LINE:,} characters"
            raise _MalformedRowError(f"{self.path}, line {line}: {problem}") from error

    def quotes_are_syntax(self) -> bool:
        """Spreadsheets quote a TSV's cells; scripts mostly do not, and their quotes are text.

        Two stray quotes can look like one cell that spans the rows between them. Such a cell
        holds those rows' tabs, which tells it from a text with line breaks, unless they are too
        many for a row.
        """
        swallows_rows = False
        try:
            for _, cells, _ in self.records(quoted=True):
                for cell in cells:
                    if "\n" in cell or "\r" in cell:
                        if self.delimiter not in cell and self.delimiter != _NO_DELIMITER:
                            return True
                        swallows_rows = True
        except _MalformedRowError:
            return False
        return not swallows_rows or self._width(quoted=False) > self._width(quoted=True)

    def _width(self, quoted: bool) -> int:
        return max(len(cells) for _, cells, _ in self.records(quoted))
