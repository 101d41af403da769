"""`--relabel` renames and merges classes, and a model remembers it."""

import json
import shlex
from pathlib import Path

import pandas as pd
import pytest

from ssvae import InputError, TextClassifier
from ssvae.cli import main
from ssvae.data.python_input import LabelNames
from ssvae.data.reading import ReadOptions, open_data
from ssvae.data.relabeling import combined
from ssvae.models.rules import FULL, Rule
from ssvae.settings.tree import Settings
from ssvae.storage.decisions import stored_rules
from ssvae.storage.folder import save_model
from ssvae.training.preparing import with_relabeling


@pytest.mark.parametrize(
    ("steps", "whole"),
    [
        ([{"a": "b"}, {"b": "c"}], {"a": "c", "b": "c"}),
        ([{"a": "b"}, {"A": "c"}], {"A": "c"}),
        ([{"a": "b"}, {"b": "a"}], {"a": "a", "b": "a"}),
        ([{"bug": "Bug", "1.0": "1"}] * 2, {"bug": "Bug", "1.0": "1"}),
    ],
)
def test_relabellings_follow_one_another(steps, whole):
    assert combined(*steps) == combined(steps[0], whole) == whole


@pytest.mark.parametrize("steps", [[{"5": "1", "1": "0"}], [{"a": "b"}, {"c": "a"}], [{"a": ""}]])
def test_a_name_that_could_be_old_or_new_is_refused(steps):
    with pytest.raises(InputError, match="relabel"):
        combined(*steps)


def test_files_are_read_under_the_new_names(tmp_path):
    (path := tmp_path / "a.csv").write_text("text,tags\na,Invoice;bill\nb,bug\nc,\n")
    options = ReadOptions(label_separator=";", relabel={"invoice": "bill", "bug": "Bug"})
    data = open_data([path], options, classes=["bug", "invoice"])
    assert [row.label for row in data.examples()] == [("bill",), ("Bug",), None]


def test_pythons_labels_keep_their_type_and_columns_merge():
    names = LabelNames({}, None, {"2": "1"})
    assert [row.label for row in names.examples(list("abc"), [2, 0, 1])] == ["1", "0", "1"]
    assert names.values == {"1": 1, "0": 0}
    names = LabelNames({}, None, {"x": "y"})
    rows = names.examples(["a", "b"], pd.DataFrame({"x": [1, 0], "y": [1, 0], "z": [0, 1]}))
    assert ([row.label for row in rows], names.indicator_columns) == ([("y",), ("z",)], ["y", "z"])


def test_a_model_and_its_rules_follow_a_relabelling_and_remember_it(
    tmp_path, monkeypatch, capfd, ngram_model, make_corpus, write_examples
):
    def run(line, status=0):
        assert main(shlex.split(line)) == status
        return capfd.readouterr()

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("ssvae.report.training_report", lambda _: "")
    write_examples(Path("new.jsonl"), make_corpus(9, 0, seed=5))
    write_examples(Path("test.jsonl"), test := make_corpus(30, 0, seed=6))
    rule = Rule(label="space", threshold=0.4, aim="recall", target=0.5)
    save_model(ngram_model.with_rules({FULL: [rule]}), "m")

    flags = "--relabel music=art --relabel cooking=art --relabel Space=sky"
    run(f"train new.jsonl --from m --out m {flags}")
    assert [each.label for each in stored_rules(Path("m"))[FULL]] == ["sky"]
    assert json.loads(run("evaluate m test.jsonl --json").out)["error"] < 0.1
    assert "'sky'" in run("threshold m test.jsonl --label sky --recall 0.5").out
    assert "train with --relabel" in run("predict m test.jsonl --relabel sky=air", 2).err
    texts, labels, _ = zip(*test, strict=True)
    classifier = TextClassifier.load("m")
    assert classifier.classes_.tolist() == ["art", "sky"]
    assert classifier.score(texts, labels) > 0.9
    again = with_relabeling(Settings(relabel={"art": "fun"}), Path("m")).relabel
    assert again == {"music": "fun", "cooking": "fun", "art": "fun", "Space": "sky"}
