"""Predicting without TensorFlow, and the cascade of `--fast`."""

import copy
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from release_tests.questions import TEXTS
from release_tests.releases import FORMAT_2

from ssvae import InputError, TextClassifier
from ssvae.cli import main
from ssvae.features.network_inputs import TEXTS as TEXTS_SPEC
from ssvae.features.network_inputs import compiled
from ssvae.models.cascade import NEVER, agreeing_cut_off
from ssvae.models.predictions import Predictions
from ssvae.models.predictor import RuntimePredictor
from ssvae.models.rules import FAST, FULL, SMALL, Rule
from ssvae.runtime import Classifier
from ssvae.serving.portable.export import export_portable
from ssvae.storage.folder import load_model, load_predictor, save_model
from ssvae.storage.manifest import read_manifest

ASKED = [*TEXTS, "<p>garlic &amp; oven</p>", "rocket orbit comet planet", "guitar oven"]


def of_two_classes(chances):
    return Predictions(np.array([chances, np.subtract(1, chances)], np.float32).T, None)


def test_the_cut_off_lets_one_answer_in_a_hundred_change():
    student = of_two_classes(np.linspace(0.99, 0.51, 1000))
    # The full model overrules every tenth answer from the 600th on.
    full = of_two_classes([0.1 if row >= 600 and row % 10 == 0 else 0.9 for row in range(1000)])
    answered = student.confidence >= agreeing_cut_off(student, full)
    assert (student.guesses != full.guesses).any(axis=1)[answered].sum() == 9
    assert answered.sum() == 689
    # Fifty texts cannot show that so few would change.
    assert agreeing_cut_off(*[student.take(np.arange(50))] * 2) == NEVER


@pytest.fixture(scope="module")
def model(auto_model):
    """Its student is sure of about half of the texts, and each size has a rule of its own."""
    model = copy.copy(auto_model)
    model.cut_off = float(np.mean(np.sort(model.small().predict(ASKED).confidence)[3:5]))
    thresholds = {FULL: 0.9, SMALL: 0.6, FAST: 0.01}
    rule = Rule(label="music", threshold=0, aim="recall", target=0.9)
    return model.with_rules(
        {size: [rule.model_copy(update={"threshold": each})] for size, each in thresholds.items()}
    )


@pytest.fixture(scope="module")
def folder(model, tmp_path_factory):
    save_model(model, path := tmp_path_factory.mktemp("fast"))
    return path


def test_the_encoder_answers_only_where_the_student_is_unsure(model, tmp_path):
    student, full = model.small().predict(ASKED), model.predict(ASKED)
    is_sure = student.confidence >= model.cut_off
    assert 0 < is_sure.sum() < len(ASKED)
    graph, clean = compiled(model.fast().score, TEXTS_SPEC), np.array(model.cleaner(ASKED))
    export_portable(model.fast(), tmp_path, "float32")
    for outputs, tolerance in [
        (graph(clean), 1e-5),
        (Classifier.load(tmp_path / "weights").outputs(ASKED), 1e-5),
        (model.fast().predict(ASKED)._asdict(), 0.03),  # in int8
    ]:
        for name in ("probabilities", "in_scope"):
            found = np.asarray(outputs[name])
            np.testing.assert_allclose(found[is_sure], getattr(student, name)[is_sure], atol=1e-5)
            np.testing.assert_allclose(
                found[~is_sure], getattr(full, name)[~is_sure], atol=tolerance
            )
    found = graph(clean[is_sure])["probabilities"]
    np.testing.assert_allclose(found, student.probabilities[is_sure], atol=1e-5)


def test_training_gives_the_cascade_held_out_scores_for_its_rules(auto_model):
    small, fast, full = (auto_model.scored[size].predictions for size in (SMALL, FAST, FULL))
    is_sure = (small.confidence >= auto_model.cut_off)[:, None]
    assert is_sure.any()
    expected = np.where(is_sure, small.probabilities, full.probabilities)
    np.testing.assert_array_equal(fast.probabilities, expected)


@pytest.mark.parametrize("size", [FULL, SMALL, FAST])
def test_the_folder_answers_as_each_size_does(model, folder, size):
    predictor = load_predictor(folder, size)
    assert isinstance(predictor, RuntimePredictor)
    assert predictor.rules == model.rulebook[size]
    found, expected = predictor.predict(ASKED), model.sizes[size].predict(ASKED)
    np.testing.assert_allclose(found.probabilities, expected.probabilities, atol=1e-5)
    np.testing.assert_array_equal(found.chosen, expected.chosen)
    assert predictor.predict([]).probabilities.shape == (0, len(model.classes))


def test_the_command_imports_no_tensorflow(model, folder, tmp_path):
    (tmp_path / "texts.txt").write_text("garlic oven\nguitar oven\n")
    command = [sys.executable, "-X", "importtime", "-m", "ssvae", "predict", "--fast"]
    done = subprocess.run(
        [*command, folder, tmp_path / "texts.txt"], capture_output=True, text=True
    )
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"tensorflow", "keras", "scipy", "sklearn"}
    found = [list(json.loads(row)["probabilities"].values()) for row in done.stdout.splitlines()]
    expected = model.fast().predict(["garlic oven", "guitar oven"]).probabilities
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_the_weights_are_stored_once_and_checked(folder, tmp_path):
    files = read_manifest(shutil.copytree(folder, tmp_path / "model")).files
    assert (folder / files.arrays).stat().st_size < 1000
    with (tmp_path / "model" / files.weights["encoder_frozen"]).open("ab") as file:
        file.write(b"more")
    with pytest.raises(InputError, match="damaged"):
        load_predictor(tmp_path / "model", FULL)
    load_predictor(tmp_path / "model", SMALL)  # It has no need of that file.


def test_a_cascade_is_saved_as_one(model, folder, tmp_path):
    TextClassifier.load(folder).fast().save(tmp_path)
    expected = model.fast().predict(ASKED)
    for found in (load_model(tmp_path), load_predictor(tmp_path, FULL)):
        assert found.rules == model.rulebook[FAST]
        np.testing.assert_allclose(found.predict(ASKED)[0], expected.probabilities, atol=1e-5)


def test_an_earlier_releases_encoder_model_has_no_cascade(tmp_path, capsys):
    (tmp_path / "texts.txt").write_text("garlic oven\n")
    assert main(["predict", "--fast", f"{FORMAT_2}/auto_encoder", f"{tmp_path}/texts.txt"]) == 2
    assert "train it again" in capsys.readouterr().err
