"""A table of class names, each with an optional description."""

import json
import re
from pathlib import Path

from ssvae.base.errors import InputError
from ssvae.base.limits import LARGEST_DOCUMENT, MAX_CLASSES
from ssvae.base.wording import counted, listed
from ssvae.data.examples import folded
from ssvae.data.reading.cells import as_text
from ssvae.data.reading.formats import open_table
from ssvae.data.reading.grid import Grid, Record
from ssvae.data.reading.json_files import JsonDocument
from ssvae.data.reading.lines import encoding_of, read_start
from ssvae.data.reading.names import is_id_name
from ssvae.data.reading.options import ReadOptions
from ssvae.data.reading.paths import expand
from ssvae.data.reading.plain_text import Lines
from ssvae.data.reading.rows import Table

_CLASS = re.compile(r"((label|topic|tag|intent)s?|class(es)?|categor(y|ies))([ _-]?names?)?", re.I)
_NAME = re.compile(r"names?", re.I)
_DESCRIPTION = re.compile(r"(\w+[ _-])?(desc|description|definition|meaning)s?", re.I)


def read_classes(path: Path) -> dict[str, str]:
    """From each name to its description, or to "", in the file's order."""
    files = expand([path])
    if len(files) != 1 or files[0].is_dir():
        raise InputError(f"{path}: the classes must be in one file")
    table = open_table(files[0], ReadOptions(), ("name",))
    try:
        classes = _classes(_records(files[0], table))
    except InputError as error:
        raise InputError(str(error) if str(path) in str(error) else f"{path}: {error}") from None
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise InputError(
            f"{path} names {counted(len(classes), 'class', 'classes')}; "
            f"list from 2 to {MAX_CLASSES:,}, one a row"
        )
    return classes


def _records(path: Path, table: Table) -> list[Record]:
    """With the header, if there is one. A table this small gives `Grid` too little to find it."""
    if isinstance(table, Grid):
        return list(table.records())
    rows = list(table)
    keys = list(dict.fromkeys(key for row in rows for key in row.cells))
    if isinstance(table, JsonDocument) and len(rows) == 1 and keys != ["text"]:
        # Parsed again, since a dict would hide a name that is there twice.
        text = read_start(path, encoding_of(path), LARGEST_DOCUMENT)
        if text.lstrip().startswith("{") and not table.notes:
            pairs = json.loads(text, object_pairs_hook=list, strict=False)
            return [(0, ["class", "description"]), *enumerate(map(list, pairs), start=1)]
    records = [(row.line, [row.cells.get(key) for key in keys]) for row in rows]
    if isinstance(table, Lines):
        return records
    return [(0, keys if len(keys) > 1 else ["class"]), *records]


def _classes(records: list[Record]) -> dict[str, str]:
    rows = [(line, [as_text(cell).strip() for cell in cells]) for line, cells in records]
    rows = [(line, cells) for line, cells in rows if any(cells)]
    header, rows = _split_header(rows)
    used = sorted({place for _, cells in rows for place, cell in enumerate(cells) if cell})
    name_at, description_at = _places(header, used)
    classes: dict[str, str] = {}
    seen = set()
    for line, cells in rows:
        by_place: dict[int | None, str] = dict(enumerate(cells))
        if not (name := by_place.get(name_at)):
            raise InputError(f"line {line} has no class name")
        if header and len(cells) > len(header) and any(cells[len(header) :]):
            raise InputError(f"line {line} has too many cells; put its description in quotes")
        if folded(name) in seen:
            raise InputError(f"the class {listed([name])} is there twice; see line {line}")
        seen.add(folded(name))
        classes[name] = by_place.get(description_at, "")
    return classes


def _split_header(rows: list[Record]) -> tuple[list[str], list[Record]]:
    """The header is the first row, or the first with several cells, which may follow a title."""
    first_wide = [index for index, (_, cells) in enumerate(rows) if sum(map(bool, cells)) > 1][:1]
    for index in [*first_wide, 0][: len(rows)]:
        line, cells = rows[index]
        headings = [cell for cell in cells if _is_heading(cell)]
        if line == 0 or len(headings) > (index > 0):
            return cells, rows[index + 1 :]
    return [], rows


def _is_heading(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in (_CLASS, _NAME, _DESCRIPTION))


def _places(header: list[str], used: list[int]) -> tuple[int | None, int | None]:
    """Of the names and of the descriptions, among the columns that are `used`."""

    def headed(pattern: re.Pattern[str]) -> list[int]:
        return [place for place, cell in enumerate(header) if pattern.fullmatch(cell)]

    names, descriptions = (headed(_CLASS) or headed(_NAME))[:1], headed(_DESCRIPTION)[:1]
    others = [place for place in used if place not in names + descriptions]
    if names:
        others = [at for at in others if at < len(header) and header[at]]
        others = [at for at in others if not is_id_name(header[at])]
        return names[0], next(iter(descriptions or others[: len(others) == 1]), None)
    if len(others + descriptions) > 2:
        raise InputError(
            f"{len(others + descriptions)} columns; head two of them 'class' and 'description', "
            "or put descriptions that have commas in quotes"
        )
    name_at, description_at, *_ = *others, *descriptions, None, None
    return name_at, description_at
