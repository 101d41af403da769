"""The JSON of TF Serving's predict API, in its row form and its column form."""

import base64
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import orjson

from ssvae.serving.embedded.servable import Columns, Refusal, Signature, Tensor

DEFAULT_SIGNATURE = "serving_default"
MOST_ROWS = 10_000  # as in batching.config
_LARGEST_FLOAT = float(np.finfo(np.float32).max)


class PredictRequest(NamedTuple):
    signature: str
    inputs: Columns
    by_rows: bool


def read_request(body: bytes, signatures: Mapping[str, Signature]) -> PredictRequest:
    """Every input of every signature is a flat list, so a nested one is refused."""
    try:
        request = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise Refusal(f"the body is not valid JSON: {error}") from error
    if not isinstance(request, dict) or ("instances" in request) == ("inputs" in request):
        raise Refusal('the body must be an object with either "instances" or "inputs"')
    name = request.get("signature_name", "")
    if not isinstance(name, str) or (name := name or DEFAULT_SIGNATURE) not in signatures:
        raise Refusal(f'"signature_name" must be one of: {", ".join(sorted(signatures))}')
    tensors, by_rows = signatures[name].inputs, "instances" in request
    if by_rows:
        rows = _listed(request["instances"], "instances")
        named = [_named(row, tensors, f"instance {index}") for index, row in enumerate(rows)]
        lists = {key: [row[key] for row in named] for key in tensors}
    else:
        given = _named(request["inputs"], tensors, '"inputs"')
        lists = {key: _listed(given[key], key) for key in tensors}
        if len({len(values) for values in lists.values()}) > 1:
            raise Refusal("every input must have the same number of values")
    columns = {key: _column(values, key, tensors[key].dtype) for key, values in lists.items()}
    return PredictRequest(name, columns, by_rows)


def write_answer(outputs: Columns, by_rows: bool) -> bytes:
    """A lone output goes without its name."""
    lists = {
        key: column.tolist() if column.dtype == object else np.ascontiguousarray(column)
        for key, column in outputs.items()
    }
    answer: Any = lists
    if len(lists) == 1:
        (answer,) = lists.values()
    elif by_rows:
        answer = [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    content = {"predictions" if by_rows else "outputs": answer}
    return orjson.dumps(content, bytes.decode, orjson.OPT_SERIALIZE_NUMPY)


def _listed(values: Any, key: str) -> list[Any]:
    if not isinstance(values, list) or not values:
        raise Refusal(f'"{key}" must be a list of one value or more')
    if len(values) > MOST_ROWS:
        raise Refusal(f'"{key}" has {len(values):,} values; the limit is {MOST_ROWS:,}', 413)
    return values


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
