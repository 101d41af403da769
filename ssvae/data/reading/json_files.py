"""JSON Lines, and whole JSON documents."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from ssvae.base.errors import InputError
from ssvae.base.files import format_extension
from ssvae.base.limits import LARGEST_DOCUMENT
from ssvae.data.reading.json_values import parse_json
from ssvae.data.reading.lines import read_lines, read_start
from ssvae.data.reading.rows import Row, Table

_EXAMPLE = '{"text": "...", "label": "..."}'


def open_json(path: Path, encoding: str, start: str) -> Table:
    if not start.lstrip().startswith("["):
        lines = list(islice(filter(str.strip, read_lines(path, encoding)), 2))
        if format_extension(path) in (".jsonl", ".ndjson") or not lines:
            return JsonLines(path, encoding)
        with suppress(ValueError, RecursionError):
            if len(lines) == 2 and isinstance(parse_json(lines[0]), dict):
                return JsonLines(path, encoding)
    return JsonDocument(path, encoding)


class JsonLines:
    def __init__(self, path: Path, encoding: str) -> None:
        self.path = path
        self.encoding = encoding
        self.notes: list[str] = []

    def __iter__(self) -> Iterator[Row]:
        for number, line in enumerate(read_lines(self.path, self.encoding), start=1):
            if line.strip():
                cells = _parse(self.path, line.rstrip(), number)
                if not isinstance(cells, dict):
                    raise InputError(
                        f"{self.path}, line {number}: expected an object, as in {_EXAMPLE}"
                    )
                yield Row(number, cells)


class JsonDocument:
    """A list of objects or of texts, an object around such a list, or an object of columns."""

    def __init__(self, path: Path, encoding: str) -> None:
        self.notes: list[str] = []
        text = read_start(path, encoding, LARGEST_DOCUMENT)
        if len(text) == LARGEST_DOCUMENT:
            raise InputError(
                f"{path} is past the limit of {len(text):,} characters; use JSON Lines"
            )
        document = _parse(path, text, 1)
        items = self._unwrapped(document) if isinstance(document, dict) else document
        if not (isinstance(items, list) and all(isinstance(each, dict | str) for each in items)):
            raise InputError(f"{path}: expected a list of texts, or of objects as in {_EXAMPLE}")
        self.rows = [item if isinstance(item, dict) else {"text": item} for item in items]

    def __iter__(self) -> Iterator[Row]:
        return (Row(number, cells) for number, cells in enumerate(self.rows, start=1))

    def _unwrapped(self, document: dict[str, Any]) -> list[Any] | None:
        values = list(document.values())
        tables = [
            key
            for key, value in document.items()
            if isinstance(value, list) and value and isinstance(value[0], dict)
        ]
        if tables:
            self.notes.append(f"the list under {tables[0]!r}")
            return document[tables[0]] if len(tables) == 1 else None
        if all(isinstance(value, list) for value in values):
            with suppress(ValueError, TypeError):  # raised by lists of different lengths
                if {"columns", "data"} <= document.keys():  # pandas' orient="split"
                    names, rows = document["columns"], document["data"]
                else:
                    names, rows = document, zip(*values, strict=True)
                return [dict(zip(map(str, names), row, strict=True)) for row in rows]
            return None
        if all(isinstance(value, dict) for value in values):  # as pandas writes by default
            if all(map(str.isdecimal, document)):  # its orient="index"
                return values
            keys = dict.fromkeys(key for column in values for key in column)
            return [{name: column.get(key) for name, column in document.items()} for key in keys]
        return [document]


def _parse(path: Path, text: str, first_line: int) -> Any:
    try:
        return parse_json(text)
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
        raise InputError(f"{path}, {place}: not valid JSON ({error.msg})") from error
    except RecursionError as error:
        raise InputError(f"{path}, line {first_line}: JSON that is nested too deeply") from error
