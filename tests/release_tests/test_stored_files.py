"""What 28f64c3 stored still loads, and answers as it did. Use the public surface alone here."""

import json
import pickle
import shutil
import sys
from pathlib import Path

import pytest

from ssvae import TextClassifier

from .interface import main_of, released
from .questions import EXPORTED, FOLDERS, TEXTS, ask, ask_keras_file, ask_saved_model, load

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

pytestmark = pytest.mark.usefixtures("release_copy")

ANSWERS = released("answers.json")


def assert_same(found, expected, where=""):
    """Numbers agree to 1e-4, and the rest exactly. A dictionary may have gained keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert key in found, f"{where}/{key} is gone"
            assert_same(found[key], value, f"{where}/{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for index, pair in enumerate(zip(found, expected, strict=True)):
            assert_same(*pair, f"{where}/{index}")
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, abs=1e-4, rel=1e-5), where
    else:
        assert (found, type(found)) == (expected, type(expected)), where


@pytest.fixture
def ssvae(capsys):
    """Runs a command that must succeed, and returns what it printed."""

    def run(line, *more):
        status = main_of("ssvae")([*line.split(), *more])
        printed = capsys.readouterr()
        assert status == 0, printed.err
        return printed.out

    return run


@pytest.mark.parametrize("name", FOLDERS)
def test_a_model_folder_answers_as_it_did_and_after_saving_again(name):
    shutil.rmtree("bert")  # A model holds its encoder.
    old = load(name)
    assert_same(ask(old, FOLDERS[name]), ANSWERS[name])

    old.save("again")  # Its report is made from the old record of training.
    again = load("again")
    if name in EXPORTED:
        assert_same(ask_saved_model(again.export("serving")), ANSWERS[f"{name} exported"])
    else:
        assert_same(again.predict_proba(TEXTS).tolist(), ANSWERS[name]["probabilities"])


def test_a_pickle_answers_as_it_did_and_can_be_fitted_again():
    classifier = pickle.loads(Path("classifier.pickle").read_bytes())
    assert_same(ask(classifier), ANSWERS["classifier.pickle"])
    assert_same(ask(pickle.loads(pickle.dumps(classifier))), ANSWERS["classifier.pickle"])
    assert classifier.score(["butter and flour", "a violin", "orbit"], [10, 33, -1]) == 0.5

    # Both read every argument, and a pickle lacks those that were added since.
    assert classifier.get_params().keys() == TextClassifier().get_params().keys()
    classifier.fit(["red one", "red two", "blue one", "blue two", "one"], [5, 5, 6, 6, -1])
    assert classifier.predict(["blue", "red"]).tolist() == [6, 5]


# ssvae.keras was saved without the means to restore its optimiser.
@pytest.mark.filterwarnings("ignore:Skipping variable loading for optimizer")
@pytest.mark.parametrize("name", ["ssvae.keras", "nvdm.keras"])
def test_a_keras_file_answers_as_it_did(name):
    assert_same(ask_keras_file(Path(name)), ANSWERS[name])


def test_every_key_of_a_settings_file_reaches_the_model(ssvae):
    ssvae("train texts.csv --config settings.toml --out model")
    used = json.loads(Path("model/manifest.json").read_bytes())["settings"]
    assert_same(used, tomllib.loads(Path("settings.toml").read_text()))


def test_training_continues_from_an_old_folder(ssvae):
    words = {"butter": "cooking", "guitar": "music", "orbit": "space", "rain": "weather"}
    rows = [f"{word} {other},{label}" for word, label in words.items() for other in "wxyz"]
    Path("new.csv").write_text("\n".join(["text,label", *rows]))
    ssvae("train new.csv --from auto --out model --epochs 1")
    # But for the last, only the old model has seen these words.
    asked = ["simmer garlic oven", "violin melody chord", "comet lunar galaxy", "rain"]
    assert load("model").predict(asked).tolist() == list(words.values())


def test_the_commands_read_an_old_folder(ssvae):
    Path("asked.jsonl").write_text("".join(json.dumps({"text": t}) + "\n" for t in TEXTS))
    expected = ANSWERS["nvdm"]

    def column(name, printed):
        return [json.loads(line)[name] for line in printed.splitlines()]

    printed = ssvae("predict nvdm asked.jsonl --text-column text")
    assert column("prediction", printed) == expected["labels"]
    assert_same(column("confidence", printed), [max(row) for row in expected["probabilities"]])
    rows = [dict(zip(expected["classes"], row, strict=True)) for row in expected["probabilities"]]
    assert_same(column("probabilities", printed), rows)
    assert_same(column("embedding", ssvae("embed nvdm asked.jsonl")), expected["embeddings"])
    assert " ".join(expected["topics"][0]) in ssvae("topics nvdm --words 4")
    scores = json.loads(ssvae("evaluate nvdm texts.csv --json"))
    assert scores.keys() >= {"macro_f1", "micro_f1", "ece", "perplexity"}
    assert scores["rows"] == 90 and scores["error"] < 0.3

    assert len(ssvae("suggest auto_out_of_time texts.csv --count 3").splitlines()) == 3
    printed = ssvae("explain auto_out_of_time --json --text", "the garlic")
    assert next(iter(column("weights", printed)[0])) == "garlic"
