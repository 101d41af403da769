import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

from ssvae.serving.export import export_version
from ssvae.storage.folder import load_model, save_model

from .linked_ops import unlinked_ops

TEXTS = ["Rocket ORBIT comet", "", "zzz qqq", "星 МУЗЫКА crème", "guitar chord " * 30_000]
CLASSIFYING = {"serving_default", "examples", "embed"}
SIGNATURES = {
    "ssvae_model": CLASSIFYING | {"generate"},
    "auto_model": CLASSIFYING | {"generate"},
    "multi_label_model": CLASSIFYING,
    "multi_label_auto_model": CLASSIFYING,
}


@pytest.fixture(scope="module")
def exports(request, tmp_path_factory):
    """Each model's SavedModel, with the folder that it came from deleted."""
    folders = {}
    for name in SIGNATURES:
        folder = tmp_path_factory.mktemp(name)
        save_model(request.getfixturevalue(name), folder / "model")
        folders[name] = export_version(load_model(folder / "model"), folder / "serving")
        shutil.rmtree(folder / "model")
    return folders


def test_a_new_process_in_graph_mode_warms_up_and_agrees_with_predict(request, exports):
    command = [sys.executable, Path(__file__).with_name("replay.py"), *exports.values()]
    output = subprocess.check_output(command, input=json.dumps(TEXTS), text=True)
    for name, answers in zip(exports, json.loads(output), strict=True):
        model = request.getfixturevalue(name)
        probabilities, selected = model.predict(TEXTS)
        assert set(answers["warmed"]) == SIGNATURES[name]
        np.testing.assert_allclose(answers["probabilities"], probabilities, atol=1e-5)
        np.testing.assert_equal(answers.get("selected"), selected)
        assert answers["label"] == [model.classes[row.argmax()] for row in probabilities]
        assert answers["classes"] == [model.classes] * len(TEXTS)


@pytest.mark.parametrize("name", SIGNATURES)
def test_it_fits_tf_servings_ops_and_row_format(exports, name):
    assert unlinked_ops(exports[name]) == set()
    saved = saved_model_pb2.SavedModel.FromString((exports[name] / "saved_model.pb").read_bytes())
    signatures = saved.meta_graphs[0].signature_def
    assert set(signatures) == SIGNATURES[name] | {"__saved_model_init_op"}
    for signature in map(signatures.get, SIGNATURES[name]):
        for key, tensor in [*signature.inputs.items(), *signature.outputs.items()]:
            assert tensor.WhichOneof("encoding") == "name"  # not sparse or ragged
            assert tensor.tensor_shape.dim[0].size == -1
            assert not key.endswith("_bytes")  # REST would encode it in base 64


def test_an_op_that_needs_python_is_found(tmp_path):
    function = tf.function(lambda x: tf.py_function(abs, [x], tf.float32))
    signature = function.get_concrete_function(tf.TensorSpec([None]))
    tf.saved_model.save(tf.Module(), str(tmp_path), signature)
    assert unlinked_ops(tmp_path) == {"EagerPyFunc"}


def test_the_other_signatures(exports, auto_model):
    signatures = tf.saved_model.load(str(exports["auto_model"])).signatures
    examples = [tf.train.Example() for _ in TEXTS]
    for example, text in zip(examples, TEXTS, strict=True):
        example.features.feature["text"].bytes_list.value.append(text.encode())
    serialised = tf.constant([example.SerializeToString() for example in examples])
    probabilities = signatures["examples"](examples=serialised)["probabilities"]
    np.testing.assert_allclose(probabilities, auto_model.predict(TEXTS).probabilities, atol=1e-5)
    embeddings = signatures["embed"](text=tf.constant(TEXTS))["embedding"]
    np.testing.assert_allclose(embeddings, auto_model.embed(TEXTS), atol=1e-4)

    def generate(labels, seeds, temperature):
        texts = signatures["generate"](
            label=tf.constant(labels),
            seed=tf.constant(seeds, tf.int64),
            temperature=tf.fill([len(seeds)], temperature),
        )
        return [text.decode() for text in texts["text"].numpy()]

    texts = generate(["space", "space", "music"], [1, 2, 3], 1.0)
    assert len(set(texts)) == 3
    assert {word for text in texts for word in text.split(" ")} <= set(auto_model.words)
    # The server may batch a request with any others.
    assert generate(["music"], [3], 1.0) == texts[2:]
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"no class.*sport"):
        generate(["space", "sport"], [1, 2], 1.0)


def test_an_unsupervised_model_serves_embeddings_as_the_next_version(unsupervised_model, tmp_path):
    (tmp_path / "9").mkdir()
    loaded = tf.saved_model.load(str(export_version(unsupervised_model, tmp_path)))
    outputs = loaded.signatures["serving_default"](text=tf.constant(TEXTS))
    np.testing.assert_allclose(outputs["embedding"], unsupervised_model.embed(TEXTS), atol=1e-4)
    assert {path.name for path in tmp_path.iterdir()} == {"9", "10"}
