import csv
import gzip
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ssvae import InputError
from ssvae.reading import ReadOptions, open_data

ROWS = [("café, hot", "food"), ("no label here", None), ("a long pass", "sport")]
CSV = 'text,label\n"café, hot",food\nno label here,\na long pass,sport\n'
TSV = "text\tlabel\ncafé, hot\tfood\nno label here\t\na long pass\tsport\n"
JSONL = "".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in ROWS)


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
    "zipped.csv.gz": gzip.compress(CSV.encode()),
    "zipped.jsonl.gz": gzip.compress(JSONL.encode()),
}


@pytest.mark.parametrize("name", FORMS)
def test_ordinary_forms_give_the_same_rows(read, name):
    assert read(name, FORMS[name]) == ROWS


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_needs_its_flag(read, encoding):
    with pytest.raises(InputError, match="--encoding"):
        read("a.csv", CSV.encode(encoding))
    assert read("a.csv", CSV.encode(encoding), encoding=encoding) == ROWS


def test_labels_keep_their_spelling(read):
    names = ["007", "NA", "-1", "null", "1.0", "[bug]"]
    rows = read("a.csv", "text,label\n" + "".join(f"t,{name}\n" for name in names))
    assert [label for _, label in rows] == names
    values = ["1.0", "1.10", "1", "-1", "true", "1e3"]
    rows = read("a.jsonl", "".join(f'{{"text": "t", "label": {value}}}\n' for value in values))
    assert [label for _, label in rows] == values


def test_odd_texts_stay_rows(read):
    lines = ['{"text": null}', '{"text": 1.50}', '{"text": "cut \\ud83d"}', '{"text": "a\u2028b"}']
    texts = [text for text, _ in read("a.jsonl", "\n".join(lines))]
    assert texts == ["", "1.50", "cut \ufffd", "a\u2028b"]


def test_a_very_long_cell(read):
    text = "word\n" * 100_000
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


def test_multi_label_forms(read):
    expected = [("a", ("x", "y")), ("b", ()), ("c", None), ("d", ("x",))]
    labels = [["x", "y", "x"], [], None, "x"]
    lines = [json.dumps({"text": t, "labels": v}) for t, v in zip("abcd", labels, strict=True)]
    assert read("a.jsonl", "\n".join(lines)) == expected
    assert read("a.csv", "text,tags\na,x| y\nb,[]\nc,\nd,x\n", label_separator="|") == expected
    assert read("a.csv", "text,tags\na,\"['x', 'y']\"\nb,[]\nc,\nd,x\n") == expected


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
    "twice.csv": ("text,label,label\na,x,y\n", "2 columns are named 'label'"),
    "title.csv": ("Export,\n" + CSV, "line 2 looks like the header"),
    "headless.csv": ("good film,pos\nbad film,neg\nfine film,pos\n", "looks like data"),
    "two-texts.csv": ("one,two\nsome words here,other words here\n", "--text-column"),
    "late-byte.csv": (b"text\n" + b"words\n" * 5000 + b"caf\xe9\n", "line 5002: not utf-8"),
    "cut.csv.gz": (gzip.compress(CSV.encode())[:-12], "cut short"),
    "broken.jsonl": (JSONL + '{"text": "a', "line 4"),
    "array.json": ('[{"text": "a"}]', "one JSON object on each line"),
    "nested.jsonl": ('{"text": "a", "label": {"b": 1}}', "line 1, column 'label'"),
    "book.xlsx": (b"PK\x03\x04", "save it as CSV"),
    "renamed.csv": (b"PK\x03\x04", "save it as CSV"),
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


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    rows=st.lists(
        st.tuples(st.text(' ,;"\r\né星a='), st.sampled_from(["x", "0", "a,b"])), min_size=1
    ),
    form=st.sampled_from([("a.csv", ","), ("a.csv", ";"), ("a.tsv", "\t")]),
)
def test_a_written_table_reads_back(tmp_path_factory, rows, form):
    name, delimiter = form
    content = io.StringIO()
    csv.writer(content, delimiter=delimiter).writerows([("text", "label"), *rows])
    path = tmp_path_factory.mktemp("table") / name
    path.write_bytes(content.getvalue().encode())
    assert [row[:2] for row in open_data([path], ReadOptions()).examples()] == rows


def test_a_group_column_is_never_taken_for_the_labels(write):
    grouped = write("a.csv", "text,Thread,queue\na,7,x\nb, 7 ,y\nc,,x\nd,8,y\ne,8,y\n")
    data = open_data([grouped], ReadOptions(group_column="thread"), [write("b.csv", "text\nf\n")])
    assert data.label_column == "queue"
    assert [row.group for row in data.examples()] == ["7", "7", None, "8", "8", None]
