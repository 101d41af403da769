"""From what the user typed to files that can be read more than once."""

import glob
import shutil
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from ssvae.base.errors import InputError
from ssvae.base.files import format_extension
from ssvae.base.temporary import folder_until_exit

STANDARD_INPUT = "standard input"

_TABLES = (
    *(".csv", ".tsv", ".tab", ".jsonl", ".ndjson", ".json", ".yml", ".yaml"),
    *(".parquet", ".xlsx", ".xls", ".ods"),
)
# Left by Spark, macOS, Apple Mail and Windows.
_LITTER = ("_SUCCESS", "__MACOSX", "table_of_contents", "Thumbs.db", "desktop.ini")


def expand(paths: Iterable[Path]) -> list[Path]:
    """A pattern or a folder of tables gives its files. A folder of texts stays as it is."""
    return [each for path in paths for each in _expand(path)]


def files_in(folder: Path) -> list[Path]:
    def is_wanted(path: Path) -> bool:
        names = path.relative_to(folder).parts
        return path.is_file() and not any(_is_litter(name) for name in names)

    return sorted(filter(is_wanted, folder.rglob("*")))


def _is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name in _LITTER


def _expand(path: Path) -> Iterator[Path]:
    if str(path) == "-" or path.is_fifo():
        yield _spooled(path)
    elif path.is_dir():
        files = files_in(path)
        tables = [file for file in files if format_extension(file) in _TABLES]
        if 0 < len(tables) < len(files):
            pattern = path / f"*{tables[0].suffix}"
            raise InputError(f"{path} holds tables and other files; choose some, as in '{pattern}'")
        yield from tables or [path]
    elif path.exists() or glob.escape(str(path)) == str(path):
        yield path
    else:
        matches = sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
        if not (matches := [each for each in matches if not _is_litter(each.name)]):
            raise InputError(f"{path}: no such file, and none matches it as a pattern")
        yield from expand(matches)


@cache
def _spooled(stream: Path) -> Path:
    folder = folder_until_exit()
    is_standard = str(stream) == "-"
    path = folder / (STANDARD_INPUT if is_standard else stream.name)
    with path.open("wb") as copy:
        shutil.copyfileobj(sys.stdin.buffer if is_standard else stream.open("rb"), copy)
    return path
