"""Bytes to lines of text."""

import io
from collections.abc import Iterator
from pathlib import Path

from ssvae.errors import InputError
from ssvae.files import open_bytes

_ENCODING_HINT = "name its encoding with --encoding, such as cp1252 or utf-16"


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    """Each line with its line ending, whichever kind that is."""
    with open_bytes(path) as file:
        try:
            text = io.TextIOWrapper(file, encoding, newline="")
        except LookupError as error:
            raise InputError(f"--encoding {encoding} is not a known text encoding") from error
        number = 0
        try:
            for number, line in enumerate(text, start=1):
                if number == 1 and "\0" in line:
                    raise InputError(f"{path} holds NUL bytes; if it is text, {_ENCODING_HINT}")
                yield line.removeprefix("\ufeff") if number == 1 else line
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):  # Decoding runs a block ahead of reading.
                number += error.object[: error.start].count(b"\n")
            name = encoding.removesuffix("-sig")
            raise InputError(
                f"{path}, line {number + 1}: not {name} text; {_ENCODING_HINT}"
            ) from error
