"""What labelling tools, survey tools and other libraries write."""

import csv
import io
import json
import re
from argparse import ArgumentParser

import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet
from pydantic import TypeAdapter

from ssvae import InputError
from ssvae.cli import options
from ssvae.data.reading import ReadOptions, open_data
from ssvae.data.reading.account import describe_data

TEXTS = [f"my printer broke {count} times" for count in range(4)]
SINGLE = ["bug", "billing", None, "bug"]
MULTI = [("bug",), ("billing", "bug"), None, ("billing",)]


def table(*columns, header="text,label"):
    content = io.StringIO()
    csv.writer(content).writerows(zip(TEXTS, *columns, strict=True))
    return f"{header}\n{content.getvalue()}"


def lines(*records):
    pairs = zip(TEXTS, records, strict=True)
    return "\n".join(json.dumps({"text": text} | record) for text, record in pairs)


def annotation(*choices, kind="choices", **more):
    return {"result": [{"from_name": "queue", "type": kind, "value": {kind: choices}}], **more}


def tasks(*annotations, **imported):
    pairs = zip(TEXTS, annotations, strict=True)
    guess = [annotation("guess")]
    return json.dumps(
        [
            {"data": {"story": text, **imported}, "annotations": done, "predictions": guess}
            for text, done in pairs
        ]
    )


def argilla(*responses, pending=None):
    records = [
        {
            "fields": {"story": text},
            "metadata": {"label": "imported"},
            "status": "pending" if text == pending else "completed",
            "suggestions": {"queue": {"value": "guess"}},
            "responses": {"queue": [{"value": value} for value in values]} if values else {},
        }
        for text, values in zip(TEXTS, responses, strict=True)
    ]
    return json.dumps(records)


def flat_argilla(values, statuses):
    return {
        "queue.responses": values,
        "queue.responses.users": values and ["someone"] * len(values),
        "queue.responses.status": statuses,
        "label.suggestion": "guess",
    }


def doccano(*labels):
    rows = enumerate(zip(TEXTS, labels, strict=True))
    return json.dumps([{"id": n, "text": t, "label": x, "Comments": []} for n, (t, x) in rows])


def flat_label_studio(header, *rows):
    """Each row is a task's number, and its cells."""
    return f"annotation_id,id,lead_time,text,{header}\n" + "".join(
        f"{number},{task},1.5,{TEXTS[task]},{cells}\n" for number, (task, cells) in enumerate(rows)
    )


BUG, BILLING, EMPTY = annotation("bug"), annotation("billing"), {"result": []}
EXPORTS = {
    "label-studio.json": (
        tasks(
            [BUG, BUG, BILLING],
            [BUG, annotation("billing", ground_truth=True)],
            [annotation("bug", was_cancelled=True)],
            [BUG],
        ),
        SINGLE,
    ),
    "label-studio-tie.json": (
        tasks([BUG], [annotation("billing", "bug")], [BUG, BILLING], [BILLING]),
        MULTI,
    ),
    "label-studio-imported.json": (
        tasks([BUG], [BILLING], [], [BUG], queue="a", label="b"),
        SINGLE,
    ),
    "label-studio-empty.json": (tasks([BUG], [BILLING], [EMPTY, BUG, EMPTY], [BUG]), SINGLE),
    "label-studio-no-topics.json": (
        tasks([annotation("billing", "bug")], [EMPTY, BUG, EMPTY], [], [EMPTY]),
        [("billing", "bug"), (), None, ()],
    ),
    "label-studio-rows.csv": (
        flat_label_studio(
            "label,queue",
            *[(0, "old,billing"), (0, "old,bug"), (0, "old,bug"), (1, "old,billing")],
            *[(2, "new,bug"), (2, "new,billing"), (3, "new,bug")],
        ),
        SINGLE,
    ),
    "label-studio-prefix.csv": (
        flat_label_studio("_data_q,q", (0, "a,bug"), (1, "a,billing"), (2, "b,"), (3, "b,bug")),
        SINGLE,
    ),
    "doccano.json": (doccano(["bug"], ["billing"], [], ["bug"]), SINGLE),
    "doccano.csv": (
        "id,text,label,Comments\n1,{},C#,\n2,{},C##Go,why\n3,{},,\n4,{},Go,\n".format(*TEXTS),
        [("C#",), ("C#", "Go"), None, ("Go",)],
    ),
    "doccano.txt": (
        f'__label__bug {TEXTS[0]} __comment__a\n"__label__billing {TEXTS[1]} __comment__b,\nc"\n'
        f' {TEXTS[2]} \n"__label__bug {TEXTS[3]} "\n',
        SINGLE,
    ),
    "fasttext-commas.txt": (
        "__label__bug , {}\n__label__billing, __label__bug, {}\n{}\n__label__billing {}".format(
            *TEXTS
        ),
        MULTI,
    ),
    "argilla-pending.json": (
        argilla(["bug"], ["billing"], ["bug"], ["bug"], pending=TEXTS[2]),
        SINGLE,
    ),
    "prodigy-empty.jsonl": (
        lines(*({"accept": [x] if x else [], "answer": "accept"} for x in SINGLE)),
        SINGLE,
    ),
    "rasa.yml": (
        f"""version: "3.1"
nlu:
- intent: no
  examples: |
    - my [printer](device) broke 0 times
    - my printer broke [1]{{"entity": "count"}} times
- synonym: printer
  examples: |
    - plotter
- intent: bug
  examples:
  - text: |
      my [printer][{{"entity": "a"}}, {{"entity": "b"}}] broke 2 times
    metadata: {{mood: sad}}
  - text: {TEXTS[3]}
""",
        ["no", "no", "bug", "bug"],
    ),
    "rasa.md": (
        "## intent:a\n- {}\n* {} <!-- x -->\n\n## regex:z\n- .*\n## intent:b\n- {}\n- {}".format(
            *TEXTS
        ),
        list("aabb"),
    ),
    "rasa.json": (
        json.dumps(
            {"rasa_nlu_data": {"common_examples": [{"text": t, "intent": "a"} for t in TEXTS]}}
        ),
        list("aaaa"),
    ),
    "label-studio-taxonomy.json": (
        tasks([annotation(["bug", "app"], kind="taxonomy")], [], [], []),
        ["bug > app", None, None, None],
    ),
    "label-studio.csv": (
        table(
            ["bug", '{"choices": ["billing", "bug"]}', "", "billing"],
            [1, 1, 2, 2],
            [0, 1, "", 3],
            [0.5] * 4,
            header="text,queue,annotator,annotation_id,lead_time",
        ),
        MULTI,
    ),
    "label-studio-min.jsonl": (
        lines({"tag": "bug"}, {"tag": {"choices": ["billing", "bug"]}}, {}, {"tag": "billing"}),
        MULTI,
    ),
    "prodigy-binary.jsonl": (
        lines(
            *({"label": label, "answer": "accept"} for label in SINGLE[:2]),
            {"label": "billing", "answer": "reject"},
            {"label": "bug", "answer": "accept"},
        ),
        SINGLE,
    ),
    "prodigy-choice.jsonl": (
        lines(
            *({"accept": [label], "answer": "accept"} for label in SINGLE[:2]),
            {"accept": [], "answer": "ignore"},
            {"label": "bug", "answer": "accept"},
        ),
        SINGLE,
    ),
    "argilla.json": (argilla(["bug"], ["billing", "bug", "billing"], [], ["bug"]), SINGLE),
    "argilla-multi.json": (argilla([["bug"]], [["billing", "bug"]], [], [["billing"]]), MULTI),
    "argilla-flat.jsonl": (
        lines(
            flat_argilla(["bug"], ["submitted"]),
            flat_argilla(["bug", "billing"], ["discarded", "submitted"]),
            flat_argilla(None, None),
            flat_argilla(["bug"], None),
        ),
        SINGLE,
    ),
    "spacy.jsonl": (
        lines(
            {"cats": {"billing": 0.0, "bug": 1.0}},
            {"cats": {"billing": True, "bug": 0.9}},
            {"cats": {}},
            {"cats": {"billing": 1, "bug": 0}},
        ),
        MULTI,
    ),
    "spacy-pairs.json": (
        json.dumps(
            [[text, {"cats": {x: 1} if x else {}}] for text, x in zip(TEXTS, SINGLE, strict=True)]
        ),
        SINGLE,
    ),
    "fasttext.train": (
        "__label__bug {}\n__label__billing __label__bug\t{}\n{}\n{} __label__billing".format(
            *TEXTS
        ),
        MULTI,
    ),
    "qualtrics.csv": (
        table(SINGLE, header='Q1,Topic\nWhat happened?,Category\n"{""ImportId"":""QID1""}",{}'),
        SINGLE,
    ),
    "survey-monkey.csv": (
        table(SINGLE, range(4), header="Story,Topic,Respondent ID\nOpen-Ended Response,Response,"),
        SINGLE,
    ),
    "one-hot.csv": (
        table(
            [0, 1, "", 1], [1.0, 1.0, "", 0.0], [0, 0, "", 0], header="story,billing,bug,question"
        ),
        MULTI,
    ),
    "bare-lists.csv": (table(["[bug]", "[billing, bug]", "", "[billing]"]), MULTI),
    "postgres.csv": (table(["{bug}", "{billing,bug}", "", "{billing}"]), MULTI),
    "tuples.csv": (table(MULTI), MULTI),
    "indicators.csv": (
        table(["[0, 1, 0]", "[1. 1. 0.]", "[-1, -1, -1]", "[False, False, True]"]),
        [("1",), ("0", "1"), None, ("2",)],
    ),
    "numbered-topics.csv": (
        table(["[0]", "[0, 1]", "", "[1]"]),
        [("0",), ("0", "1"), None, ("1",)],
    ),
}


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return open_data([tmp_path / name], ReadOptions(**options))

    return read


def labels(data):
    assert [row.text for row in data.examples()] == TEXTS
    return [row.label for row in data.examples()]


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_is_read_as_it_comes_and_again_by_its_layout(read, name):
    content, expected = EXPORTS[name]
    data = read(name, content)
    assert labels(data) == expected
    trained = ReadOptions(**data.record["layout"])
    assert labels(open_data(data.paths, ReadOptions(), preferred=trained)) == expected
    assert labels(open_data(data.paths, ReadOptions(label_column=""))) == [None] * 4


def test_doccanos_members_vote_across_their_files(tmp_path):
    bug, billing = ["bug"], ["billing"]
    members = [[], [], [], []], [bug, [], bug, bug], [[], billing, billing, bug]
    for number, member in enumerate(members):
        (tmp_path / f"{number}.json").write_text(doccano(*member))
    rows = open_data([tmp_path], ReadOptions()).examples()
    assert sorted(row[:2] for row in rows) == list(zip(TEXTS, SINGLE, strict=True))


@pytest.mark.parametrize("preferred", [None, ReadOptions(label_column="label")])
def test_a_flat_export_does_not_trust_the_name_label(tmp_path, preferred):
    def read(header):
        rows = enumerate(["a,bug", "a,billing", "b,billing", "b,bug"])
        (tmp_path / "a.csv").write_text(flat_label_studio(header, *rows))
        return open_data([tmp_path / "a.csv"], ReadOptions(), preferred=preferred)

    assert read("label,sentiment").label_column == "sentiment"
    if preferred is None:
        with pytest.raises(InputError, match="'label', 'queue'"):
            read("label,queue")


def test_a_sheet_to_fill_in_keeps_the_labels_typed_beside_a_rejection(read):
    content = table(SINGLE, ["reject"] * 4, ["uncertain"] * 4, header="text,label,answer,suggested")
    assert labels(read("a.csv", content)) == SINGLE


@pytest.mark.parametrize(
    ("columns", "names"),
    [
        ((["", "x", "", "x"], ["x", "x", "", ""]), "billing,bug"),
        (
            (["Unchecked", "Checked", "", "✔️"], ["Checked", "Checked", "", "Unchecked"]),
            "billing,bug",
        ),
        (([None, "billing", None, "billing"], ["bug", "bug", None, None]), "first,second"),
    ],
)
def test_the_label_column_may_be_repeated(read, columns, names):
    content = table(*columns, header=f"text,{names}")
    assert labels(read("a.csv", content, label_column=names.split(","))) == MULTI


@pytest.mark.parametrize(
    ("given", "value"),
    [
        (["bug", "billing", "-1.0", "bug"], -1),
        (["bug", "billing", "N/A", "bug"], ["n/a", "?"]),
        ([["bug"], ["billing"], [], ["bug"]], "[]"),
    ],
)
def test_a_value_that_means_unlabelled_is_pointed_out_and_remembered(read, given, value):
    assert "1 of 4 rows. If those are unlabelled, pass --unlabeled-value" in describe_data(
        read("a.csv", table(given))
    )
    data = read("a.csv", table(given), unlabeled_value=value)
    assert labels(data) == SINGLE
    trained = TypeAdapter(ReadOptions).validate_json(json.dumps(data.record["layout"]))
    assert labels(open_data(data.paths, ReadOptions(), preferred=trained)) == SINGLE


def test_the_flags_reach_the_reader():
    options.add_training_options(parser := ArgumentParser())
    args = parser.parse_args(["a", "--out=m", "--unlabeled", "b", "--unlabeled-value", "-1"])
    assert (len(args.unlabeled), options.read_options(args).unlabeled_values) == (1, ("-1",))


@pytest.mark.parametrize(
    ("classes", "expected"), [((), SINGLE), (("-1", "0", "1"), ["1", "0", None, "1"])]
)
def test_hugging_faces_numbers_get_their_names_unless_the_model_has_the_numbers(
    tmp_path, classes, expected
):
    features = {"label": {"_type": "ClassLabel", "names": ["billing", "bug"]}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    content = pa.table({"text": TEXTS, "label": [1, 0, -1, 1]}, metadata=metadata)
    parquet.write_table(content, tmp_path / "a.parquet")
    data = open_data([tmp_path / "a.parquet"], ReadOptions(), classes=classes)
    assert labels(data) == expected
    assert [row.cells["label"] for row in data.sources[0].table] == [1, 0, -1, 1]


@pytest.mark.parametrize(
    "split",
    [
        list(zip(TEXTS, SINGLE, strict=True)),
        [{"column 1": text, "column 2": x} for text, x in zip(TEXTS, SINGLE, strict=True)],
        {"text": TEXTS, "column 2": SINGLE},
    ],
)
def test_a_split_is_chosen_as_a_sheet_is(read, split):
    content = json.dumps({"train": split, "test": split})
    with pytest.raises(InputError, match=r"'train', 'test'.*--sheet"):
        read("a.json", content)
    assert labels(read("a.json", content, sheet="test", label_column="2")) == SINGLE


def workbook(stray):
    sheet = openpyxl.Workbook().active
    for row in [("text", "label"), *zip(TEXTS, ["bug", None, None, "billing"], strict=True)]:
        sheet.append(row)
    sheet.merge_cells("B2:B3")
    sheet[stray] = " "
    sheet.parent.save(content := io.BytesIO())
    return content.getvalue()


def test_a_merged_label_is_for_each_row_and_a_stray_space_for_none(read):
    data = read("a.xlsx", workbook("E500"))
    assert (labels(data), data.sources[0].survey.rows) == (["bug", "bug", None, "billing"], 4)


def test_a_far_cell_is_refused_before_its_grid_is_made(read):
    with pytest.raises(InputError, match="reaches to row 1,000,000 and column Z"):
        read("a.xlsx", workbook("Z1000000"))


@pytest.mark.parametrize("order", [1, -1])
def test_a_bare_carriage_return_stays_in_its_text(read, order):
    rows = [("text", "label"), ("one\rtwo\rthree", "x"), ("four", "y")]
    data = read("a.tsv", "".join("\t".join(row[::order]) + "\n" for row in rows))
    assert [row[:2] for row in data.examples()] == rows[1:]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (table(["bug", "bill", "bill#bug", ""]), "--label-separator '#'"),
        (table([{"bug": 1}] * 4), "Each object"),
        (EXPORTS["prodigy-binary.jsonl"][0], "1 row unlabelled, as the label was rejected"),
        (EXPORTS["label-studio-tie.json"][0], "1 disputed, of which 1 left unlabelled"),
        (
            "text,Reason,Escalated\n" + "a,x,\nb,y,\nc,x,\nd,x,tier 2\ne,y,tier 3\n" * 2,
            "'Escalated' is a guess.*'Reason'.*--label-column",
        ),
        ("one\ntwo\rthree\n", "carriage return"),
    ],
)
def test_a_doubt_is_told_with_its_remedy(read, content, said):
    assert re.search(said, describe_data(read("a", content)))


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        (tasks([BUG], [{"result": [7]}], [], []), {}, "line 2: not in Label Studio's layout"),
        (
            table([0, 1, 0, 1], [1, 0, -1, 0], header="text,a,b"),
            {"label_column": ["a", "b"]},
            "'b' holds '-1'.*--unlabeled-value",
        ),
    ],
)
def test_what_cannot_be_read_safely_is_refused(read, content, flags, cause):
    with pytest.raises(InputError, match=cause):
        read("a", content, **flags)
