"""Texts with no table around them: one a line, or one a file with a folder for each class."""

from collections.abc import Iterator
from pathlib import Path

from ssvae.base.limits import LONGEST_TEXT
from ssvae.base.wording import listed
from ssvae.data.reading.lines import encoding_of, read_lines, read_start
from ssvae.data.reading.paths import files_in
from ssvae.data.reading.rows import Row

_NO_CLASS = ("unlabeled", "unlabelled", "unsup")


class Lines:
    def __init__(self, path: Path, encoding: str) -> None:
        self.path = path
        self.encoding = encoding
        self.notes = ["one text a line"]

    def __iter__(self) -> Iterator[Row]:
        for number, line in enumerate(read_lines(self.path, self.encoding), start=1):
            yield Row(number, {"text": line.rstrip("\r\n") if line.strip() else ""})


class Folder:
    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path = path
        self.encodings = {file: encoding or encoding_of(file) for file in files_in(path)}
        self.notes = ["one text a file, labelled by its folder"]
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
