"""What people pass on keeps no rare word, no address and no long number of their texts."""

import copy
import io
import pickle
import zipfile

import numpy as np
import pytest
import tensorflow as tf

from keras_models.tokens import RESERVED_TOKENS, UNKNOWN_ID
from ssvae import TextClassifier
from ssvae.data.examples import Example
from ssvae.evaluation.explanations import telling_words
from ssvae.features.rare_words import is_hashed
from ssvae.features.tokenizer import Tokenizer, hashed
from ssvae.runtime import Classifier
from ssvae.serving.portable.made_up import made_up_texts
from ssvae.storage.folder import save_model
from ssvae.training.continuing import continue_from
from ssvae.training.corpus import build_corpus

from .serving_tests.linked_ops import unlinked_ops

RARE = ["xk9foobar77", "zorblatt", "quuxington", "vrbatova", "пароль" * 4]
MASKED = "ottoline.wumpus@grelkin.org card 4929-8817-3356-2201 iban GB82 WXYZ 7351 9046 5812 37"
# Any weights may hold four digits by chance, so `test_tokenizer.py` looks for the groups.
SECRETS = [*RARE, "ottoline", "wumpus", "grelkin", "4929881733562201", "customer-"]


def contents(name, data):
    yield name, data
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for inner in archive.namelist():
                yield from contents(f"{name}/{inner}", archive.read(inner))


def found_in(folder, words):
    """As JSON, protocol buffers, pickles or NumPy would spell them."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {
        (name, word)
        for path in files
        for name, data in contents(str(path.relative_to(folder)), path.read_bytes())
        for word in words
        if any(word.encode(code) in data for code in ("utf-8", "unicode_escape", "utf-32-le"))
    }


@pytest.fixture(scope="module")
def planted(make_corpus):
    """The first 60 are labelled."""
    rows = make_corpus()
    texts, labels = [row.text for row in rows], [row.label for row in rows]
    texts[0] += " Xk9fooBar77," * 5
    texts[70] += " zorblatt " + "пароль" * 4
    for row in (1, 71):
        texts[row] += " quuxington"
    texts[2] += " vrbatova"
    for row in range(3, 120, 4):
        texts[row] += f" {MASKED}" + " or 4929881733562201" * (row % 3)
    copies = [texts[2], texts[2].upper(), f" {texts[2]}\n", texts[3], texts[3]]
    return texts + copies, labels + [None] * len(copies)


@pytest.fixture
def fit(tiny_settings):
    def fit(texts, labels, groups=None, **choices):
        tiny_settings["training"] |= choices.pop("training", {})
        tiny_settings.update(text=choices.pop("text", {}))
        choices |= {"encoder": "none", "epochs": 1, "verbose": False}
        return TextClassifier(settings=tiny_settings, **choices).fit(texts, labels, groups=groups)

    return fit


@pytest.mark.parametrize("kind", ["auto", "ssvae"])
def test_nothing_that_is_passed_on_holds_a_secret(kind, fit, planted, tmp_path):
    texts, labels = planted
    groups = [f"customer-{row}" for row in range(len(texts))]
    logs = {"log_dir": str(tmp_path / "logs")} if kind == "ssvae" else {}
    classifier = fit(texts, labels, groups, model=kind, training=logs)
    classifier.save(tmp_path / "model")
    classifier.export(tmp_path / "served")
    weights = "int8" if kind == "auto" else "float32"
    classifier.export(tmp_path / "portable", format="portable", weights=weights, check=texts)
    (tmp_path / "pickle").write_bytes(pickle.dumps(classifier))

    assert found_in(tmp_path, SECRETS + texts) == set()
    common = {name.split("/")[0] for name, _ in found_in(tmp_path, ["музыка"])}
    assert common == {"model", "served", "portable", "pickle"}

    # Rare words keep weights of their own, in the exports too.
    model = classifier.trained_model_
    assert len({*model.tokenizer(RARE).flat_values.numpy()} - {UNKNOWN_ID}) == len(RARE)
    asked = [*RARE, MASKED, "unheard"]
    exported = Classifier.load(tmp_path / "portable/weights").scores(asked)["probabilities"]
    tolerance = 0.02 if weights == "int8" else 1e-5
    np.testing.assert_allclose(exported, classifier.predict_proba(asked), atol=tolerance)
    if kind == "auto":
        served = tf.saved_model.load(str(tmp_path / "served/1")).signatures["serving_default"]
        answers = served(text=tf.constant(asked))["probabilities"]
        np.testing.assert_allclose(answers, classifier.predict_proba(asked), atol=1e-5)
        assert unlinked_ops(tmp_path / "served/1") == set()


def test_a_hash_is_never_shown(fit, planted, ssvae_model, nvdm_model):
    def hiding(model):
        hidden = copy.copy(model)
        hidden.words = [word if word == "oven" else hashed([word])[0] for word in model.words]
        return hidden

    (written,) = zip(*hiding(ssvae_model).generate(["space"], 20, 5.0, 10, seed=0), strict=True)
    assert {word for text in written for word in text.split()} == {"oven"}
    assert set(map(tuple, hiding(nvdm_model).topic_words(5))) == {("oven",)}

    model = fit(*planted).trained_model_
    shown = [word for words in telling_words(model, 100).values() for word in words]
    shown += " ".join(made_up_texts(model.base_models["ngrams"], [], 100)).split()
    assert "oven" in shown
    assert set(shown) <= {word for word in model.words if not is_hashed(word)}


def test_a_rare_word_has_a_pretrained_vector_only_as_a_word_of_the_file(fit, planted, tmp_path):
    keys = ["unseen", "xk9foobar77", "another", "oven", *(f"w{n}" for n in range(50)), "quuxington"]
    path = tmp_path / "vectors.txt"
    path.write_text("".join(f"{key}{f' {10 + row}' * 12}\n" for row, key in enumerate(keys)))
    options = {"model": "ssvae", "vectors": path, "training": {"learning_rate": 1e-9}}
    model = fit(*planted, supervised=True, text={"vocabulary_size": 50}, **options).trained_model_
    table = model.network.embedding.embeddings.numpy()[RESERVED_TOKENS:]
    has_vector = [word for word, row in zip(model.words, table, strict=True) if row.min() > 9]
    assert has_vector[:5] == ["oven", "unseen", "xk9foobar77", "another", "w0"]
    assert not any(map(is_hashed, has_vector))
    assert hashed(["quuxington"])[0] in model.words
    assert hashed(["xk9foobar77"])[0] not in model.words


def test_continuing_from_an_old_model_hides_its_words_and_drops_its_pairs(
    fit, ngram_model, tmp_path
):
    swaps = {"flour": "zorblatt", "chord": "4929881733562201", "tempo": "8817"}
    old = copy.copy(ngram_model)
    old.words = [swaps.get(word, word) for word in ngram_model.words]
    old.tokenizer = Tokenizer(old.words, version=2)
    save_model(old, tmp_path)
    texts, labels = ["butter", "guitar", "orbit", "orbit !", "orbit ?"], [*old.classes, None, None]
    classifier = fit(texts, labels, start_from=tmp_path)

    model = classifier.trained_model_
    assert [word for word in model.words if not is_hashed(word)] == ["orbit"]
    assert not {*hashed(["4929881733562201", "8817"])} & {*model.words}
    assert model.words[5:] == sorted(model.words[5:])
    assert model.base_models["ngrams"].layer.pair_count == 0
    assert classifier.predict(["zorblatt", "violin", "comet"]).tolist() == old.classes


def test_a_word_keeps_one_entry_when_it_becomes_common_or_rare(ngram_model, tmp_path):
    earlier = copy.copy(ngram_model)
    oven, orbit = earlier.words.index("oven"), earlier.words.index("orbit")
    earlier.words = [*earlier.words]
    earlier.words[oven], earlier.words[orbit] = hashed(["zorblatt", "quuxington"])
    save_model(earlier, tmp_path / "earlier")
    rows = [Example(f"zorblatt {word}", "x") for word in ("quuxington", "guitar", "new")]
    corpus = build_corpus(rows, earlier.settings, tmp_path)
    corpus, renamed = continue_from(tmp_path / "earlier", corpus, earlier.settings)

    assert renamed.words == [*earlier.words[:oven], "zorblatt", *earlier.words[oven + 1 :]]
    assert sorted(corpus.words) == sorted([*renamed.words, *hashed(["new"])])
    read = [corpus.words[each - RESERVED_TOKENS] for each in corpus.labeled_ids.flat_values]
    assert read[1::2] == [earlier.words[orbit], "guitar", *hashed(["new"])]


def test_an_old_models_pretrained_vectors_do_not_follow_its_hidden_words(ssvae_model, tmp_path):
    old = copy.copy(ssvae_model)
    old.settings = old.settings.model_copy(update={"vectors": "glove.txt"})
    old.tokenizer = Tokenizer(old.words, version=2)
    save_model(old, tmp_path / "old")
    corpus = build_corpus([Example(f"oven {n}", "x") for n in range(3)], old.settings, tmp_path)
    _, renamed = continue_from(tmp_path / "old", corpus, old.settings)
    table = renamed.network.embedding.embeddings.numpy()[RESERVED_TOKENS:]
    assert [word for word, row in zip(old.words, table, strict=True) if row.any()] == ["oven"]
