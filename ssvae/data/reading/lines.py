"""Bytes to lines of text."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TextIO

import chardet

from ssvae.base.errors import InputError
from ssvae.base.files import open_bytes
from ssvae.base.limits import LONGEST_LINE

_HINT = "if it is text, name its encoding with --encoding, such as {}; if an archive, unpack it"
_MAX_BYTES = 20_000_000
_MIN_CONFIDENCE = 0.12  # A sentence in its own code page gets more.
_NOT_ASCII = re.compile(rb"[^\1-\x7f]|\x1b\$")  # with UTF-16's NUL and ISO-2022's escape


def encoding_of(path: Path) -> str:
    with open_bytes(path) as file:
        # Lines of ASCII fit any code page, and would outvote the few that tell which it is.
        content = b"".join(filter(_NOT_ASCII.search, file.read(_MAX_BYTES).splitlines(True)))
    found = chardet.detect(content, max_bytes=_MAX_BYTES, prefer_superset=True)
    name = found["encoding"]
    # A few accents tell little, but are no matter of doubt if Western Europe reads them alike.
    if name is None or (
        found["confidence"] < _MIN_CONFIDENCE
        and content.decode(name, "replace") != content.decode("cp1252", "replace")
    ):
        raise InputError(f"cannot tell how {path} is encoded; {_HINT.format('cp1252 or cp1250')}")
    return name


def encoding_notes(*encodings: str) -> list[str]:
    unusual = sorted({name for name in encodings if not name.lower().startswith("utf-8")})
    return [f"read as {name} (see --encoding)" for name in unusual]


@contextmanager
def _open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    with open_bytes(path) as file:
        try:
            text = io.TextIOWrapper(file, encoding, newline="")
        except LookupError as error:
            raise InputError(f"--encoding {encoding} is not a known text encoding") from error
        try:
            yield text
        except UnicodeError as error:
            raise InputError(f"{path} is not all {encoding}; {_HINT.format('cp1252')}") from error


def read_start(path: Path, encoding: str, characters: int) -> str:
    with _open_text(path, encoding) as text:
        start = text.read(characters).removeprefix("\ufeff")
    if "\0" in start.partition("\n")[0]:
        raise InputError(f"{path} holds NUL bytes; {_HINT.format('utf-16')}")
    return start


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    """Each line with its line ending, whichever kind that is."""
    with _open_text(path, encoding) as text:
        for number, line in enumerate(iter(partial(text.readline, LONGEST_LINE + 1), ""), start=1):
            if len(line) > LONGEST_LINE:
                raise InputError(
                    f"{path}, line {number}: longer than the limit of {LONGEST_LINE:,} characters"
                )
            yield line.removeprefix("\ufeff")  # Files joined with `cat` keep their marks.
