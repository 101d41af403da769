import csv
import gzip

import openpyxl
import pytest

from ssvae import InputError
from ssvae.data.reading import ReadOptions, open_data
from ssvae.data.reading.json_values import parse_json
from ssvae.data.writing import write_rows


def test_json_values_keep_their_spelling(tmp_path):
    line = '{"id": 1.10, "text": "星 \\ud83d", "more": [true, null, {"n": 1e400}]}\n'
    write_rows([parse_json(line)], [], tmp_path / "out.jsonl.gz")
    assert gzip.decompress((tmp_path / "out.jsonl.gz").read_bytes()).decode() == line


def test_text_is_never_a_formula_in_a_spreadsheet(tmp_path):
    cells = ["=1+1", "@home", "-2+3", "+a", "-1", "-0.5", "a=b", "-"]
    write_rows([{"text": cell} for cell in cells], ["text"], tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        written = [row["text"] for row in csv.DictReader(file)]
    assert written == ["'=1+1", "'@home", "'-2+3", "'+a", "-1", "-0.5", "a=b", "-"]


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.xlsx", "out.parquet"])
def test_characters_that_a_format_cannot_hold_do_not_lose_the_row(tmp_path, name):
    row = {"text": "cut \ud83d", "more": ["\ud83d"], "raw": "a\0b"}
    write_rows([row], dict.fromkeys(row, str), tmp_path / name)
    (written,) = open_data([tmp_path / name], ReadOptions()).sources[0].table
    assert (written.cells["text"], written.cells["more"]) == ("cut \ufffd", '["\ufffd"]')


def test_a_failure_leaves_the_old_file(tmp_path):
    def rows():
        yield {"text": "new"}
        raise KeyboardInterrupt

    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_rows(rows(), ["text"], path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_a_workbook_holds_text_as_text_and_numbers_as_numbers(tmp_path):
    row = {"=a": "=1+1", "link": "mailto:a", "id": "007", "n": 3, "p": 0.25, "all": {"x": 1.0}}
    row["done"] = True
    write_rows([row], dict.fromkeys(row, str), tmp_path / "out.xlsx")
    header, cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active.rows
    assert [cell.value for cell in cells] == [
        "=1+1",
        "mailto:a",
        "007",
        3,
        0.25,
        '{"x": 1.0}',
        True,
    ]
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in (*header, *cells))


def test_a_text_too_long_for_a_workbook_is_refused_and_not_cut(tmp_path):
    with pytest.raises(InputError, match="row 1 does not fit"):
        write_rows([{"text": "a" * 40_000}], {"text": str}, tmp_path / "out.xlsx")
    assert not any(tmp_path.iterdir())


def test_a_drop_down_holds_any_names_allows_new_ones_and_is_not_read_as_rows(tmp_path):
    names, path = ["a, b", "=1+1", "007", *(f"class {n}" for n in range(150))], tmp_path / "a.xlsx"
    rows = [{"text": "some words"}, {"text": "more words"}]
    write_rows(rows, dict.fromkeys(["text", "label"], str), path, {"label": names})
    book = openpyxl.load_workbook(path)
    (rule,) = book.active.data_validations.dataValidation
    sheet, cells = rule.formula1.split("!")
    assert [cell.value for (cell,) in book[sheet][cells.replace("$", "")]] == names
    assert (str(rule.sqref), rule.type, rule.showErrorMessage) == ("B2:B3", "list", False)
    assert open_data([path], ReadOptions()).summary().rows == 2
