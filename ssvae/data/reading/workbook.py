"""Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Collection
from io import BufferedIOBase
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from ssvae.base.errors import InputError
from ssvae.base.files import open_bytes
from ssvae.base.limits import LARGEST_DOCUMENT
from ssvae.base.wording import listed
from ssvae.data.reading.grid import Grid


def open_workbook(path: Path, sheet: str | None, wanted: Collection[str]) -> Grid:
    """Reads `sheet`, or the only one; or else the visible sheet with the most rows."""
    try:
        with open_bytes(path) as file:
            _check_size(path, file)
            book = CalamineWorkbook.from_filelike(file)
        # Excel ignores the case of a sheet's name.
        by_lower_case = {name.lower(): name for name in book.sheet_names}
        sheet = sheet and by_lower_case.get(sheet.lower(), sheet)
        sheets = {
            each.name: book.get_sheet_by_name(each.name)
            for each in book.sheets_metadata
            if each.visible == SheetVisibleEnum.Visible or each.name == sheet
        }
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} is not a workbook, or is damaged or has a password ({error}); "
            "if it is an archive, unpack it"
        ) from error
    if sheet is not None and sheet not in sheets and len(sheets) > 1:
        raise InputError(f"{path} has no sheet {sheet!r}; it has {listed(sheets)}")
    if not sheets:
        raise InputError(f"{path} has no rows")
    name = sheet if sheet in sheets else max(sheets, key=lambda each: sheets[each].height)
    first_row = (sheets[name].start or (0, 0))[0] + 1
    rows = [list(map(_plain, cells)) for cells in sheets[name].to_python()]
    grid = Grid(path, lambda: enumerate(rows, first_row), wanted)
    others = [each for each in sheets if each != name and sheets[each].height]
    if others or sheet not in (None, name):
        left_out = f", not {listed(others)} (see --sheet)" if others else ""
        grid.notes.insert(0, f"the sheet {name!r}{left_out}")
    return grid


def _check_size(path: Path, file: BufferedIOBase) -> None:
    if zipfile.is_zipfile(file):
        size = sum(part.file_size for part in zipfile.ZipFile(file).infolist())
        if size > LARGEST_DOCUMENT:
            raise InputError(
                f"{path} unpacks past the limit of {LARGEST_DOCUMENT:,} bytes; save it as CSV"
            )
    file.seek(0)


def _plain(cell: Any) -> Any:
    """A workbook has no whole numbers, only floats."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell
