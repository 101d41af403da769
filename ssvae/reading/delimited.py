"""CSV and TSV."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, zip_longest
from pathlib import Path

from ssvae.errors import InputError
from ssvae.reading.lines import read_lines
from ssvae.reading.names import is_text_name
from ssvae.reading.rows import Row

_DELIMITERS = ",\t;|"
_DECLARATION = re.compile(f"sep=([{_DELIMITERS}])")  # a first line written for Excel
_NO_DELIMITER = "\x1f"
_LONGEST_CELL = 2**31 - 1


class _MalformedRowError(InputError):
    pass


class Delimited:
    """A table with a header. `delimiter` is assumed unless the header uses another."""

    def __init__(self, path: Path, encoding: str, delimiter: str) -> None:
        csv.field_size_limit(_LONGEST_CELL)
        self.path = path
        self.encoding = encoding
        header = next((line for line in read_lines(path, encoding) if line.strip()), "")
        declared = _DECLARATION.fullmatch(header.rstrip("\r\n"))
        self.skipped_records = 1 if declared else 0
        self.delimiter = declared[1] if declared else _find_delimiter(header, delimiter)
        self.spaced = header.count(self.delimiter + " ") == header.count(self.delimiter) > 0
        self.quoted = "\t" not in (delimiter, self.delimiter) or self._quotes_are_syntax()

    def __iter__(self) -> Iterator[Row]:
        records = islice(self._records(self.quoted), self.skipped_records, None)
        names = next((self._names(line, cells) for line, cells in records if any(cells)), [])
        for line, cells in records:
            if any(cell.strip() for cell in cells[len(names) :]):
                raise InputError(
                    f"{self.path}, line {line}: {len(cells)} cells, but the header has "
                    f"{len(names)}; the header must come first, and a cell that holds "
                    f"{self.delimiter!r} needs double quotes"
                )
            # Editors trim the delimiters after a row's last value.
            yield Row(line, dict(zip_longest(names, cells[: len(names)], fillvalue="")))

    def _records(self, quoted: bool) -> Iterator[tuple[int, list[str]]]:
        """The cells of each record that is not a blank line, with the line that it begins on."""
        reader = csv.reader(
            read_lines(self.path, self.encoding),
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            skipinitialspace=self.spaced,
            strict=True,
        )
        line = 1
        try:
            for cells in reader:
                if cells and not (len(cells) == 1 and cells[0].isspace()):
                    yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            problem = (
                "a NUL byte, which a table cannot hold"
                if "NUL" in str(error)
                else 'a quoted cell is not closed properly; inside one, write " as ""'
            )
            raise _MalformedRowError(f"{self.path}, line {line}: {problem}") from error

    def _names(self, line: int, cells: list[str]) -> list[str]:
        names = [cell.strip() or f"column {number}" for number, cell in enumerate(cells, start=1)]
        name, count = Counter(names).most_common(1)[0]
        if count > 1:
            raise InputError(f"{self.path}, line {line}: {count} columns are named {name!r}")
        return names

    def _quotes_are_syntax(self) -> bool:
        """Spreadsheets quote a TSV's cells; scripts mostly do not, and their quotes are text.

        Two stray quotes can look like one cell that spans the rows between them. Such a cell
        holds those rows' tabs, which tells it from a text with line breaks.
        """
        swallows_rows = False
        try:
            for _, cells in self._records(quoted=True):
                for cell in cells:
                    if "\n" in cell or "\r" in cell:
                        if self.delimiter not in cell and self.delimiter != _NO_DELIMITER:
                            return True
                        swallows_rows = True
        except _MalformedRowError:
            return False
        return not swallows_rows


def _find_delimiter(header: str, usual: str) -> str:
    if is_text_name(header.strip().strip('"')):
        return _NO_DELIMITER  # The texts are the only column, so their commas are text.
    unquoted = "".join(header.split('"')[::2])
    return max(usual + _DELIMITERS, key=unquoted.count)
