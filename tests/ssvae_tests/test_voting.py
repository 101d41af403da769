"""Several people's labels, and corrected rows."""

import io
import json

import pandas as pd
import pytest

from ssvae import InputError, merge_labels
from ssvae.cli import main
from ssvae.data.reading import ReadOptions, open_data
from ssvae.data.voting import Agreement, majority

WIDE = "text,ann,bob,cy\none,p,P,q\ntwo,q,q,q\nthree,p,q,\nfour,,,p\nfive,,,\nsix,q,q,p\n"
LONG = "text,annotator,topic\n" + "".join(
    f"{text},{person},{label}\n"
    for place, person in enumerate(["ann", "bob", "cy"])
    for text, label in ((row.split(",")[0], row.split(",")[place + 1]) for row in WIDE.split()[1:])
)
AGREED = {"one": "p", "two": "q", "three": None, "four": "p", "five": None, "six": "q"}


@pytest.fixture
def read(tmp_path):
    def read(*contents, preferred=None, **options):
        paths = [tmp_path / f"{number}.csv" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_text(content)
        return open_data(paths, ReadOptions(**options), preferred=preferred)

    return read


def rows(data):
    return sorted((row[:2] for row in data.examples()), key=str)


@pytest.mark.parametrize(
    ("votes", "label"),
    [
        (["a", "b", "c", "A"], "a"),
        (["a", "b"], None),
        ([None, "a", None], None),
        ([("a", "b"), "a", ("a", "c")], ("a",)),
        ([("a", "b"), ("a",)], None),
        ([("a",), ("b",), ("c",)], None),
        ([(), "a", ()], ()),
    ],
)
def test_the_majority(votes, label):
    assert majority(votes) == label


def test_alpha_is_that_of_krippendorffs_worked_example():
    coders = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    polls = [[vote for vote in unit if vote != "."] for unit in zip(*coders, strict=True)]
    assert Agreement.of(polls).alpha == pytest.approx(0.743, abs=5e-4)
    assert Agreement.of([["a", "a"], ["b"]]) == (1, 1.0, None)


@pytest.mark.parametrize("content", [WIDE, LONG])
def test_columns_or_rows_are_votes_and_a_model_remembers_that(read, content):
    data = read(content, annotators=True)
    assert rows(data) == sorted(AGREED.items(), key=str)
    assert rows(read(content, preferred=ReadOptions(**data.record["layout"]))) == rows(data)


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        (WIDE, None),
        (WIDE, ["ann", "bob", "cy"]),
        ("text,rater1,rater2\n" + "a,0,0\nb,1,1\nc,0,1\n" * 2, None),
    ],
)
def test_peoples_columns_are_not_taken_for_topics(read, content, columns):
    with pytest.raises(InputError, match="--annotators"):
        read(content, label_column=columns)


def test_names_are_merged_before_the_vote(read):
    assert dict(rows(read(WIDE, annotators=True, relabel={"q": "p"})))["three"] == "p"


def test_the_last_label_of_an_id_wins(read):
    first = "key,text,label\n1,one,p\n2,two,p\n3,three,\n,four,p\n,five,q\n3,three!,\n"
    later = "key,text,label\n1,one edited,q\n2,two,\n"
    data = read(first, later, "text,label\nsix,q\n", id_column="key")
    expected = {"one edited": "q", "two": "p", "three!": None, "four": "p", "five": "q", "six": "q"}
    assert rows(data) == sorted(expected.items(), key=str)
    assert (data.conflicts(), data.record["layout"]["id_column"]) == ([], "key")
    with pytest.raises(InputError, match="no column 'id' for --id-column"):
        read(first, id_column="id")


def test_python_merges_as_the_commands_do():
    wide, long = (pd.read_csv(io.StringIO(content)) for content in (WIDE, LONG))
    for frame, columns in ((wide, ["ann", "bob", "cy"]), (long, "topic")):
        merged = merge_labels(frame["text"], frame[columns], annotators=True)
        assert dict(zip(merged.texts, merged.labels, strict=True)) == AGREED
        assert sorted(frame["text"][merged.disputed]) == ["one", "six", "three"]
        assert merged.agreement.observed == pytest.approx(5 / 11)
    merged = merge_labels(list("abcd"), [1, 2, 3, -1], ids=[7, 8, 7, 8], unlabeled_value=-1)
    assert merged[:3] == (["b", "c"], [2, 3], [1, 2])


def test_check_reports_the_agreement_and_the_disputed_rows(read, capsys):
    (path,) = read(WIDE, annotators=True).paths
    assert main(["check", str(path), "--annotators", "--json"]) == 0
    printed = capsys.readouterr()
    found = json.loads(printed.out)["agreement"]
    assert [(row["line"], row["label"]) for row in found["disputed"]] == [
        (4, None),
        (2, "p"),
        (7, "q"),
    ]
    assert found["observed"] == pytest.approx(5 / 11)
    assert "agree 45% of the time" in printed.err
