import io
import json
import os
import shutil
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import h5py
import keras
import numpy as np
import pytest
import tensorflow as tf
from safetensors.numpy import save_file

from ssvae import InputError, TextClassifier
from ssvae.features.encoder import choice, download, onnx_graph, pins, spec
from ssvae.features.encoder.cache import CachedEncoder
from ssvae.features.encoder.choice import choose_encoder
from ssvae.features.encoder.download import download_size, fetch
from ssvae.features.encoder.engines import fastest_engine, keras_engine
from ssvae.features.encoder.language import is_english
from ssvae.features.encoder.spec import EncoderSpec, read_spec
from ssvae.features.encoder.text_encoder import TextEncoder
from ssvae.features.network_inputs import TEXTS, compiled
from ssvae.storage.folder import save_model
from ssvae.training.auto.encoding import read_texts

from . import encoder_reference
from .serving_tests.linked_ops import unlinked_ops

WIDTH = 16
REFERENCE = dict(np.load(encoder_reference.PATH))
# tensorflow-text's `ops_lib` has had these for longer than any of its fast tokenisers.
SENTENCEPIECE_OPS = {"SentencepieceOp", "SentencepieceTokenizeOp"}
# No training text holds the second word of a pair, and the encoder gives both the same vector.
SYNONYMS = {"cooking": ("butter", "ghee"), "music": ("guitar", "lute"), "space": ("orbit", "sun")}
QUICK = {"auto": {"rounds": 2, "head": {"rounds": 2}}}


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


def tiny(tmp_path, family, layout="current"):
    return encoder_reference.write_tiny(tmp_path / family, family, REFERENCE, layout)


def assert_matches(encode, name):
    found = encode(tf.constant(encoder_reference.TEXTS))
    np.testing.assert_allclose(found, REFERENCE[name], atol=1e-4, rtol=0)


@pytest.mark.parametrize("layout", ["old", "current"])
@pytest.mark.parametrize("family", encoder_reference.TINY)
def test_each_family_matches_sentence_transformers(tmp_path, family, layout):
    assert_matches(TextEncoder.pretrained(str(tiny(tmp_path, family, layout))), family)


@pytest.mark.skipif(not os.environ.get("SSVAE_TEST_DOWNLOADS"), reason="downloads 3.5 GB")
@pytest.mark.parametrize("name", encoder_reference.REAL)
def test_real_encoders_match_sentence_transformers(name):
    assert_matches(TextEncoder.pretrained(name), name.partition("/")[2])
    assert download_size(name) == 0
    if pin := pins.PINS.get(name):
        assert (fetch(name) / download.WEIGHTS).stat().st_size == pin.weights_bytes
        assert (fetch(name) / pin.vocabulary_file).stat().st_size == pin.vocabulary_bytes


def test_an_inner_layer_is_what_a_shallower_encoder_ends_with(tmp_path):
    folder, texts = tiny(tmp_path, "mpnet"), encoder_reference.TEXTS
    encoder = TextEncoder.pretrained(str(folder), layers=2)
    config = json.loads((folder / "config.json").read_text()) | {"num_hidden_layers": 1}
    encoder_reference.write_files(folder, {"config.json": config})
    first = TextEncoder.pretrained(str(folder))(tf.constant(texts))
    cached = CachedEncoder(encoder)
    for found in (encoder.layers(tf.constant(texts)), cached.layers(texts), cached.layers(texts)):
        np.testing.assert_allclose(found, np.stack([first, REFERENCE["mpnet"]], 1), atol=1e-4)


@pytest.mark.parametrize(("depth", "inner"), [(12, (6, 8, 10)), (6, (3, 4, 5)), (2, (1,)), (1, ())])
def test_inner_layers_are_spread_over_the_upper_half(tiny_bert, depth, inner):
    config = json.loads((tiny_bert / "config.json").read_text()) | {"num_hidden_layers": depth}
    encoder_reference.write_files(tiny_bert, {"config.json": config})
    assert read_spec(str(tiny_bert), None, layers=4).architecture.inner_layers == inner


def test_an_engine_follows_the_weights_and_takes_int8_only_if_that_is_close(tmp_path, monkeypatch):
    encoder, texts = TextEncoder.pretrained(str(tiny(tmp_path, "mpnet"))), encoder_reference.TEXTS
    error = np.abs(fastest_engine(encoder, int8=True)(texts)[:, -1] - REFERENCE["mpnet"]).max()
    assert 1e-4 < error < 0.05
    assert fastest_engine(encoder, int8=True) is fastest_engine(encoder, int8=True)
    encoder.network.words.assign(encoder.network.words[::-1])
    monkeypatch.setattr(onnx_graph, "MAX_INT8_ERROR", 1e-4)
    found = fastest_engine(encoder, int8=True)(texts)
    np.testing.assert_allclose(found, encoder.layers(tf.constant(texts)), atol=1e-5)


def test_a_sentencepiece_model_alone_gets_fairseqs_ids(tmp_path):
    folder = tiny(tmp_path, "xlm-roberta", "old")
    (folder / "tokenizer.json").unlink()
    assert_matches(TextEncoder.pretrained(str(folder)), "xlm-roberta")
    (folder / encoder_reference.SENTENCEPIECE).write_text("cut short")
    with pytest.raises(InputError, match="SentencePiece model"):
        read_spec(str(folder), None)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("tokenizer.json", '"add_prefix_space":false', '"add_prefix_space":true', "not like"),
        ("tokenizer.json", '"NFC"', '"NFKC"', "not like"),
        ("tokenizer.json", '"merges":[', '"merges":[["no","such"],', "vocabulary lacks"),
        ("config.json", "{", '{"rope_scaling": {"factor": 2},', "scales its rotary"),
    ],
)
def test_a_modernbert_of_another_make_is_refused(tmp_path, file, old, new, message):
    path = tiny(tmp_path, "modernbert", "old") / file
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(InputError, match=message):
        read_spec(str(path.parent), None)


def holder_of(encoder):
    model = keras.Model()
    model.encoder, model.built = encoder.network, True
    return model


@pytest.mark.parametrize("family", ["mpnet", "xlm-roberta", "modernbert"])
def test_an_encoder_is_saved_and_served_with_its_words_in_parts(tmp_path, monkeypatch, family):
    monkeypatch.setattr(spec, "ROWS_A_TABLE", 64)
    first = TextEncoder.pretrained(str(tiny(tmp_path, family)))
    assert len(first.network.more_words) == 4
    holder_of(first).save_weights(tmp_path / "a.weights.h5")
    encoder = TextEncoder(EncoderSpec.model_validate_json(json.dumps(first.spec.model_dump())))
    holder_of(encoder).load_weights(tmp_path / "a.weights.h5")

    root = tf.Module()
    root.tables, root.values = encoder.word_pieces, [w.value for w in encoder.network.weights]
    root.encode = compiled(encoder.__call__, TEXTS)
    tf.saved_model.save(root, str(tmp_path / "served"))
    assert unlinked_ops(tmp_path / "served") <= (SENTENCEPIECE_OPS if first.spec.unigram else set())
    served = tf.saved_model.load(str(tmp_path / "served"))
    assert_matches(served.encode, family)
    assert served.encode(tf.constant([], tf.string)).shape == (0, WIDTH)
    assert np.isfinite(served.encode(tf.constant([b"not \xff UTF-8"]))).all()


def test_the_first_saved_encoders_keep_their_layout(tmp_path):
    sizes = {"vocabulary_size": 40_000, "max_tokens": 8, "width": 4, "depth": 1, "heads": 2}
    sizes |= {"inner_width": 4, "epsilon": 1e-12, "pooling": "mean", "normalize": True}
    stored = {"architecture": sizes, "prefix": "", "lower_case": True, "strip_accents": True}
    encoder = TextEncoder(EncoderSpec(**stored, vocabulary=["[UNK]", "[CLS]", "[SEP]", "a"]))
    assert encoder.word_pieces(tf.constant(["A b"])).to_list() == [[1, 3, 0, 2]]
    holder_of(encoder).save_weights(tmp_path / "a.weights.h5")
    with h5py.File(tmp_path / "a.weights.h5") as file:
        assert set(file["encoder"]) == {"blocks", "norm", "vars"}
        assert [each.shape for each in file["encoder/vars"].values()] == [(40_000, 4), (8, 4)]
        layers = {"query", "key", "value", "mixed", "widened", "narrowed"}
        layers |= {"attention_norm", "output_norm", "vars"}
        assert set(file["encoder/blocks/transformer_block"]) == layers


def test_the_encoder_answers_and_travels_with_the_model(tiny_bert, cache, tmp_path):
    known, unseen = zip(*SYNONYMS.values(), strict=True)
    texts = [f"{word} " * count for count in range(1, 11) for word in known]
    fitted = with_tiny_bert(tiny_bert)
    fitted.fit(texts, list(SYNONYMS) * 10, unlabeled=[f"{word} ." for word in known])
    fitted.save(tmp_path / "model")
    shutil.rmtree(tiny_bert)
    shutil.rmtree(cache)

    loaded = TextClassifier.load(tmp_path / "model")
    asked = [*(f"{word} {word} {word}" for word in unseen), "", "x " * 500]
    assert loaded.predict(asked)[:3].tolist() == list(SYNONYMS)
    np.testing.assert_allclose(loaded.predict_proba(asked), fitted.predict_proba(asked), atol=1e-5)
    assert not cache.exists()


def with_tiny_bert(tiny_bert, **arguments):
    return TextClassifier(encoder=tiny_bert, settings=QUICK, verbose=False, **arguments)


@pytest.mark.parametrize("labeled", [0, 2])
def test_names_stand_for_classes_with_no_label_even_with_no_time_and_no_cache(
    labeled, tiny_bert, cache
):
    cache.write_text("a file, where the folder should be")
    known, unseen = zip(*SYNONYMS.values(), strict=True)
    pool = [f"{word} " * count for count in range(1, 11) for word in known]
    classes = dict(zip(SYNONYMS, unseen, strict=True))
    classifier = with_tiny_bert(tiny_bert, classes=classes, minutes=1e-6)
    classifier.fit(["butter", "butter ."][:labeled], ["cooking"] * labeled, unlabeled=pool)
    assert classifier.predict(known).tolist() == list(SYNONYMS)


def test_an_earlier_head_or_student_is_continued_from(tiny_bert, tmp_path):
    known, unseen = zip(*SYNONYMS.values(), strict=True)
    texts = [f"{word} " * count for count in range(1, 101) for word in known]
    earlier = with_tiny_bert(tiny_bert).fit(texts, list(SYNONYMS) * 100)
    cached, _ = earlier.trained_model_.through_cache()
    np.testing.assert_allclose(
        cached.predict([*unseen, *texts]).probabilities,
        earlier.predict_proba([*unseen, *texts]),
        atol=1e-5,
    )
    # A few new labels, all wrong, must not outweigh it. Only the head knows the unseen words.
    for model, shift in ((earlier, 1), (earlier.small(), 0)):
        save_model(model.trained_model_, tmp_path / "earlier")  # `save` would make a report.
        later = with_tiny_bert(tiny_bert, start_from=tmp_path / "earlier")
        later.fit([f"{word} ." for word in known], np.roll(list(SYNONYMS), shift))
        assert later.predict([f"{word} " * 5 for word in unseen]).tolist() == list(SYNONYMS)


def test_time_limits_the_unlabelled_texts_that_are_not_cached(tiny_bert, cache):
    encoder = TextEncoder.pretrained(str(tiny_bert))
    labeled, unlabeled = ["butter", "orbit", "butter"], ["guitar", "lute sun"]
    progress = io.StringIO()
    assert len(read_texts(CachedEncoder(encoder), labeled, unlabeled, 0, progress)) == 3
    assert "2 labelled texts and 0 unlabelled" in progress.getvalue()

    read_texts(CachedEncoder(encoder), labeled, unlabeled, float("inf"), None)
    read_texts(CachedEncoder(encoder), labeled, [*unlabeled, "oven"], 0, progress)
    assert "4 are cached" in progress.getvalue()
    vectors = read_texts(CachedEncoder(encoder), labeled, unlabeled, 0, progress)
    np.testing.assert_allclose(vectors, encoder.layers(tf.constant(labeled + unlabeled)), atol=1e-5)
    assert b"butter" not in next(cache.iterdir()).read_bytes()

    encoder.network.words.assign(encoder.network.words[::-1])
    assert CachedEncoder(encoder).missing(labeled) == ["butter", "orbit"]


def test_int8_takes_exact_vectors_from_the_cache_and_leaves_none_of_its_own_there(tiny_bert):
    encoder = TextEncoder.pretrained(str(tiny_bert))
    exact, rounded = CachedEncoder(encoder), CachedEncoder(encoder, int8=True)
    first = exact(["butter"])
    np.testing.assert_array_equal(rounded(["butter", "orbit"])[:1], first)
    assert (rounded.missing(["orbit"]), exact.missing(["orbit"])) == ([], ["orbit"])


def test_the_last_encoder_stays_loaded_until_its_files_change(tiny_bert):
    first = CachedEncoder.pretrained(str(tiny_bert), None)
    assert CachedEncoder.pretrained(str(tiny_bert), None) is first
    os.utime(tiny_bert / download.WEIGHTS, (0, 0))
    assert CachedEncoder.pretrained(str(tiny_bert), None) is not first


def run_sql(path, statement, *values):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(statement, values)


def with_first_row(value):
    return lambda path: run_sql(path, "UPDATE vectors SET vector = ? WHERE rowid = 1", value)


def test_a_damaged_cache_heals(tiny_bert):
    encoder, texts = CachedEncoder(TextEncoder.pretrained(str(tiny_bert))), ["butter", "orbit"]
    expected = encoder(texts)
    rows = [b"cut", bytes(8), bytes(4 * WIDTH), b"\xff" * 4 * WIDTH, b"\x7e" * 4 * WIDTH, None, "a"]
    for damage, lost in [
        *((with_first_row(value), texts[:1]) for value in rows),
        (lambda path: path.write_text("no database" * 50), texts),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), texts),
        (lambda path: path.write_bytes(path.read_bytes()[:4096] + b"\x01" * 8192), texts),
        (lambda path: run_sql(path, "ALTER TABLE vectors RENAME COLUMN vector TO other"), texts),
    ]:
        encoder.path.unlink()
        encoder(texts)
        damage(encoder.path)
        assert encoder.missing(texts) == lost
        np.testing.assert_allclose(encoder(texts), expected, atol=1e-5)
        assert encoder.missing(texts) == []


def test_a_cache_that_another_run_holds_is_left_alone(tiny_bert, monkeypatch):
    monkeypatch.setattr("ssvae.features.encoder.cache._SECONDS_TO_WAIT_FOR_OTHER_RUNS", 0)
    encoder = CachedEncoder(TextEncoder.pretrained(str(tiny_bert)))
    encoder(["butter"])
    with closing(sqlite3.connect(encoder.path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert encoder(["orbit"]).shape == (1, WIDTH)
    assert encoder.missing(["butter", "orbit"]) == ["orbit"]


def test_the_cache_is_private_and_so_is_an_older_one(tiny_bert, cache):
    def modes(*paths):
        return [stat.S_IMODE(path.stat().st_mode) for path in paths]

    encoder = CachedEncoder(TextEncoder.pretrained(str(tiny_bert)))
    encoder(["butter"])
    assert modes(cache, encoder.path) == [0o700, 0o600]

    other, notes = cache / "vectors-0123456789abcdef.sqlite", cache / "notes.txt"
    for path in (other, notes):
        path.touch()
    for path in (cache, other, notes):
        path.chmod(0o755)
    CachedEncoder(encoder.encoder)
    assert modes(cache, other, notes) == [0o755, 0o600, 0o755]  # The folder has other uses.
    notes.unlink()
    CachedEncoder(encoder.encoder)
    assert modes(cache) == [0o700]


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("config.json", '{"model_type": "t5"}', "model_type is 't5'"),
        ("config.json", "{", "cannot use"),
        ("config.json", "[]", "cannot use"),
        ("config.json", "{}", "lack 'max_position_embeddings'"),
        ("1_Pooling/config.json", '{"pooling_mode": "max"}', "pools by max"),
        ("1_Pooling/config.json", '{"pooling_mode": ["cls", "mean"]}', "cls and mean"),
        ("vocab.txt", "[UNK]", r"lacks \[CLS\]"),
        ("modules.json", '[{"type": "sentence_transformers.models.Dense"}]', "Dense"),
        ("model.safetensors", "cut short", "does not hold"),
        ("vocab.txt", None, "no vocab.txt"),
        ("model.safetensors", None, "no model.safetensors"),
        ("modules.json", '[{"type": "Pooling", "path": "1_Pooling"}]', "no 1_Pooling/config"),
        ("1_Pooling/config.json", '{"pooling_mode": "cls"}', "no modules.json"),
        ("tokenizer_config.json", '{"tokenizer_class": "BertJapaneseTokenizer"}', "BertJapanese"),
        ("tokenizer_config.json", '{"tokenizer_class": "TokenizersBackend"}', "no tokenizer.json"),
        ("tokenizer_config.json", '{"tokenize_chinese_chars": false}', "tokenize_chinese_chars"),
    ],
)
def test_an_encoder_that_cannot_be_run_is_refused(tiny_bert, file, content, message):
    (tiny_bert / file).unlink(missing_ok=True)
    if content:
        encoder_reference.write_files(tiny_bert, {file: content})
    with pytest.raises(InputError, match=message):
        TextEncoder.pretrained(str(tiny_bert))


@pytest.mark.parametrize(
    ("path", "prefix"),
    [
        ("e5-small", "query: "),
        ("multilingual-E5-base", "query: "),
        ("e5-trials/minilm", ""),
        ("run-4e5-b", ""),
        ("models--intfloat--e5-small-v2/snapshots/ffb9", "query: "),
        ("e5-trials/models--e5-lab--minilm/snapshots/ffb9", ""),
    ],
)
def test_the_prefix_depends_on_the_models_own_name(tiny_bert, monkeypatch, path, prefix):
    folder = shutil.copytree(tiny_bert, tiny_bert.parent / path)
    assert read_spec(str(folder), None).prefix == prefix
    assert read_spec(str(folder), "other: ").prefix == "other: "
    monkeypatch.chdir(folder)
    assert read_spec(".", None).prefix == prefix


def test_a_default_prompt_is_the_prefix(tiny_bert):
    options = {"prompts": {"topic": "Topic: "}, "default_prompt_name": "topic"}
    encoder_reference.write_files(tiny_bert, {"config_sentence_transformers.json": options})
    assert read_spec(str(tiny_bert), None).prefix == "Topic: "
    assert read_spec(str(tiny_bert), "").prefix == ""


INTENTS = ["wake me up at seven", "play some jazz", "what is the weather like", "lights off"]
TITLES = ["How to parse JSON in Scala", "Magento checkout redirect loop", "Excel VBA: copy a row"]
TWEETS = ["@maria_de_la_o omg this café is unreal 😍 #love", "so tired of it lol http://t.co/de"]
REVIEW = "I expected little from this film, and it gave me a good deal more than that. " * 15
FOREIGN = {
    "Spanish": ["no me llega el pedido", "quiero cancelar mi cuenta", "pon una alarma"],
    "German": ["Mein Passwort geht nicht", "was ist in der Box", "Licht an", "also bitte"],
    "Dutch": ["wat is het weer", "ik was mijn pas kwijt", "zet de wekker of de timer"],
    "Indonesian": ["saya tidak bisa login", "tolong putar lagu", "cara reset password"],
    "Chinese": ["我的卡被扣了两次", "怎么重置 password", "播放音乐"],
    "Russian": ["не могу войти", "включи свет"],
    "Swahili": [
        "nataka kubadilisha nenosiri langu leo asubuhi",
        "tafadhali cheza muziki mzuri sasa hivi",
    ],
}


@pytest.mark.parametrize("texts", [INTENTS, TITLES, TWEETS, [REVIEW], [*INTENTS, "", "42"]])
def test_english_is_recognised(texts):
    assert is_english(texts)


@pytest.mark.parametrize("language", FOREIGN)
def test_other_languages_are_noticed_even_among_english(language):
    texts = FOREIGN[language]
    assert not is_english(texts)
    assert not is_english(texts + INTENTS * 5)


@pytest.mark.parametrize(
    ("texts", "labeled", "unlabeled", "minutes", "name"),
    [
        (INTENTS, 640, 8000, 5, pins.MPNET),
        (INTENTS, 640, 10**6, 5, pins.MPNET),
        (INTENTS, 640, 8000, 0.5, pins.MINILM),
        ([REVIEW], 200, 70_000, 15, pins.E5),
        ([REVIEW], 25_000, 0, 15, pins.MINILM),
        (FOREIGN["Spanish"], 300, 1500, 5, pins.MULTILINGUAL_MPNET),
        (FOREIGN["Chinese"], 300, 50_000, 0.5, pins.MULTILINGUAL_MINILM),
        (FOREIGN["Spanish"], 10**6, 0, float("inf"), pins.MULTILINGUAL_MINILM),
        ([], 0, 0, 5, pins.MULTILINGUAL_MPNET),
    ],
)
def test_the_choice_follows_language_length_and_minutes(texts, labeled, unlabeled, minutes, name):
    assert choose_encoder(texts, labeled, unlabeled, minutes).name == name


def test_a_gpu_has_time_for_the_larger_encoder():
    assert choose_encoder(INTENTS, 640, 8000, 0.5, has_gpu=True).name == pins.MPNET


@pytest.mark.parametrize("family", ["mpnet", "modernbert"])
def test_a_gpus_engine_gives_the_references_vectors_and_nearly_so_in_float16(family, tmp_path):
    folder = encoder_reference.write_tiny(tmp_path, family, REFERENCE, "current")
    encoder, texts = TextEncoder.pretrained(str(folder), prefix=""), encoder_reference.TEXTS
    exact, rounded = (keras_engine(encoder, half)(texts)[:, -1] for half in (False, True))
    np.testing.assert_allclose(exact, REFERENCE[family], atol=1e-4)
    assert 1e-5 < np.linalg.norm(rounded - exact) / np.linalg.norm(exact) < 0.02


def test_every_candidate_is_pinned_and_costed():
    names = {each.name for row in choice.CANDIDATES.values() for each in row}
    assert names <= pins.PINS.keys() & choice.COSTS.keys()


def test_choosing_and_reading_a_spec_need_no_tensorflow():
    modules = "ssvae.features.encoder.choice, ssvae.features.encoder.spec"
    code = f"import sys, {modules}; assert 'tensorflow' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
