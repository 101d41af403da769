import argparse
import csv
import json
import os
import re
import subprocess
import sys
import tempfile
from datetime import date
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet

from ssvae import TextClassifier
from ssvae.cli import main
from ssvae.cli.noise import divert_noise
from ssvae.cli.options import add_training_options, settings_from
from ssvae.evaluation.intervals import wilson_interval
from ssvae.storage.folder import load_model, save_model

CSV = "id,text,label\n007,orbit rocket comet,space\n8,,\n9,butter flour oven,cooking\n"


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data.csv").write_text(CSV)


@pytest.fixture
def run(capsys):
    def run(command, status=0):
        capsys.readouterr()
        assert main(command.split()) == status
        return capsys.readouterr()

    return run


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True)


def json_rows(output):
    return [json.loads(line) for line in output.splitlines()]


def test_check(run):
    report = json.loads(run("check data.csv --json --unlabeled data.csv").out)
    assert report == {
        "rows": 6,
        "labeled": 2,
        "classes": {"cooking": 1, "space": 1},
        "multi_label": False,
        "text_column": "text",
        "label_column": "label",
        "empty_rows": 0,
        "cleaning": {
            "changed": 0,
            "before": None,
            "after": None,
            "boilerplate": 0,
            "keeps_quotes": False,
        },
    }


def test_an_unlabelled_copy_of_a_labelled_text_is_neither_counted_nor_learnt(run):
    Path("pool.txt").write_text("Orbit  ROCKET comet\nguitar chord\n")
    said = run("train pool.txt data.csv --out m").err
    assert "2 labelled, 2 unlabelled, leaving out 1 row whose text is labelled in another" in said
    texts, labels = ["orbit rocket comet", "", "butter flour oven"], ["space", None, "cooking"]
    fitted = TextClassifier(encoder="none", verbose=False)
    fitted.fit(texts, labels, unlabeled=Path("pool.txt").read_text().splitlines())
    for model in (load_model("m"), fitted.trained_model_):
        assert (model.record.labeled, model.record.unlabeled) == (2, 2)


def test_labels_that_look_alike_are_pointed_out(run):
    Path("data.csv").write_text(CSV + "10,stars,space.\n")
    assert "separate classes: 'space', 'space.'" in run("check data.csv --json").err


MISTAKES = {
    "train absent.csv --out m": "absent.csv: no such file",
    "train data.csv --out m --text-column body": "no column 'body'",
    "train unlabelled.csv --out m": "--label-column",
    "train one.csv --out m": "class",
    "train data.csv --out m --set ssvae.unit=3": "ssvae.unit",
    "train data.csv --out m --set units": "KEY=VALUE",
    "train data.csv --out m --minutes -1": "minutes",
    "train data.csv --out m --config data.csv": "TOML",
    "train data.csv --out m --config absent.toml": "absent.toml",
    "train data.csv --out m --vectors absent.txt": "absent.txt",
    "train data.csv --out m --encoding klingon": "--encoding",
    "train data.csv --out m --logs m/logs": "outside",
    "train data.csv --out m --group-column thread": "no column 'thread'",
    "train data.csv --out m --encoder . --model ssvae": "needs --model auto",
    "train data.csv --out m --encoder .": "no config.json",
    "train data.csv --out data.csv": "not a folder",
    "train data.csv --out .": "in use",
    "predict absent data.csv": "not a model",
    "predict model data.csv --out ./data.csv": "also the input",
    "predict model data.csv --out out.docx": ".csv",
    "train data.csv --out m --from absent": "not a model",
    "train data.csv --out m --from model --set ssvae.units=5": "ssvae.units must stay",
    "explain model": "--text",
    "report model unlabelled.csv": "no labelled rows",
    "suggest model data.csv --out one.csv": "labels that you typed",
    "evaluate model unlabelled.csv": "no labelled rows",
    "export model --out data.csv": "not a folder",
    "generate model --label sport": "'cooking', 'music', 'space'",
    "topics model": "--model nvdm",
    "embed model data.csv --plot z.gif": ".png",
}


def test_each_mistake_gets_one_line_and_changes_nothing(run, ssvae_model):
    save_model(ssvae_model, "model")
    Path("unlabelled.csv").write_text("text\nsome words\n")
    Path("one.csv").write_text("text,label\na,x\nb,x\n")
    before = set(Path().iterdir())
    for command, cause in MISTAKES.items():
        output = run(command, status=2)
        assert (output.out, output.err.count("\n")) == ("", 1), command
        assert cause in output.err, command
    assert set(Path().iterdir()) == before
    assert Path("data.csv").read_text() == CSV

    commands = [command.split() for command in ["check data.csv", *MISTAKES]]
    script = f"import sys, ssvae.cli; [*map(ssvae.cli.main, {commands})]; print(*sys.modules)"
    assert not {"tensorflow", "keras", "sklearn"} & set(python("-c", script).stdout.split())


def test_flags_win_over_set_and_set_over_the_config():
    Path("a.toml").write_text("seed = 1\nepochs = 1\n[ssvae]\nunits = 1\nlatent_dim = 1\n")
    parser = argparse.ArgumentParser()
    add_training_options(parser)
    command = (
        "data.csv --out m --config a.toml --seed 3 --logs logs"
        " --set seed=2 --set ssvae.units=2 --set ssvae.decoder=clstm1 --set training.decay=false"
    )
    settings = settings_from(parser.parse_args(command.split()))
    ssvae, training = settings.ssvae, settings.training
    assert (settings.seed, ssvae.units, ssvae.latent_dim, settings.epochs) == (3, 2, 1, 1)
    assert (ssvae.decoder, training.decay, training.log_dir) == ("clstm1", False, "logs")


def test_train_in_a_fresh_process_then_reuse_its_columns(run, make_corpus):
    rows = [f"same,{text},{label or ''}\n" for text, label, _ in make_corpus()]
    Path("odd.csv").write_text("text,story,queue\n" + "".join(rows), encoding="utf-8")
    command = (
        "-m ssvae train odd.csv --out model --model nvdm --epochs 10 --logs logs"
        " --text-column story --set nvdm.hidden_units=16 --set training.learning_rate=0.02"
    )
    result = python(*command.split())
    assert "95% interval" in result.stdout
    assert result.stderr.startswith("odd.csv: 120 rows, text in 'story', labels in 'queue'\n")
    assert "tensorflow" not in result.stderr.lower()
    assert {"ssvae.log", "accuracy.png", "latent.png"} <= {p.name for p in Path("logs").iterdir()}
    scores = json.loads(run("evaluate model odd.csv --json").out)
    assert (scores["rows"], scores["error"]) == (60, pytest.approx(0, abs=0.1))
    assert {"macro_f1", "micro_f1", "ece", "perplexity"} <= set(scores)


def test_predict_keeps_rows_and_columns(run, ssvae_model):
    save_model(ssvae_model, "model")
    output = run("predict model data.csv")
    rows = json_rows(output.out)
    assert output.err == ""
    assert [row["id"] for row in rows] == ["007", "8", "9"]
    assert [row["prediction"] for row in rows[::2]] == ["space", "cooking"]
    for row in rows:
        assert " ".join(row) == "id text label prediction confidence probabilities in_scope"
        assert row["confidence"] == row["probabilities"][row["prediction"]]
        assert sum(row["probabilities"].values()) == pytest.approx(1)


def test_predict_gives_the_top_classes_and_abstains(run, ngram_model):
    save_model(ngram_model, "model")
    sure, empty, _ = json_rows(run("predict model data.csv --top-k 2 --min-confidence 0.7").out)
    assert (sure["prediction"], empty["prediction"]) == ("space", None)
    first, second = sure["probabilities"].values()
    assert first == sure["confidence"] > second
    said = run("predict model data.csv --top-k 2 --min-confidence 0.7 --out top.csv").out
    assert said.startswith("Wrote 3 rows to top.csv; ")
    header, row, *_ = Path("top.csv").read_text(encoding="utf-8").splitlines()
    assert header.endswith("class_1,probability_1,class_2,probability_2,in_scope")
    assert row.endswith(
        f",space,{first},{list(sure['probabilities'])[1]},{second},{sure['in_scope']}"
    )


def test_parquet_keeps_its_types_through_predict(run, auto_model):
    save_model(auto_model, "model")
    table = pa.table({"id": [7], "day": [date(2026, 3, 1)], "text": ["orbit comet"]})
    parquet.write_table(table, "a.parquet")
    run("predict model a.parquet --out b.parquet")
    (row,) = parquet.read_table("b.parquet").to_pylist()
    assert row.items() >= (table.to_pylist()[0] | {"prediction": "space"}).items()
    assert dict(row["probabilities"])["space"] == row["confidence"]
    assert json_rows(run("predict model a.parquet").out)[0]["day"] == "2026-03-01"


def test_predict_keeps_a_column_named_prediction(run, multi_label_model):
    save_model(multi_label_model, "model")
    Path("a.jsonl").write_text('{"text": "orbit rocket comet lunar", "prediction": "mine"}')
    assert "input_prediction" in run("predict model a.jsonl --out out.csv").err
    with Path("out.csv").open(encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    assert (row["input_prediction"], row["prediction"]) == ("mine", '["space"]')


def test_evaluate_names_unknown_labels(run, nvdm_model):
    save_model(nvdm_model, "model")
    Path("data.csv").write_text(CSV.replace("cooking", "baking"))
    output = run("evaluate model data.csv")
    assert "'baking'" in output.err
    assert re.search(r"^error +50.0% \(", output.out, re.MULTILINE)


def test_generate_gives_each_z_under_every_label(run, ssvae_model):
    save_model(ssvae_model, "model")
    groups = run("generate model --count 2 --max-words 5").out.strip("\n").split("\n\n")
    labels = [[line.split("\t")[0] for line in group.splitlines()] for group in groups]
    assert labels == [ssvae_model.classes] * 2


def test_a_model_without_labels(run, unsupervised_model, make_corpus, write_examples):
    save_model(unsupervised_model, "model")
    write_examples(Path("a.jsonl"), make_corpus(labeled=10, unlabeled=20))
    report = json.loads(run("topics model a.jsonl --words 3 --json").out)
    assert [topic["words"] for topic in report["topics"]] == unsupervised_model.topic_words(3)
    assert 0 < report["npmi"] <= 1

    run("embed model a.jsonl --out z.jsonl --plot z.png")
    rows = json_rows(Path("z.jsonl").read_text(encoding="utf-8"))
    (expected,) = unsupervised_model.embed([rows[-1]["text"]])
    assert rows[-1]["embedding"] == pytest.approx(expected, abs=1e-4)
    assert Path("z.png").read_bytes().startswith(b"\x89PNG")

    assert "without labels" in run("predict model a.jsonl", status=2).err


def test_noise_goes_to_a_log_that_only_a_crash_keeps(capfd, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with divert_noise() as terminal:
        os.write(2, b"noise\n")
        print("progress", file=terminal)
    assert capfd.readouterr().err == "progress\n"
    assert not list(tmp_path.glob("*.log"))

    with pytest.raises(RuntimeError), divert_noise():
        os.write(2, b"from C++\n")
        print("from Python", file=sys.stderr)
        raise RuntimeError
    (log,) = tmp_path.glob("*.log")
    assert str(log) in capfd.readouterr().err
    assert log.read_text() == "from C++\nfrom Python\n"


def test_a_perfect_score_on_few_rows_has_a_wide_interval():
    assert wilson_interval(1.0, 10) == pytest.approx((0.7225, 1), abs=1e-3)
