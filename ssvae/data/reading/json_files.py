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
from ssvae.base.wording import listed
from ssvae.data.reading.json_values import parse_json
from ssvae.data.reading.lines import read_lines, read_start
from ssvae.data.reading.names import is_known_name, is_text_name
from ssvae.data.reading.rows import Row, Table

_EXAMPLE = '{"text": "...", "label": "..."}'


def open_json(path: Path, encoding: str, start: str, split: str | None) -> Table:
    if not start.lstrip().startswith("["):
        lines = list(islice(filter(str.strip, read_lines(path, encoding)), 2))
        if format_extension(path) in (".jsonl", ".ndjson") or not lines:
            return JsonLines(path, encoding)
        with suppress(ValueError, RecursionError):
            if len(lines) == 2 and isinstance(parse_json(lines[0]), dict):
                return JsonLines(path, encoding)
    return JsonDocument(path, encoding, split)


class JsonLines(Table):
    def __init__(self, path: Path, encoding: str) -> None:
        self.path, self.encoding, self.notes = path, encoding, []

    def __iter__(self) -> Iterator[Row]:
        for number, line in enumerate(read_lines(self.path, self.encoding), start=1):
            if line.strip():
                cells = _parse(self.path, line.rstrip(), number)
                if not isinstance(cells, dict):
                    raise InputError(
                        f"{self.path}, line {number}: expected an object, as in {_EXAMPLE}"
                    )
                yield Row(number, cells)


class JsonDocument(Table):
    """A list of objects, rows or texts; an object around such lists; or an object of columns."""

    def __init__(self, path: Path, encoding: str, split: str | None) -> None:
        self.notes = []
        text = read_start(path, encoding, LARGEST_DOCUMENT)
        if len(text) == LARGEST_DOCUMENT:
            raise InputError(
                f"{path} is past the limit of {len(text):,} characters; use JSON Lines"
            )
        document = _parse(path, text, 1)
        with suppress(KeyError, TypeError):  # Rasa's, beside lists of synonyms and patterns
            document = document["rasa_nlu_data"]["common_examples"]
        if isinstance(document, dict) and (splits := _splits(document)):
            if split not in splits and len(splits) > 1:
                raise InputError(
                    f"{path} holds the splits {listed(splits)}; choose one with --sheet NAME"
                )
            split = split if split in splits else splits[0]
            self.notes.append(f"the list under {split!r}")
            document = document[split]
        items = _unwrapped(document) if isinstance(document, dict) else document
        if _is_list_of(items, list):
            items = _named_cells(items)
        if not (isinstance(items, list) and all(isinstance(each, dict | str) for each in items)):
            raise InputError(f"{path}: expected a list of texts, or of objects as in {_EXAMPLE}")
        self.rows = [item if isinstance(item, dict) else {"text": item} for item in items]

    def __iter__(self) -> Iterator[Row]:
        return (Row(number, cells) for number, cells in enumerate(self.rows, start=1))


def _is_list_of(value: Any, kind: type) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(x, kind) for x in value)


def _splits(document: dict[str, Any]) -> list[str]:
    """The keys under which are whole tables, and not columns."""
    if tables := [key for key, value in document.items() if _is_list_of(value, dict)]:
        return tables
    if "columns" in document or any(is_known_name(key, ()) for key in document):
        return []
    lengths = {len(value) for value in document.values() if isinstance(value, list)}
    if len(lengths) == 1 and any(_is_list_of(value, str) for value in document.values()):
        return []
    return [
        key
        for key, value in document.items()
        if _is_list_of(value, list)
        or _is_list_of(value, str)
        or (
            isinstance(value, dict)
            and any(is_text_name(name) and isinstance(value[name], list) for name in value)
        )
    ]


def _named_cells(rows: list[list[Any]]) -> list[dict[str, Any]]:
    names = [f"column {number + 1}" for number in range(max(map(len, rows)))]
    if _is_list_of(rows[0], str) and sum(is_known_name(cell, ()) for cell in rows[0]) > 1:
        names[: len(rows[0])], rows = rows[0], rows[1:]
    return [dict(zip(names, row, strict=False)) for row in rows]


def _unwrapped(document: dict[str, Any]) -> Any:
    values = list(document.values())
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
