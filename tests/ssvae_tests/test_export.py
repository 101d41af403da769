import numpy as np
import pytest
import tensorflow as tf

from ssvae.export import export_version

TEXTS = ["Rocket ORBIT comet", "", "zzz qqq", "星 МУЗЫКА crème", "guitar chord " * 300]


def serve(model, directory):
    loaded = tf.saved_model.load(str(export_version(model, directory)))
    outputs = loaded.signatures["serving_default"](text=tf.constant(TEXTS))
    examples = [tf.train.Example() for _ in TEXTS]
    for example, text in zip(examples, TEXTS, strict=True):
        example.features.feature["text"].bytes_list.value.append(text.encode())
    serialised = tf.constant([example.SerializeToString() for example in examples])
    from_examples = loaded.signatures["examples"](examples=serialised)
    outputs, from_examples = tf.nest.map_structure(np.array, (outputs, from_examples))
    np.testing.assert_equal(from_examples, outputs)
    return outputs


@pytest.mark.parametrize(
    "name", ["ssvae_model", "multi_label_model", "auto_model", "multi_label_auto_model"]
)
def test_the_saved_model_agrees_with_predict(request, tmp_path, name):
    model = request.getfixturevalue(name)
    outputs = serve(model, tmp_path)
    probabilities, selected = model.predict(TEXTS)
    classes = np.array([name.encode() for name in model.classes])
    np.testing.assert_allclose(outputs["probabilities"], probabilities, atol=1e-5)
    np.testing.assert_equal(outputs.get("selected"), selected)
    assert outputs["label"].tolist() == classes[probabilities.argmax(axis=1)].tolist()
    assert outputs["classes"].tolist() == [classes.tolist()] * len(TEXTS)


def test_an_unsupervised_model_serves_embeddings_as_the_next_version(unsupervised_model, tmp_path):
    (tmp_path / "9").mkdir()
    outputs = serve(unsupervised_model, tmp_path)
    np.testing.assert_allclose(outputs["embedding"], unsupervised_model.embed(TEXTS), atol=1e-4)
    assert {path.name for path in tmp_path.iterdir()} == {"9", "10"}
