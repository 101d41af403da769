"""A random table, written in every format, reads back as it was."""

import csv
import gzip
import json
import random
import zipfile
from functools import partial
from xml.sax.saxutils import escape

import pytest

from ssvae.data.reading import ReadOptions, open_data
from ssvae.data.writing import write_rows

NAMES = ["x", "007", "1.10", "NA", "a,b", "星", "-ve"]
LETTERS = " ,;|\"'\t\r\né星🙂a=1_[]{}"


def by_us(path, records):
    is_multi = any(isinstance(each["label"], list) for each in records)
    write_rows(records, {"text": str, "label": list[str] if is_multi else str}, path)


def by_csv(path, records, delimiter, encoding="utf-8"):
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, delimiter=delimiter).writerows(cells_of(records))


def by_json(path, records, shape):
    path.write_bytes(gzip.compress(json.dumps(shape(records)).encode()))


def by_ods(path, records):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = ("".join(cell.format(escape(each)) for each in row) for row in cells_of(records))
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="a">{body}</table:table>')


def by_fasttext(path, records):
    with path.open("w", encoding="utf-8") as file:
        for text, label in map(dict.values, records):
            names = [label] if isinstance(label, str) else label or []
            print(*(f"__label__{name}" for name in names), text, file=file)


def cells_of(records):
    rows = (
        [text, "" if label is None else str(label)] for text, label in map(dict.values, records)
    )
    return [["text", "label"], *rows]


def columns_of(records):
    return {name: [each[name] for each in records] for name in records[0]}


# Each with the letters left out of it. In a TSV, a tab and a line break can look like two rows.
WRITERS = {
    **dict.fromkeys(["a.csv", "a.parquet", "a.jsonl"], (by_us, "")),
    "a.tsv.gz": (by_us, "\t"),
    "a.xlsx": (by_us, "\r"),
    "commas.csv": (partial(by_csv, delimiter=","), ""),
    "semicolons.csv": (partial(by_csv, delimiter=";"), ""),
    "tabs.tsv": (partial(by_csv, delimiter="\t"), "\t"),
    "excel.txt": (partial(by_csv, delimiter="\t", encoding="utf-16"), "\t"),
    "records.json.gz": (partial(by_json, shape=list), ""),
    "columns.json.gz": (partial(by_json, shape=columns_of), ""),
    "rows.json.gz": (partial(by_json, shape=cells_of), ""),
    "a.ods": (by_ods, "\r"),
    "fasttext.txt": (by_fasttext, "\r\n"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_random_table_reads_back(tmp_path, name):
    write, barred = WRITERS[name]
    letters = [letter for letter in LETTERS if letter not in barred]
    for seed in range(20):
        draw = random.Random(f"{name} {seed}")
        records = []
        for index in range(draw.randint(1, 12)):
            inside = "".join(draw.choices(letters, k=draw.randint(0, 12)))
            text = draw.choice('a=@-+"' + "'" * (write is by_us)) + inside + draw.choice('z"')
            label = draw.sample(NAMES, draw.randint(1, 3)) if seed % 2 else draw.choice(NAMES)
            if index == 0:  # It shows what kind of labels the file has.
                label = NAMES[:2] if seed % 2 else NAMES[0]
            records.append({"text": text, "label": None if index % 3 == 2 else label})
        write(tmp_path / name, records)
        rows = open_data([tmp_path / name], ReadOptions()).examples()
        read = [
            [row.text, list(row.label) if seed % 2 and row.label else row.label] for row in rows
        ]
        assert read == [list(each.values()) for each in records], f"seed {seed}"
