"""Looking at a model, labelling more, and training again."""

import copy
import csv
import json
import random
import shlex
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from conftest import TOPICS

from ssvae.cli import main
from ssvae.clustering.text_map import TextMap
from ssvae.data.class_table import read_classes
from ssvae.data.examples import Example
from ssvae.data.reading import ReadOptions, open_data
from ssvae.evaluation.explanations import explain, telling_words
from ssvae.storage.folder import load_model, save_model
from ssvae.suggesting.choice import worth_labelling


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(command, *more):
        assert main([*command.split(), *more]) == 0
        return capsys.readouterr().out

    return run


def test_a_sheet_is_suggested_filled_in_and_trained_on(run, make_corpus):
    chooser, rows = random.Random(0), make_corpus(150, 300)
    rows[4] = Example(rows[4].text, "space")  # It is about music.
    art = ["brush", "canvas", "easel", "ink", "oil"]
    rows += [Example(" ".join(chooser.choices(art, k=8)), None) for _ in range(60)]
    with Path("a.csv").open("w", encoding="utf-8", newline="") as file:
        table = ((number, text, label) for number, (text, label, _) in enumerate(rows))
        csv.writer(file).writerows([("id", "story", "queue"), *table])
    run("train a.csv --out model")
    said = run("suggest model a.csv --count 20 --out next.xlsx")
    assert "(1 of 1):\n  'space' (a.csv, line 6) looks like 'music'" in said
    clusters = said.partition("may fit no class:\n")[2].partition("Wrote")[0]
    assert {
        word
        for word in clusters.split()
        if word in art or any(word in each for each in TOPICS.values())
    } == set(art)

    book = openpyxl.load_workbook("next.xlsx")
    header, *cells = book.active.rows
    assert [cell.value for cell in header] == ["story", "queue", "model_guess", "suggested", "id"]
    assert [cell.value for (cell,) in book.worksheets[1].rows] == list(TOPICS)
    assert len({row[0].value for row in cells}) == 20
    assert all(rows[int(row[4].value)] == (row[0].value, None, None) for row in cells)
    for story, queue, *_ in cells[:5]:
        queue.value = "art" if story.value.split()[0] in art else None
    book.save("next.xlsx")
    assert "from 150 held-out rows" in run("train a.csv next.xlsx --out model")
    assert load_model("model").classes[0] == "art"
    assert "harder than most" in Path("model/report.html").read_text(encoding="utf-8")
    following = map(json.loads, run("suggest model a.csv next.xlsx --count 400").splitlines())
    assert {row["story"] for row in following}.isdisjoint(row[0].value for row in cells)


def test_the_printed_command_reads_the_files_alike(run, multi_label_auto_model, make_corpus):
    save_model(multi_label_auto_model, "model")
    table = [
        (*text.split(" ", 1), "; ".join(label or ()), "KB-1")
        for text, label, _ in make_corpus(30, 30, seed=1, multi_label=True)
    ]
    with Path("a.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("subject", "body", "team", "suggested"), *table])
    Path("more.txt").write_text("butter orbit\n")
    flags = "--text-column subject --text-column body --label-column team --label-separator ;"
    said = run(f"suggest model a.csv {flags} --unlabeled more.txt --count 5 --out next.csv")
    arguments = [
        word
        for word in shlex.split(said.splitlines()[-1])[2:]
        if not word.startswith(("--out", "--from"))
    ]
    assert run("check --json", *arguments) == run(
        f"check --json a.csv next.csv {flags} --unlabeled more.txt"
    )
    with Path("next.csv").open(encoding="utf-8-sig", newline="") as file:
        guesses = [row["model_guess"].split(";") for row in csv.DictReader(file)]
    assert max(map(len, guesses)) == 2 and set().union(*guesses) <= set(TOPICS)
    assert open_data([Path("a.csv")], ReadOptions("body", "team")).suggested == []


def test_the_printed_command_keeps_the_classes_and_reads_a_file_without_labels(
    run, ngram_model, make_corpus
):
    model, described = copy.copy(ngram_model), dict.fromkeys(TOPICS, "") | {"space": 'Far, "星"'}
    auto = model.settings.auto.model_copy(update={"classes": described})
    model.settings = model.settings.model_copy(update={"auto": auto})
    save_model(model, "model")
    Path("a.csv").write_text("\n".join(["text", *(row.text for row in make_corpus(0, 9, seed=3))]))
    said = run("suggest model a.csv --count 2 --label Space --out next.csv")
    arguments = shlex.split(said.splitlines()[-1])[2:]
    flags = dict(word.split("=") for word in arguments[1:])
    assert read_classes(Path(flags["--classes"])) == described
    reading = [word for word in arguments if not word.startswith(("--out", "--cl", "--from"))]
    assert json.loads(run("check --json", *reading))["rows"] == 11


def test_suggestions_are_doubtful_and_varied():
    texts = [f"{word} {word} {word} n{number}" for word in "abcdef" for number in range(10)]
    doubts = np.repeat([0.9, 0.8, 0.7, 0.1, 0.1, 0.1], 10)
    chosen = worth_labelling(TextMap(texts), np.arange(60), doubts, 3)
    assert sorted(texts[row][0] for row in chosen) == ["a", "b", "c"]


@pytest.mark.parametrize("name", ["auto_model", "ssvae_model", "multi_label_model"])
def test_removing_the_strongest_words_moves_the_answer_more_than_random_ones(
    request, name, make_corpus
):
    model, chooser, drops = request.getfixturevalue(name), random.Random(0), []
    for row in make_corpus(12, 0, seed=2):
        each = explain(model, f"{row.text} the a of and with today")[0]
        removed = [dict(each.strongest(3)), chooser.sample(list(each.weights), 3)]
        texts = [" ".join(word for word in each.words if word not in gone) for gone in removed]
        drops.append(
            each.probability
            - model.predict(texts).probabilities[:, model.classes.index(each.label)]
        )
    strongest, at_random = np.mean(drops, axis=0)
    assert strongest > 2 * max(at_random, 0)


def test_each_class_has_its_own_telling_words(auto_model):
    assert {name: set(words) for name, words in telling_words(auto_model, 6).items()} == {
        name: set(words) for name, words in TOPICS.items()
    }


def test_classes_share_telling_words_and_chinese_ones_are_pairs(run, write_examples):
    chooser, things, events = random.Random(0), ["汇率", "密码", "账户"], ["失败", "取消", "修改"]
    rows = [
        Example(f"{thing}{chooser.choice('的了吗呢吧啊')}{event}", f"{thing} {event}")
        for thing in things
        for event in events * 6
    ]
    run(f"train {write_examples(Path('a.jsonl'), rows)} --out model")
    for name, words in telling_words(load_model("model"), 8).items():
        assert set(name.split()) <= set(words)


def test_explain_in_the_terminal(run, auto_model):
    save_model(auto_model, "model")
    said = run("explain model --words 1 --text", "The \x1b[2J ORBIT of butter orbit")
    assert "\x1b" not in said
    assert [line.split()[:2] for line in said.splitlines()[2:4]] == [
        ["for", "orbit"],
        ["against", "butter"],
    ]
    assert json.loads(run("explain model --json --text", ""))["weights"] == {}
