import io
import json
import shutil

import numpy as np
import pytest
import tensorflow as tf
from safetensors.numpy import save_file

from ssvae import InputError, TextClassifier
from ssvae.features.encoder.cache import CachedEncoder
from ssvae.features.encoder.spec import fetch, read_spec
from ssvae.features.encoder.text_encoder import TextEncoder
from ssvae.training.auto.encoding import read_texts

from . import encoder_reference
from .serving_tests.linked_ops import unlinked_ops

WIDTH = 16
# No training text holds the second word of a pair, and the encoder gives both the same vector.
SYNONYMS = {"cooking": ("butter", "ghee"), "music": ("guitar", "lute"), "space": ("orbit", "sun")}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SSVAE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def tiny_bert(tmp_path):
    folder, random = tmp_path / "bert", np.random.default_rng(0)
    folder.mkdir()
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *np.ravel(list(SYNONYMS.values()))]
    (folder / "vocab.txt").write_text("\n".join(words) + "\n")
    config = {"vocab_size": len(words), "max_position_embeddings": 32, "num_hidden_layers": 1}
    config |= {"hidden_size": WIDTH, "intermediate_size": WIDTH, "num_attention_heads": 2}
    (folder / "config.json").write_text(json.dumps(config))

    table = np.repeat(random.normal(size=(len(words) // 2, WIDTH)), 2, axis=0)
    tensors = {
        "embeddings.word_embeddings.weight": table,
        "embeddings.position_embeddings.weight": np.zeros((32, WIDTH)),
        "embeddings.token_type_embeddings.weight": np.zeros((2, WIDTH)),
    }
    block = "encoder.layer.0."
    dense = [f"attention.self.{name}" for name in ("query", "key", "value")]
    for name in [*dense, "attention.output.dense", "intermediate.dense", "output.dense"]:
        tensors[f"{block}{name}.weight"] = random.normal(0, 0.05, (WIDTH, WIDTH))
        tensors[f"{block}{name}.bias"] = np.zeros(WIDTH)
    for name in ("embeddings", f"{block}attention.output", f"{block}output"):
        tensors[f"{name}.LayerNorm.gamma"] = np.ones(WIDTH)
        tensors[f"{name}.LayerNorm.beta"] = np.zeros(WIDTH)
    stored = {f"bert.{name}": value.astype("float32") for name, value in tensors.items()}
    save_file(stored, folder / "model.safetensors")
    return folder


@pytest.mark.parametrize(("index", "name"), list(enumerate(encoder_reference.PREFIXES)))
def test_vectors_match_sentence_transformers(index, name):
    try:
        fetch(name)
    except InputError as error:
        pytest.skip(str(error))
    expected = np.load(encoder_reference.PATH)[f"arr_{index}"]
    found = TextEncoder.pretrained(name)(tf.constant(encoder_reference.TEXTS))
    np.testing.assert_allclose(found, expected, atol=1e-4, rtol=0)


def test_the_encoder_votes_and_travels_with_the_model(tiny_bert, cache, tmp_path):
    known, unseen = zip(*SYNONYMS.values(), strict=True)
    texts = [f"{word} " * count for count in range(1, 11) for word in known]
    settings = {"auto": {"network": "none", "rounds": 2}}
    fitted = TextClassifier(encoder=tiny_bert, settings=settings, verbose=False)
    fitted.fit(texts, list(SYNONYMS) * 10, unlabeled=[f"{word} ." for word in known])
    fitted.save(tmp_path / "model")
    shutil.rmtree(tiny_bert)
    shutil.rmtree(cache)

    loaded = TextClassifier.load(tmp_path / "model")
    asked = [*(f"{word} {word} {word}" for word in unseen), "", "x " * 500]
    assert loaded.predict(asked)[:3].tolist() == list(SYNONYMS)
    version = loaded.export(tmp_path / "serving")
    assert unlinked_ops(version) == set()
    served = tf.saved_model.load(str(version))
    outputs = served.signatures["serving_default"](text=tf.constant(asked))
    np.testing.assert_allclose(outputs["probabilities"], fitted.predict_proba(asked), atol=1e-5)
    assert not cache.exists()


def test_time_limits_the_unlabelled_texts_that_are_not_cached(tiny_bert, cache):
    encoder = TextEncoder.pretrained(str(tiny_bert))
    labeled, unlabeled = ["butter", "orbit", "butter"], ["guitar", "lute sun"]
    progress = io.StringIO()
    assert len(read_texts(CachedEncoder(encoder), labeled, unlabeled, 0, progress)) == 3
    assert "2 labelled texts and 0 unlabelled" in progress.getvalue()

    read_texts(CachedEncoder(encoder), labeled, unlabeled, float("inf"), None)
    vectors = read_texts(CachedEncoder(encoder), labeled, unlabeled, 0, progress)
    assert "4 are cached" in progress.getvalue()
    np.testing.assert_allclose(vectors, encoder(tf.constant(labeled + unlabeled)), atol=1e-5)
    assert b"butter" not in next(cache.iterdir()).read_bytes()

    encoder.network.words.assign(encoder.network.words[::-1])
    assert CachedEncoder(encoder).missing(labeled) == ["butter", "orbit"]


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("config.json", '{"model_type": "mpnet"}', "model_type is 'mpnet'"),
        ("config.json", "{", "cannot use"),
        ("modules.json", '[{"type": "sentence_transformers.models.Dense"}]', "Dense"),
        ("model.safetensors", "cut short", "does not hold"),
        ("vocab.txt", None, "no vocab.txt"),
    ],
)
def test_an_encoder_that_cannot_be_run_is_refused(tiny_bert, file, content, message):
    (tiny_bert / file).unlink(missing_ok=True)
    if content:
        (tiny_bert / file).write_text(content)
    with pytest.raises(InputError, match=message):
        TextEncoder.pretrained(str(tiny_bert))


def test_only_e5_gets_a_prefix_unless_one_is_given(tiny_bert):
    e5 = str(shutil.copytree(tiny_bert, tiny_bert.with_name("e5-small")))
    assert read_spec(str(tiny_bert), None).prefix == ""
    assert (read_spec(e5, None).prefix, read_spec(e5, "").prefix) == ("query: ", "")
