"""Parquet, a row group at a time."""

from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

from ssvae.base.chunks import chunks
from ssvae.data.writing.cells import Columns, Rows, cell_text

_GROUP_ROWS = 20_000
_TYPES = {
    str: pa.string(),
    float: pa.float64(),
    list[str]: pa.list_(pa.string()),
    list[float]: pa.list_(pa.float32()),
    dict[str, float]: pa.map_(pa.string(), pa.float64()),
}


def write_parquet(path: Path, columns: Columns, rows: Rows) -> None:
    schema = pa.schema({name: _TYPES.get(kind, kind) for name, kind in columns.items()})
    with parquet.ParquetWriter(path, schema) as writer:
        for chunk in chunks(rows, _GROUP_ROWS):
            table = {}
            for name, kind in columns.items():
                values = [row.get(name) for row in chunk]
                if kind is str:
                    values = [None if value is None else cell_text(value) for value in values]
                elif kind == dict[str, float]:
                    values = [value and list(value.items()) for value in values]
                table[name] = values
            writer.write_table(pa.table(table, schema))
