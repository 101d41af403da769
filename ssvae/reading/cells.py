"""A cell's value as a text or as a label."""

import ast
import math
import re
from contextlib import suppress
from typing import Any

from ssvae.errors import InputError
from ssvae.examples import Label
from ssvae.reading.json_values import parse_json

_SURROGATE = re.compile("[\ud800-\udfff]")


def encodable(text: str) -> str:
    """Replaces half of a surrogate pair, as left by cutting an emoji, which UTF-8 cannot hold."""
    return str(text) if text.isascii() else _SURROGATE.sub("\ufffd", text)


def as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return encodable(cell)
    if cell is None:
        return ""
    if isinstance(cell, list | dict):
        raise InputError(
            f"expected text, not {'a list' if isinstance(cell, list) else 'an object'}"
        )
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, float):  # pandas turns whole numbers into these where some are missing
        return "" if math.isnan(cell) else repr(cell).removesuffix(".0")
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)


def as_label(cell: Any, separator: str | None) -> Label:
    if isinstance(cell, list):
        names = (as_text(item).strip() for item in cell)
        return tuple(dict.fromkeys(filter(None, names)))
    name = as_text(cell).strip()
    if not name:
        return None
    if (items := _written_list(name)) is not None:
        return as_label(items, None)
    return as_label(name.split(separator), None) if separator else name


def _written_list(cell: str) -> list[Any] | None:
    """A list inside a CSV's cell, as JSON or as pandas writes it. "[bug]" is just a name."""
    if cell.startswith("[") and cell.endswith("]"):
        with suppress(ValueError, RecursionError):
            return parse_json(cell)
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):
            items = ast.literal_eval(cell)
            if isinstance(items, list) and all(isinstance(item, str) for item in items):
                return items
    return None
