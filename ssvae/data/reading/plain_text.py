"""Texts with no table around them: one a line, or one a file with a folder for each class."""

from collections.abc import Iterator
from pathlib import Path

from ssvae.base.limits import LONGEST_TEXT
from ssvae.base.wording import listed
from ssvae.data.reading.lines import encoding_notes, encoding_of, read_lines, read_start
from ssvae.data.reading.mail import is_mail, read_mail
from ssvae.data.reading.paths import files_in
from ssvae.data.reading.rows import Row, Table

_NO_CLASS = ("unlabeled", "unlabelled", "unsup")
_STRAY_RETURN = "some lines end in a bare carriage return, which may have split a text"


class Lines(Table):
    def __init__(self, path: Path, encoding: str) -> None:
        self.path, self.encoding, self.notes = path, encoding, ["one text a line"]

    def __iter__(self) -> Iterator[Row]:
        first = ""
        for number, line in enumerate(read_lines(self.path, self.encoding), start=1):
            first = first or line
            if line.endswith("\r") and first.endswith("\n") and _STRAY_RETURN not in self.notes:
                self.notes.append(_STRAY_RETURN)
            yield Row(number, {"text": line.rstrip("\r\n") if line.strip() else ""})


class Folder(Table):
    """Of texts and of mail, or one file of mail. Mail is slow to parse, so its texts are kept."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.root = path if path.is_dir() else None
        self.files = files_in(path) if self.root else [path]
        self.mail = {file: list(read_mail(file, encoding)) for file in filter(is_mail, self.files)}
        self.text_names = ("subject", "body") if self.mail else ()
        texts = (file for file in self.files if file not in self.mail)
        self.encodings = {file: encoding or encoding_of(file) for file in texts}
        self.notes = ["labelled by folder" if self.root else "mail"]
        self.notes += encoding_notes(*self.encodings.values())
        names = (file.relative_to(path) for file in self.files)
        if deeper := sorted({name.parent.as_posix() for name in names if len(name.parts) > 2}):
            self.notes.append(f"only the top folders are classes, not {listed(deeper)}")

    def __iter__(self) -> Iterator[Row]:
        rows = (cells for file in self.files for cells in self._rows(file))
        return (Row(number, cells) for number, cells in enumerate(rows, start=1))

    def _rows(self, file: Path) -> Iterator[dict[str, str]]:
        name = file.relative_to(self.root or file.parent)
        top, is_mailbox, _ = name.parts[0].partition(".mbox")
        has_class = self.root and (len(name.parts) > 1 or is_mailbox)
        label = top if has_class and top.casefold() not in _NO_CLASS else ""
        if (messages := self.mail.get(file)) is None:
            text = read_start(file, self.encodings[file], LONGEST_TEXT + 1)
            messages = [{"body" if self.mail else "text": text}]
        return ({"file": name.as_posix(), **cells, "label": label} for cells in messages)
