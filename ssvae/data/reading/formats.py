"""Chooses a file's reader, by its first bytes and its extension."""

import re
from collections.abc import Collection
from pathlib import Path

from ssvae.base.errors import InputError
from ssvae.base.files import format_extension, open_bytes
from ssvae.data.reading.delimited import open_delimited
from ssvae.data.reading.json_files import open_json
from ssvae.data.reading.lines import encoding_notes, encoding_of, read_start
from ssvae.data.reading.mail import is_mail
from ssvae.data.reading.options import ReadOptions
from ssvae.data.reading.plain_text import Folder, Lines
from ssvae.data.reading.rows import Table
from ssvae.data.reading.tools.fasttext import FastText
from ssvae.data.reading.tools.rasa import Rasa
from ssvae.data.reading.workbook import open_workbook

_DELIMITERS = {".csv": ",", ".tsv": "\t", ".tab": "\t"}
_JSON_EXTENSIONS = (".jsonl", ".ndjson", ".json")
_JSON_START = re.compile(r'\s*(\{\s*"|\[\s*[{"])')
_CODE_FENCE = re.compile(r"\s*```+\w*[\r\n]")
# Some programs' "Export to Excel" is a web page named .xls.
_MARKUP_EXTENSIONS = (".xls", ".xml", ".html", ".htm")
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_START_CHARACTERS = 1_000_000


def open_table(
    path: Path, options: ReadOptions, wanted: Collection[str], classes: Collection[str] = ()
) -> Table:
    """`wanted` are names that its columns may have, and `classes` are those of a model."""
    if path.is_dir() or is_mail(path):
        return Folder(path, options.encoding)
    with open_bytes(path) as file:
        signature = file.read(4)
    if signature in _WORKBOOK_SIGNATURES:
        return open_workbook(path, options.sheet, wanted)
    if signature == b"PAR1":
        from ssvae.data.reading.parquet import Parquet  # pyarrow is slow to import

        return Parquet(path, classes)
    if (extension := format_extension(path)) == ".spacy":
        raise InputError(f"{path} is spaCy's binary format; write each Doc.to_json() as JSON Lines")
    encoding = options.encoding or encoding_of(path)
    start = read_start(path, encoding, _START_CHARACTERS)
    if extension in _MARKUP_EXTENSIONS and start.lstrip().startswith("<"):
        raise InputError(f"{path} is HTML or XML; open it in a spreadsheet and save it as xlsx")
    if _CODE_FENCE.match(start):
        raise InputError(f"{path} is in a Markdown code fence; delete the lines of ``` around it")
    usual = _DELIMITERS.get(extension)
    names_columns = {*options.text_columns, *options.label_names} - {"text", "label"}
    if extension in _JSON_EXTENSIONS or (usual is None and _JSON_START.match(start)):
        table = open_json(path, encoding, start, options.sheet)
    elif usual is None and Rasa.wrote(path, start):
        table = Rasa(path, encoding)
    elif not names_columns and FastText.wrote(start, usual):
        table = FastText(path, encoding, start, classes)
    else:
        table = open_delimited(path, encoding, start, usual, wanted) or Lines(path, encoding)
    table.notes[:0] = encoding_notes(encoding)
    return table
