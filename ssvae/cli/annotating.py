"""Copies files' rows to the output, with columns of results added."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from tqdm import tqdm

from ssvae.base.chunks import chunks
from ssvae.data.reading import Data
from ssvae.data.writing import write_rows
from ssvae.data.writing.cells import Columns

Annotate = Callable[[list[str]], Iterable[Sequence[Any]]]


def columns_of(data: Data) -> dict[str, Any]:
    """A column keeps its Parquet type, if all the files that have it agree."""
    columns: dict[str, Any] = {}
    for source in data.sources:
        for name in source.survey.columns:
            kind = source.table.types.get(name, str)
            columns[name] = kind if str(columns.get(name, kind)) == str(kind) else str
    return columns


class Header(NamedTuple):
    """The files' own columns, and then the added ones."""

    columns: dict[str, Any]
    renamed: dict[str, str]  # the output's name for each of the files' own
    added: list[str]

    @classmethod
    def of(cls, data: Data, added: Columns, terminal: TextIO) -> "Header":
        columns = columns_of(data)
        names = {name: name for name in columns}
        for name in added:
            if name in names:
                while names[name] in added or names[name] in columns:
                    names[name] = f"input_{names[name]}"
                print(f"The file's own column {name!r} is kept as {names[name]!r}.", file=terminal)
        own = {names[name]: kind for name, kind in columns.items()}
        return cls(own | dict(added), names, list(added))

    def row(self, cells: dict[str, Any], values: Sequence[Any]) -> dict[str, Any]:
        kept = {self.renamed[name]: cell for name, cell in cells.items()}
        return kept | dict(zip(self.added, values, strict=True))


def write_annotated(
    data: Data, added: Columns, annotate: Annotate, out: Path | None, terminal: TextIO
) -> None:
    """`annotate` takes some texts and gives, for each, a value for every name in `added`."""
    header = Header.of(data, added, terminal)

    def rows() -> Iterator[dict[str, Any]]:
        for source in data.sources:
            for chunk in chunks(source.table):
                results = annotate([source.text(row) for row in chunk])
                for row, values in zip(chunk, results, strict=True):
                    yield header.row(row.cells, values)

    # The bar shows only on a terminal, and not among rows that are printed there too.
    hidden = None if out else True
    total = sum(source.survey.rows for source in data.sources)
    with tqdm(rows(), total=total, unit="row", file=terminal, disable=hidden, leave=False) as bar:
        write_rows(bar, header.columns, out)
