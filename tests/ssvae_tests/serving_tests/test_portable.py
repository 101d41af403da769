import json
import re
import runpy
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from release_tests.questions import TEXTS
from release_tests.releases import FORMAT_1, answers_of

import ssvae
from ssvae import InputError, TextClassifier
from ssvae.cli import main
from ssvae.data.examples import DataSummary
from ssvae.features.encoder.text_encoder import TextEncoder
from ssvae.models.base_models import EncoderBase, NetworkBase
from ssvae.models.combiner import Combiner
from ssvae.models.ensemble import Ensemble
from ssvae.models.model import Basis
from ssvae.models.network_kinds import build_network_model
from ssvae.models.rules import FULL, Rule
from ssvae.models.scope import Scope
from ssvae.runtime import Classifier, encoder, ngrams
from ssvae.serving.portable import export, trial
from ssvae.serving.portable.export import export_portable
from ssvae.settings.presets import make_settings
from ssvae.settings.sizing import resolve
from ssvae.storage.folder import load_model, save_model

from .. import encoder_reference

REFERENCE = dict(np.load(encoder_reference.PATH))
WIDE_TEXTS = [*TEXTS, "garlic garlic zzz zzz the the oven", "é 𓀀𓀁𓀂𓀃𓀄 привет " + "rocket" * 9]
WIDE_TEXTS.append("<p>cr&egrave;me</p><blockquote>orbit</blockquote>")


def exported(model, folder, *choices):
    export_portable(model, folder, *choices)
    return Classifier.load(folder / "weights")


def assert_same_scores(model, classifier, tolerance=1e-5):
    # Eagerly, since tracing takes longer.
    cleaned = np.array(model.cleaner(WIDE_TEXTS))
    outputs = {name: each.numpy() for name, each in model.classify(cleaned).items()}
    found = classifier.scores(WIDE_TEXTS)
    assert found.keys() - {"chosen"} == outputs.keys()
    del outputs["best"]  # An empty text is a tie.
    for name, expected in outputs.items():
        np.testing.assert_allclose(found[name], expected.astype(float), atol=tolerance, rtol=0)


def with_encoder(model, tmp_path, family):
    folder = encoder_reference.write_tiny(tmp_path / family, family, REFERENCE, "current")
    base = EncoderBase(model.basis, TextEncoder.pretrained(str(folder), prefix="", layers=2))
    base.head.kernel.assign(np.random.default_rng(0).normal(size=base.head.kernel.shape))
    combiner = model.combiner.model_copy(update={"weights": {"encoder": 2.0, "ngrams": 0.1}})
    return Ensemble(model.basis, model.base_models | {"encoder": base}, combiner)


@pytest.mark.parametrize("family", encoder_reference.TINY)
def test_each_family_gives_sentence_transformers_vectors(ngram_model, tmp_path, family):
    model, texts = with_encoder(ngram_model, tmp_path, family), encoder_reference.TEXTS
    assert export.gains_by_int8(model)
    exact = exported(model, tmp_path / "exact", "float32")
    vectors = exact.base_models["encoder"].encoder(texts)
    np.testing.assert_allclose(vectors[:, -1], REFERENCE[family], atol=1e-4)
    assert_same_scores(model, exact)
    needs = (tmp_path / "exact" / "requirements.txt").read_text()
    assert "onnxruntime" in needs
    assert ("sentencepiece" in needs) == (family in ("bert-sentencepiece", "xlm-roberta"))

    rounded = exported(model, tmp_path / "rounded", "int8").base_models["encoder"].encoder
    vectors = rounded(texts * 2)[: len(texts), -1]
    errors = np.linalg.norm(vectors - REFERENCE[family], axis=1) / np.linalg.norm(vectors, axis=1)
    assert 1e-4 < errors.max() < 0.05
    np.testing.assert_allclose(rounded(texts[:1])[:, -1], vectors[:1], atol=1e-6)


def test_int8_is_kept_only_if_the_answers_hold(ngram_model, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "_FEW_WEIGHTS", 0)
    int8, tried = export_portable(ngram_model, tmp_path)
    assert (int8, tried.is_real) == (True, False)
    monkeypatch.setattr(trial, "MAX_CHANGED", 1e-6)
    int8, tried = export_portable(ngram_model, tmp_path, "auto", TEXTS)
    assert (int8, tried.is_real, tried.texts) == (False, True, len(TEXTS))
    assert_same_scores(ngram_model, Classifier.load(tmp_path / "weights"))


@pytest.mark.parametrize(
    ("is_real", "changed", "drift", "passed"),
    [
        (True, 0.01, 0.01, True),
        (True, 0.02, 0, False),
        (False, 0.02, 0, True),
        (False, 0, 0.02, False),
    ],
)
def test_only_real_texts_changed_answers_count(is_real, changed, drift, passed):
    assert trial.Trial(100, is_real, changed, drift).passed == passed


def test_ngrams_are_exact_unless_int8_is_asked_for(ngram_model, tmp_path):
    assert_same_scores(ngram_model, exported(ngram_model, tmp_path))
    size = (tmp_path / "weights/ngrams/kernel.npy").stat().st_size
    assert_same_scores(ngram_model, exported(ngram_model, tmp_path, "int8"), tolerance=0.05)
    assert (tmp_path / "weights/ngrams/kernel.npy").stat().st_size < size


def random_network(tiny_settings, multi_label, choices):
    """Untrained weights would leave biases and batch normalisation untested."""
    labels = [(each,) if multi_label else each for each in "abc" * 9]
    settings = make_settings(tiny_settings, {"text": {"max_length": 6}}, choices)
    words = ["the", "garlic", "a", "oven", "rocket", "of", "星"]
    basis = Basis(resolve(settings, DataSummary.of(labels)), list("abc"), multi_label, words)
    owner = NetworkBase(basis) if settings.model == "auto" else build_network_model(basis)
    random = np.random.default_rng(0)
    for each in owner.neural.network.weights:
        values = random.normal(0, 0.4, each.shape)
        each.assign(np.abs(values) if each.name == "moving_variance" else values)
    return basis, owner


@pytest.mark.parametrize(
    ("multi_label", "choices"),
    [
        (False, {"ssvae": {"classifier": "lstm", "pooling": "mean"}}),
        (False, {"ssvae": {"classifier": "gru", "pooling": "last", "batch_norm": True}}),
        (False, {"ssvae": {"classifier": "attention"}}),
        (True, {}),
    ],
)
def test_a_network_as_a_base_model(tiny_settings, tmp_path, multi_label, choices):
    fewer_words = {"text": {"vocabulary_size": 5}, "supervised": True, "auto": {"network": "vae"}}
    basis, base = random_network(tiny_settings, multi_label, fewer_words | choices)
    combiner = Combiner(
        weights={"network": 0.7}, bias=[0.1, 0, -1], threshold=0.8, at_least_one=True
    )
    model = Ensemble(basis, {"network": base}, combiner)
    assert_same_scores(model, exported(model, tmp_path))


@pytest.mark.parametrize(
    ("multi_label", "nvdm"), [(False, {"classifier": "svm"}), (True, {"softmax_labels": True})]
)
def test_a_network_answers_alone(tiny_settings, tmp_path, multi_label, nvdm):
    _, model = random_network(tiny_settings, multi_label, {"model": "nvdm", "nvdm": nvdm})
    model.scope = Scope(centre=0.5, width=2.0)
    assert_same_scores(model, exported(model, tmp_path))
    with pytest.raises(InputError, match="int8 is for the default model"):
        export_portable(model, tmp_path, "int8")


@pytest.mark.parametrize("name", ["auto_encoder", "auto_multi_label"])
def test_a_released_model_answers_as_it_did(tmp_path, name):
    TextClassifier.load(FORMAT_1 / name).export(tmp_path, format="portable", weights="float32")
    rows = runpy.run_path(tmp_path / "predict.py")["predict"](TEXTS)
    found = [list(row["probabilities"].values()) for row in rows]
    np.testing.assert_allclose(found, answers_of(FORMAT_1)[name]["probabilities"], atol=1e-4)
    assert "in_scope" not in rows[0]
    notice = (tmp_path / "NOTICE.ssvae.txt").read_text()
    assert ("holds the weights of" in notice) == ("Encoder: bert\n" in notice) == ("enc" in name)


def test_many_terms_are_scored_in_slices_to_the_same_answer(folders, monkeypatch):
    monkeypatch.setattr(ngrams, "_TERMS_AT_ONCE", 2)
    assert_same_scores(load_model(folders[0]), Classifier.load(folders[1] / "weights"))


def test_a_batch_holds_few_long_texts(folders, monkeypatch):
    classifier, sizes = Classifier.load(folders[1] / "weights"), []
    monkeypatch.setattr(classifier, "_rows", lambda texts: sizes.append(len(texts)) or [])
    classifier.predict(["a" * 600_000] * 5)
    assert sizes == [2, 2, 1]


def test_onnx_runtimes_telemetry_is_off_before_it_is_imported(tmp_path, monkeypatch):
    (tmp_path / "onnxruntime.py").write_text(
        "import os\n"
        "seen = [os.environ.get('ORT_DISABLE_TELEMETRY')]\n"
        "def disable_telemetry_events(): seen.append('called')\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "0")
    with patch.dict(sys.modules):
        sys.modules.pop("onnxruntime", None)
        assert encoder.quiet_onnx_runtime().seen == ["1", "called"]
    importing = re.compile(r"^\s*(import|from) onnxruntime", re.MULTILINE)
    sources = Path(ssvae.__file__).parent.rglob("*.py")
    found = [path for path in sources for _ in importing.findall(path.read_text("utf-8"))]
    assert found == [Path(encoder.__file__)]


@pytest.fixture(scope="module")
def folders(ngram_model, tmp_path_factory):
    """A model with a rule, and its export."""
    base = tmp_path_factory.mktemp("portable")
    rule = Rule(label="music", threshold=0.05, aim="recall", target=0.9)
    save_model(ngram_model.with_rules({FULL: [rule]}), base / "model")
    assert main(["export", f"{base}/model", "--format", "portable", "--out", f"{base}/out"]) == 0
    return base / "model", base / "out"


def test_the_script_prints_what_predict_does_with_numpy_alone(folders, tmp_path, capsys):
    model, out = folders
    (tmp_path / "texts.txt").write_text("\r\n".join(TEXTS), "utf-8-sig")
    flags = ["--top-k", "2", "--min-confidence", "0.3"]
    assert main(["predict", str(model), str(tmp_path / "texts.txt"), *flags]) == 0
    expected = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    command = [sys.executable, "-I", "-X", "importtime", out / "predict.py", *flags]
    given = (tmp_path / "texts.txt").read_bytes()
    done = subprocess.run(command, input=given, capture_output=True, check=True)
    imported = {line.split()[-1] for line in done.stderr.decode().splitlines()}
    assert "numpy" in imported
    assert not imported & {"ssvae", "keras_models", "onnxruntime", "scipy"}
    found = [json.loads(line) for line in done.stdout.splitlines()]
    assert len(found) == len(TEXTS)
    assert any(row["confidence"] < max(row["probabilities"].values()) for row in found)
    for ours, theirs in zip(found, expected, strict=True):
        assert list(ours) == list(theirs)
        assert ours == {key: pytest.approx(value, abs=1e-5) for key, value in theirs.items()}


def test_the_script_answers_a_line_before_the_next_and_takes_any_bytes(folders):
    command, pipe = [sys.executable, folders[1] / "predict.py"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, bufsize=0) as script:
        script.stdin.write(b"oven \xff flour\n")
        row = json.loads(script.stdout.readline())
    assert (row["text"], script.returncode) == ("oven \ufffd flour", 0)


def test_the_function_checks_its_input(folders):
    predict = runpy.run_path(folders[1] / "predict.py")["predict"]
    assert predict([]) == []
    assert [row["prediction"] for row in predict(iter(["\ud800"]), in_scope=1.0)] == [None]
    for wrong in ("one text", [None]):
        with pytest.raises(TypeError, match="text"):
            predict(wrong)


def test_an_export_replaces_only_an_earlier_one(ngram_model, tmp_path):
    (tmp_path / "requirements.txt").write_text("mine")
    with pytest.raises(InputError, match="will not replace"):
        export_portable(ngram_model, tmp_path)
    (tmp_path / "requirements.txt").rename(tmp_path / "notes.txt")
    export_portable(ngram_model, tmp_path, "int8")
    export_portable(ngram_model, tmp_path)
    names = {"notes.txt", "predict.py", "requirements.txt", "runtime", "weights"}
    names |= {"LICENSE.ssvae.txt", "NOTICE.ssvae.txt"}
    assert {path.name for path in tmp_path.iterdir()} == names
    assert not list(tmp_path.rglob("*.scales.npy"))


@pytest.mark.parametrize(
    ("model", "flags", "message"),
    [
        ("own_classifier", "--format portable", "classifier of your own"),
        ("auto", "--weights int8", "need --format portable"),
        ("auto", "--format portable --check missing.csv", "missing.csv"),
    ],
)
def test_refusals(tmp_path, capsys, model, flags, message):
    assert main(["export", str(FORMAT_1 / model), "--out", f"{tmp_path}/out", *flags.split()]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
