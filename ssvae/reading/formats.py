"""Chooses a file's reader by its extension."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from ssvae.errors import InputError
from ssvae.files import format_extension, open_bytes
from ssvae.reading.delimited import Delimited
from ssvae.reading.json_lines import JsonLines
from ssvae.reading.rows import Table

_READERS: dict[str, Callable[[Path, str], Table]] = {
    ".csv": partial(Delimited, delimiter=","),
    ".tsv": partial(Delimited, delimiter="\t"),
    ".tab": partial(Delimited, delimiter="\t"),
    ".jsonl": JsonLines,
    ".ndjson": JsonLines,
    ".json": JsonLines,
}
# Zip (xlsx, ods), old Excel and Parquet, which are sometimes renamed to .csv.
_BINARY_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1")


def open_table(path: Path, encoding: str) -> Table:
    with open_bytes(path) as file:
        is_binary = file.read(4) in _BINARY_SIGNATURES
    extension = format_extension(path)
    if is_binary or extension not in _READERS:
        raise InputError(
            f"{path}: this format is not read; save it as CSV (.csv), TSV (.tsv) or "
            "JSON Lines (.jsonl), gzipped or not"
        )
    return _READERS[extension](path, encoding)
