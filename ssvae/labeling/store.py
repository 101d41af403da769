"""The folder of a labelling session. docs/label.md lists its files.

labels.csv is the only copy of the labels, so what `train` reads is never behind the page.
"""

import csv
import io
import json
import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ssvae.base.errors import InputError
from ssvae.base.files import check_writable_folder
from ssvae.data.examples import label_names
from ssvae.data.reading import Data, ReadOptions, open_data
from ssvae.data.reading.data import is_suggested
from ssvae.data.reading.names import is_id_name
from ssvae.data.reading.rows import SUGGESTED, Row
from ssvae.data.writing.cells import cell_text
from ssvae.data.writing.text_files import table_cell
from ssvae.labeling.state import Entry, Names, State, key_of

LABELS, MODEL, SESSION = "labels.csv", "model", "session.json"
TEXTS, CLASSES = "all_texts.csv", "all_classes.csv"  # for `train`, and never read here
_IMPORTED, _ACCURACY = "imported.json", "accuracy.json"
_COLUMNS = ("text", "label", SUGGESTED)


class Point(BaseModel):
    """One fit's accuracy."""

    labels: int
    rows: int  # those of them that it rests on
    value: float
    low: float
    high: float


class _Session(BaseModel):
    """A `State`, but for its labels."""

    classes: dict[str, str] = {}
    multi_label: bool = False
    batches: bool = True
    skipped: frozenset[str] = frozenset()
    confirmed: frozenset[str] = frozenset()
    renamed: dict[str, str | None] = {}


class _Imported(BaseModel):
    """The data's own labels, as they were when it was last read."""

    labels: dict[str, Names] = {}


class _Accuracy(BaseModel):
    points: list[Point] = []


Stored = TypeVar("Stored", bound=BaseModel)


def check_folder(folder: Path, inputs: Iterable[Path]) -> None:
    """Raises InputError if a session in `folder` could write to anything that is the user's."""
    check_writable_folder(folder)
    ours = [
        folder / name for name in (LABELS, MODEL, SESSION, TEXTS, CLASSES, _IMPORTED, _ACCURACY)
    ]
    for path in inputs:
        for each in ours:
            if each.resolve().is_relative_to(path.resolve()):
                raise InputError(
                    f"{each} would be written to, but {path} is the input; choose another --out"
                )
    if not (folder / SESSION).exists() and (taken := [each for each in ours if each.exists()]):
        raise InputError(f"{taken[0]} was not made by ssvae label; choose another --out")


class Store:
    """Each write is on the disk when it returns, and a file is replaced whole or not at all."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.state = State()
        self.changes = 0  # of the state
        self.accuracy = self._read(_ACCURACY, _Accuracy).points
        self._columns: dict[str, None] = {}
        self._listed: Mapping[str, str] = {}  # in CLASSES
        if not (folder / SESSION).exists():
            self._write(SESSION, _Session().model_dump_json())
        self._load()

    @property
    def is_edited(self) -> bool:
        """By another program. One that is saving the file may have taken it away for a moment."""
        return self._stamp() not in (None, self._written)

    def save(self, state: State) -> None:
        before = self.state
        if state.labels is not before.labels or state.multi_label != before.multi_label:
            self._write_labels(state)
        if state.classes != self._listed:
            self._write_table(CLASSES, [("class", "description"), *state.classes.items()])
            self._listed = state.classes
        if _rest_of(state) != _rest_of(before):
            self._write(SESSION, _Session(**_rest_of(state)).model_dump_json(indent=1))
        self.state, self.changes = state, self.changes + 1

    def follow_edit(self) -> None:
        """Rows that the file lacks are put back, since it may be a copy from before they came."""
        before = self.state.labels
        rows = self._load()
        if lacking := {key: entry for key, entry in before.items() if key not in rows}:
            self.state = _fitting(self.state.with_labels(lacking))
            self._write_labels(self.state)
        self.save(self.state)

    def add_point(self, point: Point) -> None:
        """It replaces those of as many labels or more, which were undone or changed since."""
        self.accuracy = [*(each for each in self.accuracy if each.labels < point.labels), point]
        self._write(_ACCURACY, _Accuracy(points=self.accuracy).model_dump_json())

    def take_in(
        self, data: Data, classes: Mapping[str, str], multi_label: bool = False
    ) -> dict[str, Entry]:
        """Gives every text, and takes each label that is new in `data`, unless the page has one."""
        for source in data.sources:
            ids = [*filter(is_id_name, source.survey.columns), *filter(None, [source.id_column])]
            self._add_columns(name for name in ids if name not in source.text_columns)
        texts, given = self._entries(data)
        state, seen = self.state, self._read(_IMPORTED, _Imported).labels if self._written else {}
        for typed, description in classes.items():
            for name in state.current([typed]):
                state = replace(state, classes={**state.classes, name: description})
        new = {}
        for key, entry in given.items():
            ours, names = state.labels.get(key), state.current(entry.names)
            is_edited = ours and (key not in seen or ours.names != state.current(seen[key]))
            if entry.names != seen.get(key) and not is_edited and (names or not entry.names):
                new[key] = entry._replace(names=names)
        state = replace(state, multi_label=multi_label or state.multi_label)
        self.save(_fitting(state.with_labels(new)))
        seen |= {key: entry.names for key, entry in given.items()}
        self._write(_IMPORTED, _Imported(labels=seen).model_dump_json())
        self._write_table(TEXTS, [("text",), *((entry.text,) for entry in texts.values())])
        return texts

    def _load(self) -> Collection[str]:
        """Gives the keys of the rows of labels.csv, with a label or not."""
        stamp, state = self._stamp(), State(**dict(self._read(SESSION, _Session)))
        path, rows = self.folder / LABELS, dict[str, Entry]()
        self._line = cache(self._encoded)
        if stamp and b"\n" in path.read_bytes().strip():
            data = open_data([path], ReadOptions(*_COLUMNS[:2]), classes=state.classes)
            self._add_columns(data.sources[0].survey.columns)
            rows, given = self._entries(data)
            state = _fitting(state.with_labels(given))
        self.state, self._written, self.changes = state, stamp, self.changes + 1
        return rows

    def _entries(self, data: Data) -> tuple[dict[str, Entry], dict[str, Entry]]:
        """One for each text, and one for each that has a label. Of copies, the last label wins."""
        texts: dict[str, Entry] = {}
        given = {}
        for source in data.sources:
            for row in source.rows():
                text, label, *_ = data.spellings.example(source.example(row))
                if text.strip():
                    entry, key = self._entry(row, text), key_of(text)
                    texts.setdefault(key, entry)
                    if label is not None:
                        given[key] = entry._replace(names=label_names(label))
        return texts, given

    def _entry(self, row: Row, text: str) -> Entry:
        cells = tuple((name, cell_text(row.cells.get(name))) for name in self._columns)
        return Entry(text, (), row.cells[SUGGESTED] if is_suggested(row) else "", cells)

    def _add_columns(self, names: Iterable[str]) -> None:
        self._columns |= dict.fromkeys(name for name in names if name.casefold() not in _COLUMNS)
        self._line = cache(self._encoded)  # Most rows are written again, unchanged, at each key.

    def _encoded(self, entry: Entry, multi_label: bool) -> bytes:
        label = json.dumps(entry.names, ensure_ascii=False) if multi_label else entry.names[0]
        others = map(dict(entry.cells).get, self._columns)
        return _csv_line([entry.text, label, entry.suggested, *others]).encode()

    def _stamp(self) -> tuple[int, int] | None:
        path = self.folder / LABELS
        return (path.stat().st_mtime_ns, path.stat().st_size) if path.exists() else None

    def _read(self, name: str, kind: type[Stored]) -> Stored:
        path = self.folder / name
        try:
            return kind.model_validate_json(path.read_bytes()) if path.exists() else kind()
        except ValidationError as error:
            raise InputError(
                f"{path} is damaged; replace its contents with {{}}, which loses no label"
            ) from error

    def _write_labels(self, state: State) -> None:
        lines = (self._line(entry, state.multi_label) for entry in state.labels.values())
        header = _csv_line([*_COLUMNS, *self._columns]).encode("utf-8-sig")
        self._write(LABELS, b"".join([header, *lines]))
        self._written = self._stamp()

    def _write_table(self, name: str, rows: Iterable[Iterable[str]]) -> None:
        self._write(name, "".join(map(_csv_line, rows)).encode("utf-8-sig"))

    def _write(self, name: str, content: str | bytes) -> None:
        """`base.files.replacing` starts a process, and does not wait for the disk."""
        draft = self.folder / f".{name}.draft"
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.folder / name)
        folder = os.open(self.folder, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _fitting(state: State) -> State:
    """It is multi-label if its labels need that."""
    is_single = all(len(entry.names) == 1 for entry in state.labels.values())
    return state if is_single else replace(state, multi_label=True)


def _rest_of(state: State) -> Mapping[str, Any]:
    return {name: getattr(state, name) for name in _Session.model_fields}


def _csv_line(cells: Iterable[str | None]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(table_cell, cells))
    return line.getvalue()
