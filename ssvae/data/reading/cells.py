"""A cell's value as a text or as a label."""

import ast
import math
import re
from contextlib import suppress
from typing import Any

from ssvae.base.errors import InputError
from ssvae.data.examples import BLANKS, Label, folded
from ssvae.data.reading.json_values import parse_json

_SURROGATE = re.compile("[\ud800-\udfff]")
# Spreadsheets run a cell that begins like this as a formula, unless it is a plain number. Those
# that have apostrophes before it match too, so that `unguarded` gives them back as they were.
_FORMULA = re.compile(r"'*(?![+-]\d*\.?\d+([eE][+-]?\d+)?\Z)[=+\-@\t\r].", re.DOTALL)
_NUMPY_GAP = re.compile(r"""(?<=[^\s,[]['"])\s+(?=['"])""")
_BRACKETS = ("[]", "{}", "()")
_YES = "1|1.|1.0|true|yes|y|x|checked|selected|✓|✔|☑|☒|✅|ja|wahr|oui|vrai|sí|verdadero"
_NO = "0|0.|0.0|false|no|n|unchecked|unselected|not selected|☐|nein|falsch|non|faux|falso"
_BITS = dict.fromkeys(_YES.split("|"), True) | dict.fromkeys(_NO.split("|"), False)
_NUMBERS = re.compile(r"([\d.\s]|True|False)+")  # which NumPy writes with no commas


def encodable(text: str) -> str:
    """Replaces half of a surrogate pair, as left by cutting an emoji, which UTF-8 cannot hold."""
    return str(text) if text.isascii() else _SURROGATE.sub("\ufffd", text)


def guarded(text: str) -> str:
    """For a CSV's cell, which a spreadsheet must take as text."""
    return "'" + text if _FORMULA.match(text) else text


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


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


def as_name(cell: Any) -> str:
    text = as_text(cell)
    return text.strip(None if text.isascii() else BLANKS)


def as_label(cell: Any, separator: str | None) -> Label:
    if isinstance(cell, list):
        return tuple(dict.fromkeys(filter(None, map(as_name, cell))))
    if not (name := as_name(cell)):
        return None
    if (items := written_list(name)) is not None:
        return as_label(items, None)
    return as_label(name.split(separator), None) if separator else name


def as_bit(cell: Any) -> bool | None:
    """None for a cell that says neither yes nor no."""
    return _BITS.get(folded(str(cell)))


def bracketed_items(cell: Any) -> list[Any] | None:
    """Of a list, or of one that a cell spells in any way: [a, b], {a,b}, ('a', 'b') or [0 1]."""
    if not isinstance(cell, str):
        return cell if isinstance(cell, list) else None
    cell = cell.strip()
    if cell[:1] + cell[-1:] not in _BRACKETS or (cell[0] == "{" and ":" in cell):
        return None
    inside = cell[1:-1]
    if (items := written_list(f"[{inside}]")) is not None:
        return items
    items = inside.split() if _NUMBERS.fullmatch(inside) else inside.split(",")
    return [item.strip().strip('"') for item in items]


def written_list(cell: str) -> list[Any] | None:
    """A list inside a CSV's cell, as JSON or as pandas writes it. "[bug]" is just a name."""
    if cell.startswith("[") and cell.endswith("]"):
        with suppress(ValueError, RecursionError):
            return parse_json(cell)
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):
            # NumPy writes ['a' 'b'], which Python would read as ['ab'].
            items = ast.literal_eval(_NUMPY_GAP.sub(",", cell))
            if isinstance(items, list) and all(isinstance(item, str) for item in items):
                return items
    return None
