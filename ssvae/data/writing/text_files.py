"""JSON Lines, CSV and TSV, gzipped or not."""

import csv
import gzip
from collections.abc import Callable
from pathlib import Path
from typing import Any, TextIO

from ssvae.base.files import format_extension
from ssvae.data.reading.cells import guarded
from ssvae.data.reading.json_values import format_json
from ssvae.data.writing.cells import Columns, Rows, cell_text

_DELIMITERS = {".csv": ",", ".tsv": "\t"}
TEXT_EXTENSIONS = (*_DELIMITERS, ".jsonl", ".ndjson")


def write_text_file(path: Path, columns: Columns, rows: Rows) -> None:
    extension = format_extension(path)
    # Without a byte-order mark, Excel reads a CSV in the system's legacy encoding.
    encoding = "utf-8-sig" if extension == ".csv" else "utf-8"
    opener: Callable[..., Any] = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "wt", encoding=encoding, errors="backslashreplace", newline="") as file:
        if extension not in _DELIMITERS:
            write_json_lines(file, rows)
            return
        writer = csv.writer(file, delimiter=_DELIMITERS[extension])
        writer.writerow(map(table_cell, columns))
        writer.writerows([table_cell(row.get(name)) for name in columns] for row in rows)


def write_json_lines(file: TextIO, rows: Rows) -> None:
    for row in rows:
        file.write(format_json(row) + "\n")


def table_cell(value: Any) -> str:
    return guarded(cell_text(value).replace("\0", "\ufffd"))  # A table cannot hold a NUL.
