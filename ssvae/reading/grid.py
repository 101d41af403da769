"""Records of cells, from a CSV or a sheet, as rows of named cells."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from ssvae.errors import InputError
from ssvae.reading.cells import as_text
from ssvae.reading.header import find_header
from ssvae.reading.rows import Row
from ssvae.wording import counted, listed

Record = tuple[int, list[Any]]  # the line that it begins on, and its cells

_SAMPLE_ROWS = 1000


class Grid:
    def __init__(
        self, path: Path, records: Callable[[], Iterator[Record]], wanted: Collection[str]
    ) -> None:
        self.path = path
        self.records = records
        self.notes: list[str] = []
        stripped = ((line, [as_text(cell).strip() for cell in cells]) for line, cells in records())
        sample = list(islice((record for record in stripped if any(record[1])), _SAMPLE_ROWS))
        index = find_header([cells for _, cells in sample], wanted)
        if index is None:
            self.header_line, cells = 0, [""] * max((len(cells) for _, cells in sample), default=0)
            self.notes.append("no header row")
        else:
            self.header_line, cells = sample[index]
        if index:
            title = listed([next(filter(None, sample[0][1]))])
            self.notes.append(f"{counted(index, 'row')} above the header left out ({title})")
        self.names = [cell or f"column {number}" for number, cell in enumerate(cells, start=1)]
        for name, count in Counter(self.names).most_common(1):
            if count > 1:
                raise InputError(
                    f"{path}, line {self.header_line}: {count} columns are named {name!r}"
                )

    def __iter__(self) -> Iterator[Row]:
        width = len(self.names)
        for line, cells in self.records():
            if line <= self.header_line:
                continue
            if any(as_text(cell).strip() for cell in cells[width:]):
                raise InputError(
                    f"{self.path}, line {line}: {len(cells)} cells, but the table has "
                    f"{counted(width, 'column')}; a cell with the separator in it needs quotes"
                )
            # Editors trim the delimiters after a row's last value.
            yield Row(line, dict(zip_longest(self.names, cells[:width], fillvalue="")))
