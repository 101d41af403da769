"""What every format is written from."""

from collections.abc import Iterable, Mapping
from typing import Any

from ssvae.data.reading.cells import as_text
from ssvae.data.reading.json_values import format_json

Rows = Iterable[Mapping[str, Any]]
# Each column's type: one of Python's, such as `list[str]`, or of Arrow's. Only Parquet needs it.
Columns = Mapping[str, Any]


def cell_text(value: Any) -> str:
    return as_text(format_json(value) if isinstance(value, list | dict) else value)
