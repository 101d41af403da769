"""Writes rows of results, in the format that the file's extension names."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ssvae.base.errors import InputError
from ssvae.base.files import check_writable_file, format_extension, replacing
from ssvae.data.writing.cells import Columns, Rows
from ssvae.data.writing.text_files import TEXT_EXTENSIONS, write_json_lines, write_text_file
from ssvae.data.writing.workbook import write_workbook


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    """Raises InputError unless `write_rows` can write `path` without touching `inputs`."""
    check_writable_file(path, inputs)
    if format_extension(path) not in TEXT_EXTENSIONS and path.suffix.lower() not in (
        ".xlsx",
        ".parquet",
    ):
        raise InputError(
            f"{path}: the output's name must end in .csv, .tsv, .xlsx, .parquet or .jsonl"
        )


def write_rows(
    rows: Rows,
    columns: Columns,
    path: Path | None,
    choices: Mapping[str, Sequence[str]] | None = None,
) -> None:
    """Streams to `path`, which changes only on success, or as JSON Lines to standard output.

    In a workbook, each column in `choices` gets a drop-down of them.
    """
    if path is None:
        write_json_lines(sys.stdout, rows)
        return
    with replacing(path) as draft:
        if path.suffix.lower() == ".xlsx":
            write_workbook(draft, columns, rows, choices or {})
        elif path.suffix.lower() == ".parquet":
            from ssvae.data.writing.parquet import write_parquet  # pyarrow is slow to import

            write_parquet(draft, columns, rows)
        else:
            write_text_file(draft, columns, rows)


def short_floats(values: np.ndarray) -> list[Any]:
    """Nested lists whose numbers print with only the digits that a float32 holds."""
    return values.astype(np.float32).astype(str).astype(float).tolist()
