"""Parquet files, streamed a batch at a time."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

from ssvae.base.errors import InputError
from ssvae.base.files import open_bytes
from ssvae.data.reading.rows import Row, Table
from ssvae.data.reading.tools.hugging_face import class_names, named

_BATCH_ROWS = 2048


class Parquet(Table):
    def __init__(self, path: Path, classes: Collection[str]) -> None:
        self.path, self.notes = path, []
        with self._open() as file:
            self.types = {field.name: field.type for field in file.schema_arrow}
            self.class_names = class_names(file.schema_arrow.metadata, classes)

    def __iter__(self) -> Iterator[Row]:
        with self._open() as file:
            rows = (row for batch in file.iter_batches(_BATCH_ROWS) for row in batch.to_pylist())
            for number, cells in enumerate(rows, start=1):
                meant = {key: named(cells.get(key), x) for key, x in self.class_names.items()}
                yield Row(number, cells, {key: [x] * (x is not None) for key, x in meant.items()})

    @contextmanager
    def _open(self) -> Iterator[parquet.ParquetFile]:
        with open_bytes(self.path) as file:
            try:
                yield parquet.ParquetFile(file)
            except (pa.ArrowException, OSError) as error:
                raise InputError(f"{self.path} is cut short or damaged ({error})") from error
