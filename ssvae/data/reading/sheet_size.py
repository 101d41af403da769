"""Refuses a workbook that would exhaust the memory, before calamine allocates its grid."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

from ssvae.base.errors import InputError
from ssvae.base.limits import LARGEST_DOCUMENT

_LARGEST_SPARSE_GRID = 20_000_000  # cells, of 32 bytes each
_SPARSE = 20  # cells of the grid for each that is filled
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Z]+)(\d+)["'][^>]*(?<!/)>(?!</)""")
_BLOCK_BYTES = 1 << 22


def check_unpacked_size(path: Path, archive: ZipFile) -> None:
    if sum(part.file_size for part in archive.infolist()) > LARGEST_DOCUMENT:
        raise InputError(
            f"{path} unpacks past the limit of {LARGEST_DOCUMENT:,} bytes; save it as CSV"
        )


def check_grid(path: Path, archive: ZipFile, sheet: str) -> None:
    """An xlsx sheet's declared dimension can be missing or wrong, so its cells are counted."""
    filled, last_row, letters = 0, 0, {b"A"}
    for block in _blocks(archive, sheet):
        if cells := _FILLED_CELL.findall(block):
            filled += len(cells)
            letters.update(column for column, _ in cells)
            last_row = max(last_row, *(int(row) for _, row in cells))
    last_column = max(letters, key=lambda name: (len(name), name))
    width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(last_column)))
    if width * last_row > max(_LARGEST_SPARSE_GRID, _SPARSE * filled):
        raise InputError(
            f"{path}: the sheet {sheet!r} has {filled:,} cells, but reaches to row {last_row:,} "
            f"and column {last_column.decode()}; delete the stray cells there, or choose another "
            "with --sheet"
        )


def _blocks(archive: ZipFile, sheet: str) -> Iterator[bytes]:
    """The sheet's XML, cut between tags. Nothing, if the workbook is not an xlsx."""
    parts = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
    if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= parts.keys():
        return
    book = ElementTree.fromstring(archive.read(parts["xl/workbook.xml"]))
    links = ElementTree.fromstring(archive.read(parts["xl/_rels/workbook.xml.rels"]))
    tags = (each for each in book.iterfind(".//{*}sheet") if each.get("name") == sheet)
    ids = [value for tag in tags for key, value in tag.items() if key.endswith("}id")]
    for target in (link.get("Target", "").lower() for link in links if link.get("Id") in ids):
        if part := parts.get("xl/" + target.lstrip("/").removeprefix("xl/")):
            with archive.open(part) as file:
                rest = b""
                while block := file.read(_BLOCK_BYTES):
                    whole, bracket, last = (rest + block).rpartition(b"<")
                    yield whole
                    rest = (bracket + last)[:_BLOCK_BYTES]
