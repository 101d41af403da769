import json

import pytest

from ssvae import InputError
from ssvae.data.class_table import read_classes
from ssvae.data.writing import write_rows

DESCRIBED = {"feedback": "Praise, or an idea", "question": "", "007": "About spies"}
BODY = 'feedback,"Praise, or an idea"\nquestion,\n007,About spies\n'
RECORDS = [{"id": 1, "intent": name, "description": text} for name, text in DESCRIBED.items()]
NAMES = "feedback\nquestion\n\n007\n"

DESCRIBED_FILES = {
    "bare.csv": BODY,
    "headed.csv": "Class name,Description\n" + BODY,
    "other-heading.csv": "Queue,Meaning\n" + BODY,
    "other-description.csv": "label,What it is for\n" + BODY,
    "titled.csv": "Our classes\n\nname,description\n" + BODY,
    "tabs.txt": "".join(f"{name}\t{text}\n" for name, text in DESCRIBED.items()),
    "object.json": json.dumps(DESCRIBED),
    "records.json": json.dumps(RECORDS),
    "records.jsonl": "\n".join(map(json.dumps, RECORDS)),
}
NAME_FILES = {
    "lines.txt": NAMES,
    "lines.csv": NAMES,
    "headed.txt": "Category\n" + NAMES,
    "list.json": json.dumps(list(DESCRIBED)),
    "wrapped.json": json.dumps({"queues": list(DESCRIBED)}),
}


@pytest.mark.parametrize("name", DESCRIBED_FILES | NAME_FILES)
def test_every_form_gives_the_classes(tmp_path, name):
    (tmp_path / name).write_text((DESCRIBED_FILES | NAME_FILES)[name])
    expected = dict.fromkeys(DESCRIBED, "") if name in NAME_FILES else DESCRIBED
    assert list(read_classes(tmp_path / name).items()) == list(expected.items())


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet"])
def test_typed_formats(tmp_path, name):
    write_rows(RECORDS, {"description": str, "intent": str}, tmp_path / name)
    assert read_classes(tmp_path / name) == DESCRIBED


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "bug\nbilling\nBug\n", "'Bug' is there twice; see line 3"),
        ("a.json", '{"bug": "a", "billing": "b", "bug": "c"}', "'bug' is there twice"),
        ("a.csv", "class\nbug\n", "names 1 class"),
        ("a.txt", "", "names 0 classes"),
        ("a.csv", "class,description\nbug,a\n,b\n", "line 3 has no class name"),
        ("a.csv", "class,description\nbug,a, b\nbilling,c\n", "line 2 has too many cells"),
        ("a.csv", "1,bug,a\n2,billing,b\n", "3 columns"),
    ],
)
def test_a_bad_table_is_named_with_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read_classes(tmp_path / name)
