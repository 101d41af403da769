"""Records of cells, from a CSV or a sheet, as rows of named cells."""

from collections.abc import Callable, Collection, Iterator
from itertools import islice, pairwise, zip_longest
from pathlib import Path
from typing import Any

from ssvae.base.errors import InputError
from ssvae.base.wording import counted, listed
from ssvae.data.reading.cells import as_name
from ssvae.data.reading.header import find_header
from ssvae.data.reading.rows import Row, Table
from ssvae.data.reading.tools.surveys import extra_headings

Record = tuple[int, list[Any]]  # the line that it begins on, and its cells

_SAMPLE_ROWS = 1000


class Grid(Table):
    def __init__(
        self, path: Path, records: Callable[[], Iterator[Record]], wanted: Collection[str]
    ) -> None:
        self.path, self.records, self.notes = path, records, []
        stripped = ((line, list(map(as_name, cells))) for line, cells in records())
        sample = list(islice((record for record in stripped if any(record[1])), _SAMPLE_ROWS))
        set_apart = {
            index
            for index, ((above, cells), (line, _)) in enumerate(pairwise(sample), start=1)
            if line > above + 1 + "".join(cells).count("\n")
        }
        rows = [cells for _, cells in sample]
        extra = extra_headings(rows)
        index = 0 if extra else find_header(rows, set_apart, wanted)
        if index is None:
            self.header_line, cells = 0, [""] * max((len(cells) for _, cells in sample), default=0)
            self.notes.append("no header row")
        else:
            self.header_line, cells = sample[index]
        if index:
            title = listed([next(filter(None, sample[0][1]))])
            self.notes.append(f"{counted(index, 'row')} above the header left out ({title})")
        if extra:
            self.notes.append(f"{counted(extra, 'row')} of a survey's headings left out")
        self.last_heading = sample[extra][0] if extra else self.header_line
        self.header = cells
        self.names = self._distinct_names()

    def __iter__(self) -> Iterator[Row]:
        width, repeats = len(self.names), 0
        for line, cells in self.records():
            if line <= self.last_heading:
                continue
            if len(cells) > width and not _is_padded(cells, width):
                raise InputError(
                    f"{self.path}, line {line}: {len(cells)} cells, but the table has "
                    f"{counted(width, 'column')}; a cell with the separator in it needs quotes"
                )
            if width > 1 and self.header_line and cells == self.header:  # files joined with `cat`
                repeats += 1
                continue
            # Editors trim the delimiters after a row's last value.
            yield Row(line, dict(zip_longest(self.names, cells[:width], fillvalue="")))
        note = f"{counted(repeats, 'repeat')} of the header left out"
        if repeats and note not in self.notes:
            self.notes.append(note)

    def _distinct_names(self) -> list[str]:
        names: dict[str, None] = {}
        for number, cell in enumerate(self.header, start=1):
            name = cell or f"column {number}"
            while name in names:
                name += f" (column {number})"
            names[name] = None
        return list(names)


def _is_padded(cells: list[str], width: int) -> bool:
    """Whether the cells past `width` are only padding. In "hi, it broke," a comma split a text."""
    is_split = any(cell.startswith(" ") and cell.strip() for cell in cells[1:width])
    return not (is_split or "".join(cells[width:]).strip())
