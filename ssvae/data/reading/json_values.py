"""JSON, with numbers kept as they were spelt."""

import json
import math
from typing import Any


class Number(str):
    """A JSON number as typed, so that the label 1.10 does not become 1.1."""


# Python writes a missing value from pandas as NaN.
parse_json = json.JSONDecoder(
    parse_int=Number,
    parse_float=Number,
    parse_constant=lambda name: None if name == "NaN" else name,
    strict=False,
).decode


def format_json(value: Any) -> str:
    """The inverse of `parse_json`."""
    if isinstance(value, Number):
        return value
    if isinstance(value, dict):
        pairs = (f"{format_json(key)}: {format_json(item)}" for key, item in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(format_json, value)) + "]"
    if isinstance(value, float) and not math.isfinite(value):
        return "null"
    return json.dumps(value, ensure_ascii=False, default=str)
