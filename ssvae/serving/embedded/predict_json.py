"""The JSON of TF Serving's predict API, in its row form and its column form."""

import base64
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import orjson

from ssvae.runtime.columns import input_name, picked
from ssvae.serving.embedded.servable import Columns, Refusal, Signature, Tensor

DEFAULT_SIGNATURE, BY_COLUMN = "serving_default", "columns"
MAX_ROWS = 10_000  # as in batching.config
# Parsing holds up every other request, and its time goes by the values, not the bytes.
MAX_VALUES = 20 * MAX_ROWS
_ROWS_A_PART = 64
_LARGEST_FLOAT = float(np.finfo(np.float32).max)


class PredictRequest(NamedTuple):
    signature: str
    inputs: Columns
    by_rows: bool


def read_request(body: bytes, signatures: Mapping[str, Signature]) -> PredictRequest:
    """Every input of every signature is a flat list, so a nested one is refused."""
    if len(body) > MAX_VALUES and _count_values(body) > MAX_VALUES:
        raise Refusal(f"the body has too many values; the limit is {MAX_ROWS:,} rows", 413)
    try:
        request = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise Refusal(f"the body is not valid JSON: {error}") from error
    if not isinstance(request, dict) or ("instances" in request) == ("inputs" in request):
        raise Refusal('the body must be an object with either "instances" or "inputs"')
    name = request.get("signature_name", "")
    if (
        not isinstance(name, str)
        or (name := name or _signature_for(request, signatures)) not in signatures
    ):
        raise Refusal(f'"signature_name" must be one of: {", ".join(sorted(signatures))}')
    tensors, by_rows = signatures[name].inputs, "instances" in request
    if by_rows:
        rows = _listed(request["instances"], "instances")
        if name == BY_COLUMN:
            rows = [_by_column(row, tensors, f"instance {at}") for at, row in enumerate(rows)]
        named = [_named(row, tensors, f"instance {index}") for index, row in enumerate(rows)]
        lists = {key: [row[key] for row in named] for key in tensors}
    else:
        given = request["inputs"]
        if name == BY_COLUMN and isinstance(given, dict):
            given = {input_name(key): values for key, values in given.items()}
        given = _named(given, tensors, '"inputs"')
        lists = {key: _listed(given[key], key) for key in tensors}
        if len({len(values) for values in lists.values()}) > 1:
            raise Refusal("every input must have the same number of values")
    columns = {key: _column(values, key, tensors[key].dtype) for key, values in lists.items()}
    return PredictRequest(name, columns, by_rows)


def write_answer(outputs: Columns, by_rows: bool) -> Iterator[bytes]:
    """In small parts, since a whole one may take seconds. A lone output goes without its name."""
    yield b'{"predictions":' if by_rows else b'{"outputs":'
    if by_rows or len(outputs) == 1:
        yield from _list_of_rows(outputs)
    else:
        for index, (key, column) in enumerate(outputs.items()):
            yield (b"," if index else b"{") + orjson.dumps(key) + b":"
            yield from _list_of_rows({key: column})
        yield b"}"
    yield b"}"


def _list_of_rows(columns: Columns) -> Iterator[bytes]:
    for start in range(0, len(next(iter(columns.values()))), _ROWS_A_PART):
        parts = (column[start : start + _ROWS_A_PART] for column in columns.values())
        lists = [
            each.tolist() if each.dtype == object else np.ascontiguousarray(each) for each in parts
        ]
        rows: Any = lists[0]
        if len(lists) > 1:
            rows = [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]
        content = orjson.dumps(rows, bytes.decode, orjson.OPT_SERIALIZE_NUMPY)
        yield (b"," if start else b"[") + content[1:-1]
    yield b"]"


def _count_values(body: bytes) -> int:
    """Roughly, and without parsing: the commas and the opening brackets that are in no string."""
    unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    between_strings = b"".join(unescaped.split(b'"', 2 * MAX_VALUES)[::2])
    return sum(map(between_strings.count, b",[{"))


def _listed(values: Any, key: str) -> list[Any]:
    if not isinstance(values, list) or not values:
        raise Refusal(f'"{key}" must be a list of one value or more')
    if len(values) > MAX_ROWS:
        raise Refusal(f'"{key}" has {len(values):,} values; the limit is {MAX_ROWS:,}', 413)
    return values


def _signature_for(request: dict[str, Any], signatures: Mapping[str, Signature]) -> str:
    """Unlike TF Serving, this server tells from the keys that the texts come in parts."""
    rows = request.get("instances", [request.get("inputs")])
    first = rows[0] if isinstance(rows, list) and rows else None
    has_parts = isinstance(first, dict) and first.keys() not in ({"text"}, {"b64"})
    return BY_COLUMN if has_parts and BY_COLUMN in signatures else DEFAULT_SIGNATURE


def _by_column(row: Any, tensors: Mapping[str, Tensor], subject: str) -> dict[str, Any]:
    """Null is an empty part, as is one that is left out."""
    try:
        values = picked(row if isinstance(row, dict) else {}, list(tensors))
    except ValueError as error:
        raise Refusal(f"{subject} lacks a key: {error}") from error
    return {key: "" if value is None else value for key, value in zip(tensors, values, strict=True)}


def _named(value: Any, tensors: Mapping[str, Tensor], subject: str) -> dict[str, Any]:
    """A lone input may go without its name."""
    is_named = isinstance(value, dict) and not _is_binary(value)
    if not is_named and len(tensors) == 1:
        return dict.fromkeys(tensors, value)
    if not is_named or value.keys() != tensors.keys():
        raise Refusal(f"{subject} must be an object with exactly these keys: {', '.join(tensors)}")
    return value


def _is_binary(value: Any) -> bool:
    return isinstance(value, dict) and len(value) == 1 and isinstance(value.get("b64"), str)


def _column(values: list[Any], key: str, dtype: str) -> np.ndarray:
    convert, numpy_type, wanted = _TYPES[dtype]
    column = np.empty(len(values), numpy_type)
    for index, value in enumerate(values):
        if (converted := convert(value)) is None:
            nested = ", not a nested list" if isinstance(value, list) else ""
            raise Refusal(f'value {index} of "{key}" must be {wanted}{nested}')
        column[index] = converted
    return column


def _string(value: Any) -> bytes | None:
    if isinstance(value, str):
        return value.encode()
    if not _is_binary(value):
        return None
    try:
        # TF Serving takes it with its padding or without.
        bare = value["b64"].rstrip("=")
        return base64.b64decode(bare + "=" * (-len(bare) % 4), validate=True)
    except ValueError:
        return None


# These test the exact type, since Python counts true and false among the numbers.
def _integer(value: Any) -> int | None:
    return value if type(value) is int and -(2**63) <= value < 2**63 else None


def _number(value: Any) -> float | None:
    return value if type(value) in (int, float) and abs(value) <= _LARGEST_FLOAT else None


_TYPES = {
    "DT_STRING": (_string, object, 'a string, or {"b64": ...} with valid base 64'),
    "DT_INT64": (_integer, np.int64, "a whole number that fits in 64 bits"),
    "DT_FLOAT": (_number, np.float32, "a number that fits in a float32"),
}
