"""Texts with no table around them: one a line, or one a file with a folder for each class."""

from collections.abc import Iterator
from pathlib import Path

from ssvae.base.limits import LONGEST_TEXT
from ssvae.base.wording import listed
from ssvae.data.reading.lines import encoding_note, encoding_of, read_lines, read_start
from ssvae.data.reading.paths import files_in
from ssvae.data.reading.rows import Row

_NO_CLASS = ("unlabeled", "unlabelled", "unsup")
_STRAY_RETURN = "some lines end in a bare carriage return, which may have split a text"


class Lines:
    def __init__(self, path: Path, encoding: str) -> None:
        self.path = path
        self.encoding = encoding
        self.notes = ["one text a line"]

    def __iter__(self) -> Iterator[Row]:
        for number, line in enumerate(self._lines(), start=1):
            yield Row(number, {"text": line.rstrip("\r\n") if line.strip() else ""})

    def _lines(self) -> Iterator[str]:
        lines = read_lines(self.path, self.encoding)
        first = next(lines, "")
        yield from filter(None, [first])
        for line in lines:
            if line.endswith("\r") and first.endswith("\n") and _STRAY_RETURN not in self.notes:
                self.notes.append(_STRAY_RETURN)
            yield line


class Folder:
    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path = path
        self.encodings = {file: encoding or encoding_of(file) for file in files_in(path)}
        self.notes = ["one text a file, labelled by its folder"]
        # One file for each encoding that was guessed.
        guessed = {found: file for file, found in self.encodings.items() if not encoding}
        self.notes += (
            encoding_note(found, read_start(file, found, LONGEST_TEXT))
            for found, file in guessed.items()
            if not found.lower().startswith("utf")
        )
        names = (file.relative_to(path) for file in self.encodings)
        if deeper := sorted({name.parent.as_posix() for name in names if len(name.parts) > 2}):
            self.notes.append(f"only the top folders are classes, not {listed(deeper)}")

    def __iter__(self) -> Iterator[Row]:
        for number, (file, encoding) in enumerate(self.encodings.items(), start=1):
            name = file.relative_to(self.path)
            has_class = len(name.parts) > 1 and name.parts[0].casefold() not in _NO_CLASS
            text = read_start(file, encoding, LONGEST_TEXT + 1)
            label = name.parts[0] if has_class else ""
            yield Row(number, {"file": name.as_posix(), "text": text, "label": label})
