"""Other libraries' columns, tables and data sets as plain Python. None of them is imported."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ssvae.base.errors import InputError


class Contents(NamedTuple):
    rows: list[Any]  # a list for each row, if there is a `width`
    width: int | None = None  # of a table
    names: tuple[Any, ...] = ()  # of its columns, if they have any
    is_dataset: bool = False  # which holds texts and labels side by side


def contents_of(values: Any, argument: str, in_order: bool = True) -> Contents:
    """Iterating would often succeed, and give letters, column names or whole columns.

    A set is refused if the rows must be `in_order`, to be matched with others.
    """
    if _is_a(values, "tensorflow", "data", "Dataset"):
        return _tf_dataset(values, argument)
    if _is_a(values, "datasets", "Dataset") or _is_a(values, "datasets", "IterableDataset"):
        return _records(list(values.with_format(None)))
    if _is_a(values, "polars", "DataFrame"):
        return Contents(list(map(list, values.rows())), values.width, tuple(values.columns))
    if _is_a(values, "pyarrow", "Table") or _is_a(values, "pyarrow", "RecordBatch"):
        rows = zip(*(column.to_pylist() for column in values.columns), strict=True)
        return Contents(list(map(list, rows)), values.num_columns, tuple(values.schema.names))
    if _is_a(values, "pyarrow", "Array") or _is_a(values, "pyarrow", "ChunkedArray"):
        return Contents(values.to_pylist())
    if _is_a(values, "polars", "Series"):
        return Contents(values.to_list())
    if _is_a(values, "tensorflow", "RaggedTensor"):
        return Contents(_tensor_values(values))
    if _is_a(values, "scipy.sparse", "spmatrix") or _is_a(values, "scipy.sparse", "sparray"):
        values = values.toarray()
    if hasattr(values, "__array__"):
        return _array(values, argument)
    is_table = any(hasattr(type(values), name) for name in ("columns", "column_names", "shape"))
    is_unordered = in_order and isinstance(values, set | frozenset)
    is_iterable = isinstance(values, Iterable) and not isinstance(values, str | bytes | Mapping)
    if is_table or is_unordered or not is_iterable:
        raise InputError(f"{argument} must be a list, not of type {type(values).__name__}")
    return Contents(list(values))


def plain(value: Any) -> Any:
    """One of NumPy's scalars, or a tensor, as Python's value or list."""
    if type(value) in (str, int):
        return value
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if _is_a(value, "tensorflow", "Tensor"):
        return _tensor_values(value)
    return value


def _is_a(value: Any, module: str, *names: str) -> bool:
    """No object has a class of a module that is not loaded."""
    kind: Any = sys.modules.get(module)
    for name in names:
        kind = getattr(kind, name, None)
    return isinstance(kind, type) and isinstance(value, kind)


def _array(values: Any, argument: str) -> Contents:
    array = np.asarray(values.numpy() if _is_tensor(values) else values, object)
    if array.ndim not in (1, 2):
        raise InputError(
            f"{argument} must be a list, not a {type(values).__name__} of {array.ndim} dimensions"
        )
    rows = _decoded(array.tolist()) if _is_tensor(values) else array.tolist()
    if array.ndim == 1:
        return Contents(rows)
    return Contents(rows, array.shape[1], tuple(getattr(values, "columns", ())))


def _is_tensor(values: Any) -> bool:
    return _is_a(values, "tensorflow", "Tensor") or _is_a(values, "tensorflow", "Variable")


def _decoded(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_decoded, value))
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _tensor_values(tensor: Any) -> Any:
    if _is_a(tensor, "tensorflow", "RaggedTensor"):
        return _decoded(tensor.to_list())
    array = np.asarray(tensor.numpy(), object)
    # Keras's batches have the shape [texts, 1].
    return _decoded((array[:, 0] if array.shape[1:] == (1,) else array).tolist())


def _records(records: list[dict[str, Any]]) -> Contents:
    names = tuple(records[0]) if records else ("text",)
    return Contents(
        [[each.get(name) for name in names] for each in records], len(names), names, True
    )


def _tf_dataset(dataset: Any, argument: str) -> Contents:
    """Of values, of (text, label) pairs or of dicts; in batches or not."""
    tf = sys.modules["tensorflow"]
    if dataset.cardinality() == tf.data.INFINITE_CARDINALITY:
        raise InputError(f"{argument} is a tf.data.Dataset that never ends; leave out its repeat()")
    spec = dataset.element_spec
    if isinstance(spec, tuple) and len(spec) == 2:
        specs = dict(zip(("text", "label"), spec, strict=True))
    else:
        specs = dict(spec) if isinstance(spec, Mapping) else {"": spec}
    if not all(isinstance(each, tf.TensorSpec | tf.RaggedTensorSpec) for each in specs.values()):
        raise InputError(
            f"{argument} is a tf.data.Dataset, but not of texts, (text, label) pairs or flat dicts"
        )

    def records() -> Iterator[dict[str, Any]]:
        for element in dataset:
            parts = [element[name] for name in specs] if isinstance(spec, Mapping) else element
            parts = [parts] if "" in specs else parts
            cells = [_tensor_values(part) for part in parts]
            is_batch = all(isinstance(cell, list) for cell in cells)
            for row in zip(*cells, strict=True) if is_batch else [cells]:
                yield dict(zip(specs, row, strict=True))

    found = list(records())
    return Contents([each[""] for each in found]) if "" in specs else _records(found)
