"""Whatever can be answered without running the pipeline."""

import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
from release_tests.releases import FORMAT_1

from ssvae.base.files import locked
from ssvae.data.examples import Example
from ssvae.settings.presets import make_settings
from ssvae_tfx.components.splits import Sources
from ssvae_tfx.pipeline.cli import main
from ssvae_tfx.pipeline.plan import Request, make_plan


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, make_corpus, write_examples):
    monkeypatch.chdir(tmp_path)
    write_examples(Path("data.jsonl"), make_corpus())
    write_examples(Path("three.jsonl"), make_corpus(3, 20))
    write_examples(Path("plain.jsonl"), make_corpus(0, 20))
    write_examples(Path("numbers.jsonl"), [Example("one text", "0"), Example("another", "1")])
    Path("used/model").mkdir(parents=True)
    Path("used/model/notes.txt").write_text("mine")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.csv", "absent.csv: no such file"),
        ("data.jsonl --eval absent.csv", "absent.csv: no such file"),
        ("data.jsonl --vectors absent.txt", "absent.txt: no such file"),
        ("data.jsonl --set ssvae.unit=3", "no setting 'ssvae.unit'"),
        ("data.jsonl --tune --set tune.space.ssvae.units=[8]", "cannot vary"),
        ("plain.jsonl", "no row has a label"),
        ("three.jsonl", "too few labels to hold some out"),
        ("data.jsonl --eval plain.jsonl", "plain.jsonl has no labelled rows"),
        ("data.jsonl --eval data.jsonl", "which are not trained on"),
        ("data.jsonl --eval numbers.jsonl", "but has '0', '1'"),
        ("data.jsonl --out data.jsonl", "is not a folder"),
        ("data.jsonl --out used", "in use"),
        ("data.jsonl --logs out/model/logs", "--logs must be a folder outside"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(arguments, cause, capsys):
    before = sorted(Path().rglob("*"))
    assert main(["run", "--out", "out", *arguments.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert sorted(Path().rglob("*")) == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("used/model data.jsonl --out out", "used/model"),
        ("MODEL absent.csv --out out", "absent.csv: no such file"),
        ("MODEL data.jsonl --out used", "used is not empty"),
        ("MODEL data.jsonl --out data.jsonl", "is not a folder"),
        ("MODEL data.jsonl --out out --text-column body", "'body'"),
    ],
)
def test_bad_input_to_predict_gets_one_line_and_writes_nothing(arguments, cause, capsys):
    before = sorted(Path().rglob("*"))
    words = [word.replace("MODEL", str(FORMAT_1 / "auto")) for word in arguments.split()]
    assert main(["predict", *words]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert sorted(Path().rglob("*")) == before


@pytest.mark.parametrize(("evaluation", "rows"), [((), 0), ((Path("three.jsonl"),), 3)])
def test_class_names_stand_in_for_labels(evaluation, rows):
    settings = make_settings(
        {"auto": {"classes": dict.fromkeys(["Cooking", "Music", "Space"], "")}}
    )
    sources = Sources(data=(Path("plain.jsonl"),), evaluation=evaluation)
    plan = make_plan(Request(sources, settings, Path("out")))
    assert (plan.training.labeled, plan.evaluation.rows) == (0, rows)
    assert "count as errors" not in plan.describe()


def test_a_learnt_file_or_a_damaged_model_is_refused_before_the_run(capsys):
    shutil.copytree(FORMAT_1 / "nvdm", "out/model")
    learnt = f"--eval={FORMAT_1 / 'texts.csv'}"
    assert main(["run", "data.jsonl", learnt, "--out=out", "--from=out/model"]) == 2
    assert "that out/model has not learnt" in capsys.readouterr().err
    next(Path("out/model").glob("*.vocabulary.json")).write_text("[]")
    assert main(["run", "data.jsonl", "--out=out"]) == 2
    assert "--replace pushes a new one" in capsys.readouterr().err


def test_a_rollback_needs_a_model_that_is_kept(capsys):
    assert main(["rollback", "out"]) == 2
    assert "out has no earlier model" in capsys.readouterr().err and not Path("out").exists()
    Path("out/history/4").mkdir(parents=True)
    Path("out/serving/5").mkdir(parents=True)
    assert main(["rollback", "out", "--to=3"]) == 2
    assert "a version that is kept: 4" in capsys.readouterr().err


def test_a_folder_that_another_run_has_is_left_alone(capsys):
    with locked(Path("out")):
        assert main(["run", "data.jsonl", "--out", "out"]) == 2
    assert "another run is using out" in capsys.readouterr().err
    assert not any(Path("out").iterdir())


def test_the_data_is_checked_before_tensorflow_loads():
    code = (
        "import sys; from ssvae_tfx.pipeline.cli import main; "
        "print(main(['run', 'three.jsonl', '--out', 'out']), 'tensorflow' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "2 False\n"


def test_without_tfx_it_says_how_to_get_it(monkeypatch, capsys):
    def missing(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(metadata, "version", missing)
    assert main(["run", "data.jsonl", "--out", "out"]) == 2
    assert 'pip install ".[tfx]"' in capsys.readouterr().err
