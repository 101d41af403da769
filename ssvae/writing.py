"""Writes rows of results as JSON Lines, CSV or TSV."""

import csv
import gzip
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from ssvae.errors import InputError
from ssvae.files import check_writable_file, format_extension, replacing
from ssvae.reading.json_lines import format_json

Rows = Iterable[Mapping[str, Any]]

# Spreadsheets run a cell that begins like this as a formula, unless it is a plain number.
_FORMULA = re.compile(r"(?![+-]\d*\.?\d+([eE][+-]?\d+)?\Z)[=+\-@\t\r].", re.DOTALL)


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    """Raises InputError unless `write_rows` can write `path` without touching `inputs`."""
    check_writable_file(path, inputs)
    if format_extension(path) not in _WRITERS:
        raise InputError(f"{path}: the output's name must end in .jsonl, .csv or .tsv")


def write_rows(rows: Rows, columns: Sequence[str], path: Path | None) -> None:
    """Streams to `path`, which changes only on success, or as JSON Lines to standard output."""
    if path is None:
        _write_json_lines(sys.stdout, columns, rows)
        return
    extension = format_extension(path)
    # Without a byte-order mark, Excel reads a CSV in the system's legacy encoding.
    encoding = "utf-8-sig" if extension == ".csv" else "utf-8"
    opener: Callable[..., Any] = gzip.open if path.suffix.lower() == ".gz" else open
    with (
        replacing(path) as draft,
        opener(draft, "wt", encoding=encoding, errors="backslashreplace", newline="") as file,
    ):
        _WRITERS[extension](file, columns, rows)


def short_floats(values: np.ndarray) -> list[Any]:
    """Nested lists whose numbers print with only the digits that a float32 holds."""
    return values.astype(np.float32).astype(str).astype(float).tolist()


def _write_json_lines(file: TextIO, columns: Sequence[str], rows: Rows) -> None:
    for row in rows:
        file.write(format_json(row) + "\n")


def _write_delimited(file: TextIO, columns: Sequence[str], rows: Rows, delimiter: str) -> None:
    writer = csv.writer(file, delimiter=delimiter)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(name)) for name in columns] for row in rows)


def _cell(value: Any) -> str:
    if value is None:
        return ""
    text = value if isinstance(value, str) else format_json(value)
    return "'" + text if _FORMULA.match(text) else text


_WRITERS: dict[str, Callable[[TextIO, Sequence[str], Rows], None]] = {
    ".jsonl": _write_json_lines,
    ".ndjson": _write_json_lines,
    ".csv": partial(_write_delimited, delimiter=","),
    ".tsv": partial(_write_delimited, delimiter="\t"),
}
