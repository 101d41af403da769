import json
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

from keras_models import hoisted_lstm
from ssvae.cli import main
from ssvae.models.rules import FULL, Rule
from ssvae.serving.embedded.saved_model import SavedModel
from ssvae.serving.embedded.servable import Refusal
from ssvae.serving.export import export_version, without_cudnn
from ssvae.storage.folder import load_model, save_model

from .linked_ops import unlinked_ops

TEXTS = ["Rocket ORBIT comet", "", "zzz qqq", "星 МУЗЫКА crème", "guitar chord " * 30_000]
TEXTS.append("<p>cr&egrave;me</p><blockquote>orbit</blockquote>")
CLASSIFYING = {"serving_default", "examples", "embed"}
SIGNATURES = {
    "auto_model": CLASSIFYING,
    "auto_network_model": CLASSIFYING | {"generate"},
    "multi_label_auto_model": CLASSIFYING,
}


@contextmanager
def seeing_a_gpu():
    """A CPU can trace cuDNN's op, though it cannot run it."""
    with pytest.MonkeyPatch.context() as patch:
        backend = sys.modules["keras.src.backend.tensorflow.rnn"]
        patch.setattr(backend, "_is_gpu_available", lambda: True)
        patch.setattr(hoisted_lstm, "runs_own_loops", lambda: False)
        yield


def abstaining(model):
    """On some of the texts."""
    least, *_, most = sorted(model.predict(TEXTS[:2]).confidence.tolist())
    rule = Rule(label=None, threshold=(least + most) / 2, aim="precision", target=0.9)
    return model.with_rules({FULL: [rule]})


@pytest.fixture(scope="module")
def exports(request, tmp_path_factory):
    """Each model's SavedModel, made as on a GPU, with the folder that it came from deleted."""
    folders = {}
    for name in SIGNATURES:
        folder = tmp_path_factory.mktemp(name)
        save_model(abstaining(request.getfixturevalue(name)), folder / "model")
        model = load_model(folder / "model")
        with seeing_a_gpu():
            folders[name] = export_version(model, folder / "serving")
        shutil.rmtree(folder / "model")
    return folders


def test_a_new_process_in_graph_mode_warms_up_and_agrees_with_predict(request, exports):
    command = [sys.executable, Path(__file__).with_name("replay.py"), *exports.values()]
    output = subprocess.check_output(command, input=json.dumps(TEXTS), text=True)
    for name, answers in zip(exports, json.loads(output), strict=True):
        model = abstaining(request.getfixturevalue(name))
        probabilities, selected, in_scope = (found := model.predict(TEXTS))[:3]
        assert set(answers["warmed"]) == SIGNATURES[name]
        np.testing.assert_allclose(answers["probabilities"], probabilities, atol=1e-5)
        np.testing.assert_equal(answers.get("selected"), None if selected is None else found.chosen)
        assert answers["answered"] == found.answered.tolist() and not found.answered.all()
        assert ("in_scope" in answers) == (in_scope is not None)
        if in_scope is not None:
            np.testing.assert_allclose(answers["in_scope"], in_scope, atol=1e-4)
        assert len(answers["nested"]) >= len(SIGNATURES[name])
        assert all("[1,2] is not compatible" in str(error) for error in answers["nested"])
        assert (
            answers["label"]
            == np.where(found.answered, np.take(model.classes, found.best), "").tolist()
        )
        np.testing.assert_allclose(answers["confidence"], found.confidence, atol=1e-5)
        assert answers["classes"] == [model.classes] * len(TEXTS)
        embeddings = model.encode(tf.constant(model.cleaner(TEXTS)))
        np.testing.assert_allclose(answers["embedding"], embeddings, atol=1e-4)


@pytest.mark.parametrize("name", SIGNATURES)
def test_it_fits_tf_servings_ops_and_row_format(exports, name):
    assert unlinked_ops(exports[name]) == set()
    assert "Apache License" in (exports[name] / "assets.extra" / "LICENSE.ssvae.txt").read_text()
    saved = saved_model_pb2.SavedModel.FromString((exports[name] / "saved_model.pb").read_bytes())
    signatures = saved.meta_graphs[0].signature_def
    assert set(signatures) == SIGNATURES[name] | {"__saved_model_init_op"}
    for signature in map(signatures.get, SIGNATURES[name]):
        for key, tensor in [*signature.inputs.items(), *signature.outputs.items()]:
            assert tensor.WhichOneof("encoding") == "name"  # not sparse or ragged
            assert tensor.tensor_shape.dim[0].size == -1
            assert not key.endswith("_bytes")  # REST would encode it in base 64


def test_cudnn_is_kept_out_of_nested_layers_and_only_for_the_export():
    layers = keras.layers
    model = keras.Sequential([keras.Input((None, 2)), layers.Bidirectional(layers.GRU(2))])

    def traced_ops():
        function = tf.function(lambda inputs: model(inputs), autograph=False)
        graph = function.get_concrete_function(tf.TensorSpec([None, None, 2])).graph
        return {op.type for op in graph.get_operations()}

    with seeing_a_gpu():
        with without_cudnn([model]):
            assert "CudnnRNNV3" not in traced_ops()
        assert "CudnnRNNV3" in traced_ops()


def test_an_op_that_needs_python_is_found(tmp_path):
    function = tf.function(lambda x: tf.py_function(abs, [x], tf.float32))
    signature = function.get_concrete_function(tf.TensorSpec([None]))
    tf.saved_model.save(tf.Module(), str(tmp_path), signature)
    assert unlinked_ops(tmp_path) == {"EagerPyFunc"}


def test_the_other_signatures(exports, auto_network_model):
    model, run = auto_network_model, SavedModel(exports["auto_network_model"]).run
    examples = [tf.train.Example() for _ in TEXTS]
    for example, text in zip(examples, TEXTS, strict=True):
        example.features.feature["text"].bytes_list.value.append(text.encode())
    serialised = np.array([example.SerializeToString() for example in examples], object)
    probabilities = run("examples", {"examples": serialised})["probabilities"]
    np.testing.assert_allclose(probabilities, model.predict(TEXTS).probabilities, atol=1e-5)

    def generate(labels, seeds, temperature):
        inputs = {"label": labels, "seed": seeds, "temperature": [temperature] * len(seeds)}
        return [text.decode() for text in run("generate", inputs)["text"]]

    texts = generate(["space", "space", "music"], [1, 2, 3], 1.0)
    assert len(set(texts)) == 3
    assert {word for text in texts for word in text.split(" ")} <= set(model.words)
    # The server may batch a request with any others.
    assert generate(["music"], [3], 1.0) == texts[2:]
    # The client is told which class, and nothing of the graph or the server's files.
    with pytest.raises(Refusal, match=r"^assertion failed: .the model has no class. .sport.$"):
        generate(["space", "sport"], [1, 2], 1.0)
    with pytest.raises(Refusal, match=r"^Could not parse example.{1,300}$"):
        run("examples", {"examples": np.array([b"\xff" * 1000], object)})


def test_an_unsupervised_model_serves_embeddings_as_the_next_version(
    unsupervised_model, tmp_path, capsys
):
    save_model(unsupervised_model, tmp_path / "model")
    (tmp_path / "serving/9").mkdir(parents=True)
    assert main(["export", f"{tmp_path}/model", f"--out={tmp_path}/serving"]) == 0
    loaded = tf.saved_model.load(capsys.readouterr().out.strip())
    outputs = loaded.signatures["serving_default"](text=tf.constant(TEXTS))
    np.testing.assert_allclose(outputs["embedding"], unsupervised_model.embed(TEXTS), atol=1e-4)
    assert {path.name for path in (tmp_path / "serving").iterdir()} == {"9", "10"}
