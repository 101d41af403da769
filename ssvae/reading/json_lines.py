"""JSON Lines, with numbers kept as they were spelt."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ssvae.errors import InputError
from ssvae.reading.lines import read_lines
from ssvae.reading.rows import Row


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
    if isinstance(value, list):
        return "[" + ", ".join(map(format_json, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


@dataclass(frozen=True)
class JsonLines:
    path: Path
    encoding: str

    def __iter__(self) -> Iterator[Row]:
        for number, line in enumerate(read_lines(self.path, self.encoding), start=1):
            if not line.strip():
                continue
            problem = f"{self.path}, line {number}: expected one JSON object on each line"
            try:
                # Files joined with `cat` keep their byte-order marks.
                cells = parse_json(line.removeprefix("\ufeff"))
            except json.JSONDecodeError as error:
                raise InputError(f"{problem} ({error.msg}: column {error.pos + 1})") from error
            except RecursionError as error:
                raise InputError(f"{problem} (nested too deeply)") from error
            if not isinstance(cells, dict):
                raise InputError(f'{problem}, such as {{"text": "...", "label": "..."}}')
            yield Row(number, cells)
