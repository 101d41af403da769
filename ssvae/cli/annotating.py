"""Copies a file's rows to the output, with columns of results added."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

from tqdm import tqdm

from ssvae.chunks import chunks
from ssvae.reading.source import Source
from ssvae.writing import write_rows

Annotate = Callable[[list[str]], Iterable[Sequence[Any]]]


def write_annotated(
    source: Source, added: Sequence[str], annotate: Annotate, out: Path | None, terminal: TextIO
) -> None:
    """`annotate` takes some texts and gives, for each, a value for every name in `added`."""
    names = {name: name for name in source.survey.columns}
    for name in added:
        if name in names:
            while names[name] in added or names[name] in source.survey.columns:
                names[name] = f"input_{names[name]}"
            print(f"The file's own column {name!r} is kept as {names[name]!r}.", file=terminal)

    def rows() -> Iterator[dict[str, Any]]:
        for chunk in chunks(source.table):
            results = annotate([source.text(row) for row in chunk])
            for row, values in zip(chunk, results, strict=True):
                kept = {names[name]: cell for name, cell in row.cells.items()}
                yield kept | dict(zip(added, values, strict=True))

    # The bar shows only on a terminal, and not among rows that are printed there too.
    hidden = None if out else True
    total = source.survey.rows
    with tqdm(rows(), total=total, unit="row", file=terminal, disable=hidden, leave=False) as bar:
        write_rows(bar, [*names.values(), *added], out)
