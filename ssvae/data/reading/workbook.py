"""Excel and OpenDocument workbooks."""

import re
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile, is_zipfile

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from ssvae.base.errors import InputError
from ssvae.base.files import format_extension, open_bytes
from ssvae.base.wording import listed
from ssvae.data.reading.grid import Grid, Record
from ssvae.data.reading.sheet_size import check_grid, check_unpacked_size

_ODS_MERGE = re.compile(rb'number-rows-spanned="(?!1")')


def open_workbook(path: Path, sheet: str | None, wanted: Collection[str]) -> Grid:
    """Reads `sheet`, or the only one; or else the visible sheet with the most rows."""
    try:
        with open_bytes(path) as file:
            archive = ZipFile(file) if is_zipfile(file) else None
            if archive:
                check_unpacked_size(path, archive)
            file.seek(0)
            book = CalamineWorkbook.from_filelike(file)
            # Excel ignores the case of a sheet's name.
            by_lower_case = {name.lower(): name for name in book.sheet_names}
            sheet = sheet and by_lower_case.get(sheet.lower(), sheet)
            visible = [
                each.name
                for each in book.sheets_metadata
                if each.visible == SheetVisibleEnum.Visible
            ]
            sheets = {}
            for name in [sheet] if sheet and sheet in book.sheet_names else visible:
                if archive:
                    check_grid(path, archive, name)
                sheets[name] = book.get_sheet_by_name(name)
            hides_merges = archive and _is_merged_ods(archive)
    except (CalamineError, BadZipFile, ParseError, zlib.error) as error:
        raise InputError(
            f"{path} is not a workbook, or is damaged or has a password ({error}); "
            "if it is an archive, unpack it"
            + "; or delete any stray cell far from the table"
            * (format_extension(path) == ".ods")
        ) from error
    if sheet is not None and sheet not in sheets and len(sheets) > 1:
        raise InputError(f"{path} has no sheet {sheet!r}; it has {listed(sheets)}")
    if not sheets:
        raise InputError(f"{path} has no rows")
    name = sheet if sheet in sheets else max(sheets, key=lambda each: sheets[each].height)
    records = _records(sheets[name])
    grid = Grid(path, lambda: iter(records), wanted)
    if hides_merges:
        grid.notes.append("a merged cell fills only its first row: save it as xlsx to fill all")
    others = [each for each in sheets if each != name and sheets[each].height]
    if others or sheet not in (None, name):
        left_out = f", not {listed(others)} (see --sheet)" if others else ""
        grid.notes.insert(0, f"the sheet {name!r}{left_out}")
    return grid


def _records(sheet: CalamineSheet) -> list[Record]:
    top, left = sheet.start or (0, 0)
    rows = sheet.to_python()
    # A label merged down beside several texts is for each. A title merged across is one cell.
    for (first, column), (last, _) in sheet.merged_cell_ranges or ():
        if top <= first < top + len(rows) and left <= column < left + sheet.width:
            for cells in rows[first - top + 1 : last - top + 1]:
                cells[column - left] = rows[first - top][column - left]
    while rows and not any(str(cell).strip() for cell in rows[-1] if cell != ""):
        rows.pop()  # A stray space far below would make every row above it a row of the table.
    return [(line, list(map(_plain, cells))) for line, cells in enumerate(rows, top + 1)]


def _is_merged_ods(archive: ZipFile) -> bool:
    """calamine does not report an OpenDocument sheet's merged cells."""
    is_ods = "content.xml" in archive.namelist()
    return is_ods and bool(_ODS_MERGE.search(archive.read("content.xml")))


def _plain(cell: Any) -> Any:
    """A workbook has no whole numbers, only floats."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell
