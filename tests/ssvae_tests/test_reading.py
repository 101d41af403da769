import gzip
import io
import json
import mailbox
import sys
from email.message import EmailMessage
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from ssvae import InputError
from ssvae.data.reading import ReadOptions, open_data
from ssvae.data.reading.account import describe_data

ROWS = [("café, hot", "food"), ("no label here", None), ("a long pass", "sport")]
CSV = 'text,label\n"café, hot",food\nno label here,\na long pass,sport\n'
TSV = "text\tlabel\ncafé, hot\tfood\nno label here\t\na long pass\tsport\n"
JSONL = "".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in ROWS)
RECORDS = [{"text": text, "label": label} for text, label in ROWS]


def workbook(**sheets):
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read(write):
    def read(name, content, **options):
        data = open_data([write(name, content)], ReadOptions(**options))
        return [(row.text, row.label) for row in data.examples()]

    return read


FORMS = {
    "plain.csv": CSV,
    "plain.tsv": TSV,
    "plain.jsonl": JSONL,
    "bom.csv": "\ufeff" + CSV,
    "bom.jsonl": "\ufeff" + JSONL,
    "crlf.csv": CSV.replace("\n", "\r\n"),
    "cr.csv": CSV.replace("\n", "\r"),
    "semicolons.csv": TSV.replace("\t", ";"),
    "declared.csv": "sep=;\n" + TSV.replace("\t", ";"),
    "tabs.csv": TSV,
    "spaces.csv": 'label, text\nfood, "café, hot"\n, no label here\nsport, a long pass',
    "blank-lines.csv": "\n" + CSV.replace("\n", "\n \n"),
    "blank-lines.jsonl": JSONL.replace("\n", "\n\n"),
    "empty-rows.csv": CSV + ",\n,\n",
    "trimmed.tsv": TSV.replace("\t\n", "\n"),
    "trailing-commas.csv": CSV.replace("\n", ",,\n"),
    "capitals.CSV": CSV.replace("text,label", "Text ,LABEL"),
    "pandas-nan.jsonl": JSONL.replace("null", "NaN"),
    "absent-key.jsonl": JSONL.replace(', "label": null', ""),
    "title.csv": "Tickets, March\n\n" + CSV,
    "padded-title.csv": "Reviews,\nExported on,2026-03-01\n,\n" + CSV,
    "title-semicolons.csv": "Tickets, March\n" + TSV.replace("\t", ";"),
    "other-names.csv": "All of March\n" + CSV.replace("text,label", "story,Category"),
    "filter-above.csv": "Category,All\n" + CSV,
    "date-above.csv": "Exported,2026-03-01\n\n" + CSV.replace("text,label", "Story,Category"),
    "form.tsv": "Survey\n" + TSV.replace("label\n", "label\tWhat else should we know?\n", 1),
    "repeated-name.csv": CSV.replace("label\n", "label,Watcher,Watcher\n", 1),
    "joined.csv": CSV.replace("a long", "\ufefftext,label\na long"),
    "split.json": pd.DataFrame(RECORDS).to_json(orient="split"),
    "index.json": pd.DataFrame(RECORDS).to_json(orient="index"),
    "lists.json": json.dumps(pd.DataFrame(RECORDS).to_dict("list")),
    "cp1252.csv": CSV.encode("cp1252"),
    "unicode-text.txt": TSV.encode("utf-16"),
    "no-extension": CSV,
    "json-with-no-extension": JSONL,
    "lines.json": JSONL,
    "array.json": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"count": 3, "tickets": RECORDS}),
    "columns.json": pd.DataFrame(RECORDS).to_json(),
    "table.parquet": pd.DataFrame(RECORDS).to_parquet(),
    "book.xlsx": workbook(Sheet=[("text", "label"), *ROWS]),
    "renamed.csv": workbook(Sheet=[("text", "label"), *ROWS]),
    "titled.xlsx": workbook(
        Notes=[["Read me"]],
        Tickets=[
            [],
            [None, "Support tickets"],
            [],
            *([None, *row] for row in [("Text", "Label"), *ROWS]),
        ],
    ),
    "zipped.csv.gz": gzip.compress(CSV.encode()),
    "zipped.jsonl.gz": gzip.compress(JSONL.encode()),
}


@pytest.mark.parametrize("name", FORMS)
def test_ordinary_forms_give_the_same_rows(read, name):
    assert read(name, FORMS[name]) == ROWS


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        *(
            ("cp1252", text)
            for text in ("It’s “broken” – again…", "I was charged £5 twice", "Die Größe ist falsch")
        ),
        *(("cp1252", text) for text in ("très déçu; où ça?", "señor ¿qué?", "São João não")),
        ("cp1251", "Принтер не работает уже второй день"),
        ("cp1250", "Drukarka nie działa i proszę o pomoc bo zgłaszam błąd"),
        ("iso8859-2", "Drukarka nie działa i proszę o pomoc bo zgłaszam błąd"),
        ("cp1253", "Ο εκτυπωτής δεν λειτουργεί"),
        ("cp1254", "Yazıcı çalışmıyor lütfen yardım edin"),
        ("cp1256", "الطابعة لا تعمل منذ يومين"),
        ("cp932", "プリンターが壊れました。助けてください"),
        ("gbk", "我的打印机坏了，请帮忙修理一下"),
        (
            "mac_roman",
            "La clé que j’ai reçue la semaine dernière ne fonctionne pas et je suis très déçu",
        ),
        (
            "cp850",
            "Ich möchte die Bestellung zurückgeben und werde dafür eine Gutschrift benötigen",
        ),
        ("cp866", "Принтер не работает уже второй день"),
        ("iso2022_jp", "プリンターが壊れました。助けてください"),
        ("utf-16-le", "très déçu"),
        ("utf-8", "🙂"),
    ],
)
@pytest.mark.parametrize("english", [0, 600])
def test_code_pages_are_read_even_among_english_rows(read, encoding, text, english):
    texts = ["my card was charged twice this month"] * english + [text] * 3
    content = "text,label\r\n" + "".join(f"{each},x\r\n" for each in texts)
    assert read("a.csv", content.encode(encoding)) == [(each, "x") for each in texts]


def test_a_long_start_in_ascii_is_taken_for_utf_8(read, monkeypatch):
    monkeypatch.setattr("ssvae.data.reading.lines._MAX_BYTES", 100)
    start = "some words\n" * 20
    assert read("a.txt", start + "café")[-1] == ("café", None)
    with pytest.raises(InputError, match="--encoding"):
        read("a.txt", (start + "café").encode("cp1252"))


def test_any_other_encoding_can_be_named(read):
    assert read("a.csv", CSV.encode("mac_roman"), encoding="mac_roman") == ROWS


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("cp1252.csv", "(see --encoding)"),
        ("title.csv", "1 row above the header left out ('Tickets')"),
        ("joined.csv", "1 repeat of the header left out"),
        ("titled.xlsx", "the sheet 'Tickets', not 'Notes'"),
    ],
)
def test_it_says_what_it_understood(write, name, said):
    assert said in describe_data(open_data([write(name, FORMS[name])], ReadOptions()))


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("labels", [["pos", "neg"] * 4, [""] * 4 + ["question", "bug"] * 2])
@pytest.mark.parametrize("text", ["what a film {} was", "我的打印机坏了请帮忙{}", "film{}"])
def test_with_no_header_the_first_row_is_data(read, delimiter, labels, text):
    rows = [(text.format(index), label) for index, label in enumerate(labels)]
    expected = [(text, label or None) for text, label in rows]
    for order in (1, -1):
        assert read("a.csv", "\n".join(delimiter.join(row[::order]) for row in rows)) == expected


def test_a_columns_number_is_not_sought_in_the_first_row(read):
    rows = read("a.csv", "2,a goal\n1,a vote\n2,a pass\n", text_column="2", label_column="1")
    assert rows == [("a goal", "2"), ("a vote", "1"), ("a pass", "2")]


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("a.txt", [f"Hello, my printer {index} broke" for index in range(9)]),
        ("a.csv", ["My printer broke again today, help", "mine broke too", "so did mine"]),
        ("a.csv", ["My printer broke again today; help", "mine broke too", "so did mine"]),
    ],
)
def test_a_sentences_punctuation_is_no_separator(read, name, lines):
    assert read(name, "\n".join(lines)) == [(line, None) for line in lines]


def test_the_text_column_flag_passes_over_unlabelled_lines(write):
    paths = [write("a.csv", "story,label\na,x\n")]
    data = open_data(paths, ReadOptions("story"), [write("b.txt", "more words")])
    assert [row[:2] for row in data.examples()] == [("a", "x"), ("more words", None)]


def test_a_sheet_is_named_in_any_case(read):
    content = workbook(Old=[("text", "label"), *ROWS], New=[["Tickets"], [], ["Text"], ["a b"]])
    assert read("a.xlsx", content, sheet="new") == [("a b", None)]


def test_one_text_a_line(read):
    lines = ['Hello, "you"', "text", "a; b, c, d", "[urgent] one more, question"]
    for name in ("a.txt", "texts"):
        assert read(name, "\r\n".join(lines)) == [(line, None) for line in lines]


def test_a_folder_for_each_class(tmp_path):
    files = {"food/1.txt": "café,\nhot", "sport/2": "pass", "unlabelled/3.txt": "x", "z.txt": "y"}
    for name, text in (files | {"food/.DS_Store": "\0"}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
    rows = [row[:2] for row in open_data([tmp_path], ReadOptions()).examples()]
    assert rows == list(zip(files.values(), ["food", "sport", None, None], strict=True))


def test_folders_below_the_classes_are_pointed_out(tmp_path, write):
    (tmp_path / "train/pos").mkdir(parents=True)
    write("train/pos/1.txt", "fine")
    assert "not 'train/pos'" in describe_data(open_data([tmp_path], ReadOptions()))


def test_patterns_folders_of_tables_and_standard_input(write, tmp_path, monkeypatch):
    for name in ("a [1].csv", "b.csv"):
        write(name, CSV)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CSV.encode())))
    paths = [tmp_path / "*.csv", tmp_path / "a [1].csv", tmp_path, Path("-")]
    assert [row[:2] for row in open_data(paths, ReadOptions()).examples()] == ROWS * 6
    with pytest.raises(InputError, match="none matches"):
        open_data([tmp_path / "*.tsv"], ReadOptions())


def test_text_columns_are_joined(read):
    content = "subject,body,label\nHelp,It broke,x\n,Only a body,\n"
    rows = read("a.csv", content, text_column=["Subject", "body"])
    assert rows == [("Help\nIt broke", "x"), ("Only a body", None)]


def test_numbers_in_typed_formats_are_labels_as_shown(read):
    rows = [("a", 1), ("b", 2.5), ("c", None)]
    expected = [("a", "1"), ("b", "2.5"), ("c", None)]
    assert read("a.xlsx", workbook(Sheet=[("text", "label"), *rows])) == expected
    assert read("a.parquet", pd.DataFrame(rows, columns=["text", "label"]).to_parquet()) == expected


def test_labels_that_differ_in_case_or_spaces_are_merged_and_conflicts_named(write):
    paths = [
        write("a.csv", "text,label\na,bug\nb, bug \nc,Bill\n"),
        write("b.csv", "text,label\nd,BUG\nC,bug\n"),
    ]
    data = open_data(paths, ReadOptions())
    assert data.summary().classes == {"Bill": 1, "bug": 4}
    said = describe_data(data)
    assert "'BUG' is read as 'bug'" in said
    assert f"'Bill' ({paths[0]}, line 4) and 'bug' ({paths[1]}, line 3)" in said
    assert list(open_data(paths, ReadOptions(), classes=["Bug"]).summary().classes) == [
        "Bill",
        "Bug",
    ]


def test_labels_keep_their_spelling(read):
    names = ["007", "NA", "-1", "null", "1.0", "[bug]"]
    rows = read("a.csv", "text,label\n" + "".join(f"t,{name}\n" for name in names))
    assert [label for _, label in rows] == names
    values = ["1.0", "1.10", "1", "-1", "true", "1e3"]
    rows = read("a.jsonl", "".join(f'{{"text": "t", "label": {value}}}\n' for value in values))
    assert [label for _, label in rows] == values


@pytest.mark.parametrize(
    ("labels", "said"),
    [
        (["bug", "NA", "#N/A"], "Read as a class: '#N/A', 'NA'"),
        (["1", "1.0", "-1", "10"], "separate classes: '1', '1.0'"),
        (["bug", "bill", "bug; bill"], "--label-separator ';'"),
    ],
)
def test_likely_slips_in_labels_get_a_notice(write, labels, said):
    path = write("a.csv", "text,label\n" + "".join(f"{name},{name}\n" for name in labels))
    assert said in describe_data(open_data([path], ReadOptions())).splitlines()[-1]


def test_odd_texts_stay_rows(read):
    lines = ['{"text": null}', '{"text": 1.50}', '{"text": "cut \\ud83d"}', '{"text": "a\u2028b"}']
    texts = [text for text, _ in read("a.jsonl", "\n".join(lines))]
    assert texts == ["", "1.50", "cut \ufffd", "a\u2028b"]


def test_a_very_long_cell(read):
    text = "some words\n" * 15_000  # past the limit of Python's csv
    assert read("a.csv", f'text,label\n"{text}",x\n') == [(text, "x")]


def test_a_lone_column_keeps_its_commas(read):
    assert read("a.csv", 'text\none, two\n"three\nfour"\n') == [
        ("one, two", None),
        ("three\nfour", None),
    ]


@pytest.mark.parametrize(
    "texts",
    [
        ['"opens only', "middle", "last"],
        ['"opens here', "middle", 'closes here"'],
        ['"Hello" she said', 'a 5" nail', '"whole"'],
    ],
)
def test_stray_quotes_in_a_tsv_are_text(read, texts):
    rows = read("a.tsv", "text\tlabel\n" + "".join(f"{text}\tx\n" for text in texts))
    assert rows == [(text, "x") for text in texts]


def test_a_quoted_cell_of_a_tsv_may_hold_tabs_and_line_breaks(read):
    assert read("a.tsv", 'text\tlabel\n"a\nb\tc"\tx\n') == [("a\nb\tc", "x")]


def test_multi_label_forms(read):
    expected = [("a", ("x", "y")), ("b", ()), ("c", None), ("d", ("x",))]
    labels = [["x", "y", "x"], [], None, "x"]
    lines = [json.dumps({"text": t, "labels": v}) for t, v in zip("abcd", labels, strict=True)]
    assert read("a.jsonl", "\n".join(lines)) == expected
    assert read("a.csv", "text,tags\na,x| y\nb,[]\nc,\nd,x\n", label_separator="|") == expected
    assert read("a.csv", "text,tags\na,\"['x', 'y']\"\nb,[]\nc,\nd,x\n") == expected
    assert read("a.csv", "text,tags\na,['x' 'y']\nb,[]\nc,\nd,['x']\n") == expected


def tickets(header, row):
    return header + "\n" + "".join(row(index) + "\n" for index in range(12))


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        (tickets("id,Review,Sentiment", lambda i: f"{i},fine,{i % 2}"), ("Review", "Sentiment")),
        (
            tickets(
                "user_id,opened,story,queue",
                lambda i: f"{i % 2},2024-01-0{i % 2},my printer {i} broke,{'ab'[i % 2] * (i > 5)}",
            ),
            ("story", "queue"),
        ),
        (
            tickets(
                "Ticket,Subject,Story,Type",
                lambda i: (
                    f"{i},{'Question' if i == 4 else i},it broke {i} times,"
                    + ("feedback", "bug")[i % 2]
                ),
            ),
            ("Story", "Type"),
        ),
        (
            tickets("Feedback\nStory,Queue", lambda i: f"my printer {i} broke,{i % 2}"),
            ("Story", "Queue"),
        ),
        (
            tickets("Story\tQueue", lambda i: f"it broke {i} times{',' * (i == 0)}\tquestion")
            + "and so did mine\tbug\n",
            ("Story", "Queue"),
        ),
        (tickets("userId,story", lambda i: f"{i % 2},my printer {i} broke"), ("story", None)),
        (tickets(",story", lambda i: f"{i},my printer {i} broke"), ("story", None)),
        (
            tickets("编号,内容,类别", lambda i: f"{i},我的打印机坏了{i},{'好坏'[i % 2]}"),
            ("内容", "类别"),
        ),
    ],
)
def test_columns_are_found(write, content, columns):
    data = open_data([write("a.csv", content)], ReadOptions())
    assert (data.text_column, data.label_column) == columns


def test_ambiguous_columns_are_shown_with_the_flag(write):
    path = write("a.csv", tickets("text,queue,urgency", lambda i: f"t,{i % 2},{i % 3}"))
    with pytest.raises(InputError, match=r"'queue', 'urgency'.*--label-column"):
        open_data([path], ReadOptions())
    assert open_data([path], ReadOptions(label_column="Queue")).label_column == "queue"
    assert open_data([path], ReadOptions(label_column="")).label_column is None
    preferred = ReadOptions(label_column="urgency")
    assert open_data([path], ReadOptions(), preferred=preferred).label_column == "urgency"


def test_several_files(write):
    paths = [
        write("a.csv", CSV),
        write("b.jsonl", '{"text": "x"}\n{"text": "y", "label": "food"}'),
        write("c.csv", tickets("text,source", lambda i: f"t,{i % 2}")),
    ]
    data = open_data(paths, ReadOptions(), unlabeled=[write("d.tsv", TSV)])
    summary = data.summary()
    assert (summary.rows, summary.classes) == (20, {"food": 2, "sport": 1})


def test_rows_that_are_left_out_or_textless_are_reported(write):
    (source,) = open_data([write("a.csv", CSV + ",\n,food\n")], ReadOptions()).sources
    assert source.describe().endswith("1 without text, 1 empty row left out")


BAD_FILES = {
    "unclosed.csv": ('text,label\na,x\n"b,y\nc,z\n', "line 3: a quoted cell"),
    "reopened.csv": ('text,label\n"a,x\n"b",y\n', "line 2: a quoted cell"),
    "unclosed.tsv": ('text\tlabel\n"a\nb"\tx\n"c\ty\n', "line 4: a quoted cell"),
    "ragged.csv": ('text,label\n"a\nb",x\nc, d,y\n', "line 4: 3 cells"),
    "split-text.csv": ("text,label\na,x\nhello, it broke,\n", "line 3: 3 cells"),
    "few-comments.csv": (
        tickets("Issue,Comments", lambda i: f"my printer {i} broke,{'not so sure' * (i == 3)}"),
        "'Comments', 'Issue'",
    ),
    "only-dates.csv": (tickets("Opened,label", lambda i: f"2026-03-{i + 10},x"), "no text column"),
    "web-page.xls": ("<html><table><tr><td>text</td></tr></table>", "save it as xlsx"),
    "twice.csv": ("text,text,label\na,b,y\n", "several columns are named 'text'"),
    "two-texts.csv": ("one,two\nsome words here,other words here\n", "--text-column"),
    "few-accents.csv": ("text\nşifre\n".encode("cp1254"), "--encoding"),
    "stories.yml": ("version: '3.1'\nstories: []\n", "no `nlu:` list"),
    "broken.yml": ("nlu:\n- intent: [a\n", "not valid YAML"),
    "wrong-charset.eml": (b"Subject: a\n\ncaf\xe9", "message 1: not in the character set"),
    "pasted.csv": (f"```csv\n{CSV}```\n", "code fence"),
    "cut.csv.gz": (gzip.compress(CSV.encode())[:-12], "cut short"),
    "broken.jsonl": (JSONL + '{"text": "a', "line 4"),
    "array.json": ("[1, [2]]", "a list of texts"),
    "nested.jsonl": ('{"text": "a", "label": {"b": 1}}', "line 1, column 'label'"),
    "cut.xlsx": (FORMS["book.xlsx"][:900], "damaged"),
    "cut.parquet": (FORMS["table.parquet"][:900], "damaged"),
    "picture.png": (b"\x89PNG\0\0\0", "if it is text"),
    "empty.csv": ("", "no rows"),
    "header.csv": ("text,label\n", "no rows"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_named_with_the_cause(read, name):
    content, cause = BAD_FILES[name]
    with pytest.raises(InputError) as raised:
        read(name, content)
    assert name in str(raised.value)
    assert cause in str(raised.value)


def test_a_text_or_a_line_past_its_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr("ssvae.base.limits.LONGEST_TEXT", 100)
    monkeypatch.setattr("ssvae.data.reading.lines.LONGEST_LINE", 500)
    with pytest.raises(InputError, match=r"a\.csv, line 2, column 'text': a text of"):
        read("a.csv", "text\n" + "a" * 101)
    with pytest.raises(InputError, match=r"a\.jsonl\.gz, line 1: longer than"):
        read("a.jsonl.gz", gzip.compress(b"a" * 509))


def queue(index):
    return "ab"[index % 2]


def channel(index):
    return ("mail", "chat", "phone")[index % 3]


@pytest.mark.parametrize(
    ("header", "labeled", "chosen"),
    [
        ("Category,Our topic", 6, "Our topic"),
        ("Category,Topic", 6, "Topic"),
        ("Channel,Mine", 6, "Mine"),
        ("Channel,Category", 12, "Category"),
        ("label,Mine", 6, "label"),
        ("Category,Mine", 6, None),
        ("Category,Topic", 12, None),
    ],
)
def test_of_two_label_columns_none_is_chosen_silently(write, header, labeled, chosen):
    content = tickets(f"text,{header}", lambda i: f"t{i},{channel(i)},{queue(i) * (i < labeled)}")
    try:
        data = open_data([write("a.csv", content)], ReadOptions())
        found, said = data.label_column, data.sources[0].describe()
    except InputError as error:
        found, said = None, str(error)
    assert found == chosen
    assert all(word in said for word in (*header.split(","), "--label-column"))


@pytest.mark.parametrize(
    ("header", "row", "columns"),
    [
        ("body,subject,label", "it broke {0},Help,{1}", (["subject", "body"], "label")),
        ("Summary,Description,Kind", "no {0},see {0},{1}", (["Summary", "Description"], "Kind")),
        ("email_subject,EmailBody", "no {0},see {0}", (["email_subject", "EmailBody"], None)),
        ("title,text,subject", "no {0},see {0},{1}", (["title", "text"], "subject")),
        ("text,subject", "see {0},{1}", ("text", "subject")),
        ("subject,text,label", "{0},see {0},{1}", ("text", "label")),
    ],
)
def test_a_subject_is_read_with_its_body_unless_it_is_a_label_or_a_number(
    write, header, row, columns
):
    path = write("a.csv", tickets(header, lambda i: row.format(i, queue(i))))
    data = open_data([path], ReadOptions())
    assert (data.record["layout"]["text_column"], data.label_column) == columns


def test_a_model_that_read_only_the_body_still_does(write):
    path = write("a.csv", "subject,body\nHelp,It broke\n")
    assert open_data([path], ReadOptions(), preferred=ReadOptions("body")).text_column == "body"


@pytest.mark.parametrize("name", ["Labels", "Component/s"])
def test_a_repeated_header_is_one_field_however_often_it_comes(write, name):
    rows = tickets(f"text,{name},{name}", lambda i: f"t{i},{queue(i)},{'c' * (i == 0)}")
    data = open_data([write("a.csv", rows)], ReadOptions())
    assert [row.label for row in data.examples()][:2] == [("a", "c"), ("b",)]
    later = write("b.csv", f"{name},{name},{name},text\na,b,c,t\n")
    data = open_data([later], ReadOptions(), preferred=ReadOptions(**data.record["layout"]))
    assert [row.label for row in data.examples()] == [("a", "b", "c")]


def test_what_cannot_be_seen_makes_no_class_and_hides_no_column(read):
    labels = [
        "log in\u200b",
        "\u200elog\u00a0in",
        "lo\u00adg in",
        "ｌｏｇ  in ",
        "\u200b",
        "log in",
    ]
    rows = read("a.csv", "text,label\u200b\n" + "".join(f"t,{name}\n" for name in labels))
    assert [label for _, label in rows] == ["log in"] * 4 + [None, "log in"]


def mail(subject, plain=None, html=None, **encoding):
    message = EmailMessage()
    message["Subject"], message["From"] = subject, "Ann <ann@example.org>"
    if plain is not None:
        message.set_content(plain, **encoding)
    if html is not None:
        message.add_alternative(html, subtype="html")
    message.add_attachment("not the body", filename="log.txt")
    return message


def test_mail_gives_its_subject_and_its_plainest_body(tmp_path, write):
    for folder in ("bug", "unlabelled"):
        (tmp_path / folder).mkdir()
    write(
        "bug/1.eml", bytes(mail("Błąd", "nie działa", "<p>x</p>", charset="cp1250", cte="base64"))
    )
    write("bug/2.EML", bytes(mail("Crash", " ", "<p>It broke</p>")).replace(b"\n", b"\r\n"))
    write("bug/3.txt", "a note")
    write("unlabelled/4.eml", "Subject: café\nMessage-ID: <[\n\nnaïve")
    box = mailbox.mbox(tmp_path / "billing.mbox")
    box.add(mail("Twice", "Hello,\n\nFrom Monday I paid twice"))
    box.add(mail("Only a file"))
    box.close()
    in_box = ["Twice\nHello,\n\nFrom Monday I paid twice", "Only a file"]
    assert [row[:2] for row in open_data([tmp_path], ReadOptions()).examples()] == [
        *((text, "billing") for text in in_box),
        ("Błąd\nnie działa", "bug"),
        ("Crash\n<html>\n<p>It broke</p>\n</html>", "bug"),
        ("a note", "bug"),
        ("café\nnaïve", None),
    ]
    zipped = write("Inbox.gz", gzip.compress((tmp_path / "billing.mbox").read_bytes()))
    rows = open_data([zipped], ReadOptions()).examples()
    assert [row[:2] for row in rows] == [(text, None) for text in in_box]


def test_mail_is_decoded_as_mail_programs_do(read):
    content = b"Subject: a\nContent-Type: text/plain; charset=ISO-8859-1\n\nit\x92s"
    assert read("a.eml", content) == [("a\nit’s", None)]
    assert read("a.eml", b"Subject: a\n\ncaf\xe9", encoding="cp1252") == [("a\ncafé", None)]
    assert read("a.eml", "Subject: a\n\ncafé", encoding="cp1252") == [("a\ncafé", None)]
    lines = ["From Monday the 5th at 10:30 it is down", "so is mine"]
    assert read("a.txt", "\n".join(lines)) == [(line, None) for line in lines]


def mixed(*parts):
    start = "Subject: a\nContent-Type: multipart/mixed; boundary=b\n\n"
    return start + "".join(f"--b\nContent-Type: {part}\n" for part in parts) + "--b--\n"


ATTACHED = "message/rfc822\nContent-Disposition: attachment\n\nSubject: b\n\nit broke"
MESSAGES = {
    "picture inside": (
        mixed("text/plain\n\nHi,", "image/png\n\nAAAA", "text/plain\n\nit broke"),
        "a\nHi,\n\nit broke",
    ),
    "forwarded alone": (mixed("text/plain\n\n", ATTACHED), "a\nit broke"),
    "attached": (mixed("text/plain\n\nHi", ATTACHED, "text/plain; name=a.log\n\nlog"), "a\nHi"),
    "no boundary": ("Subject: a\nContent-Type: multipart/mixed; boundary=b\n\nHi", "a\nHi"),
    "no body": ("Subject: it\n broke\n\n", "it broke"),
    "raw subject": (b"Subject: caf\xe9\nContent-Type: text/plain; charset=cp1252\n\na", "café\na"),
    "thai": (b"Content-Type: text/plain; charset=windows-874\n\n\xe4\xb7\xc2", "ไทย"),
}


@pytest.mark.parametrize("kind", MESSAGES)
def test_no_part_of_a_messages_own_text_is_lost(read, kind):
    content, text = MESSAGES[kind]
    assert read("a.eml", content) == [(text, None)]


def test_a_tickets_prefixed_header_is_known(read):
    content = "Ticket Subject,Ticket Description,Type\nFee,I paid it twice,a\nApp,It is so slow,a\n"
    assert read("a.csv", content, label_column="")[0] == ("Fee\nI paid it twice", None)


def test_columns_of_ticks_and_blanks_are_classes(read):
    rows = read("a.csv", "text,billing,bug\na,X,\nb,,X\nc,,\n")
    assert rows == [("a", "billing"), ("b", "bug"), ("c", None)]


def test_a_column_of_labels_just_begun_is_named_beside_the_guess(write):
    path = write("a.csv", "text,channel,mine\na,chat,bug\nb,mail,fee\nc,chat,\nd,mail,\n")
    assert "for 'mine', pass --label-column" in describe_data(open_data([path], ReadOptions()))


def test_a_group_column_is_never_taken_for_the_labels(write):
    grouped = write("a.csv", "text,Thread,queue\na,7,x\nb, 7 ,y\nc,,x\nd,8,y\ne,8,y\n")
    data = open_data([grouped], ReadOptions(group_column="thread"), [write("b.csv", "text\nf\n")])
    assert data.label_column == "queue"
    assert [row.group for row in data.examples()] == ["7", "7", None, "8", "8", None]
