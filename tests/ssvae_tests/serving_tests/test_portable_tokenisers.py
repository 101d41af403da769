"""The export's tokenisers give what the graph's do, over Unicode."""

import random
import unicodedata

import numpy as np
import pytest
import tensorflow as tf
import tensorflow_text as tf_text

from ssvae.features.characters import piece_rules, word_rules
from ssvae.features.encoder.byte_pairs import BytePairs, merge_tables
from ssvae.features.encoder.sentence_pieces import SentencePieces, model_file
from ssvae.features.encoder.spec import read_spec
from ssvae.features.encoder.word_pieces import WordPieces
from ssvae.features.tokenizer import TOKENIZER_VERSION, split_documents
from ssvae.runtime import pieces
from ssvae.runtime.fingerprint import fingerprint
from ssvae.runtime.words import WordSplitter

from .. import encoder_reference

AWKWARD = [
    *"aAeEiIıİΣσςßẞǅﬁ½ＡｶﾞﾟーⅣ™'.$_<>#▁ \t\n\r\v\f\0\x01\x1c\x85\xa0\xad",
    *"\u0301\u0302\u0307\u0323\u0345\u05b4\u0640\u064e\u0e31\u1112\u1161\u11ab\u3099",
    *"\u200b\u200d\u2028\u3000\ufe0f\ufeff\ufffd\uffff\U000e0041\U0010fffdאبก東か한🙂",
    *("card", "goes", "ing", "ja", "!!!", "[UNK]", "<s>"),
]


@pytest.fixture(scope="module")
def texts():
    """Random strings, in which each category of character is as likely as any other."""
    chance, by_category = random.Random(0), {}
    for code in [*range(0xD800), *range(0xE000, 0x20100), *range(0x2F800, 0x30100)]:
        by_category.setdefault(unicodedata.category(chr(code)), []).append(chr(code))
    kinds = [*by_category.values(), *[AWKWARD] * len(by_category)]
    drawn = (chance.choices(kinds, k=chance.randint(1, 12)) for _ in range(3000))
    texts = ["".join(map(chance.choice, each)) for each in drawn] + encoder_reference.TEXTS
    texts += ["a" + marks * 40 + "b c" for marks in ("\u0301\u0323", "\u0903", "\xad\uff9e")]
    # The runtime leaves normal forms to Python, whose Unicode may be newer than the graph's.
    forms = zip(texts, tf_text.normalize_utf8(texts, "NFD").numpy(), strict=True)
    agreed = [text for text, form in forms if unicodedata.normalize("NFD", text) == form.decode()]
    assert len(agreed) > 0.995 * len(texts)
    return agreed


def assert_splits(split, texts, expected):
    rows = zip(texts, map(split, texts), expected, strict=True)
    wrong = [ascii(row) for row in rows if row[1] != row[2]]
    assert not wrong, "\n".join([f"{len(wrong)} texts differ:", *wrong[:5]])


@pytest.mark.parametrize("version", range(1, TOKENIZER_VERSION + 1))
def test_words_are_the_graphs(texts, version):
    split = WordSplitter(word_rules(version))
    assert_splits(split, texts, split_documents(texts, version))


def test_masks_are_the_graphs():
    chance = random.Random(0)
    parts = [*"@@..  -–_+'/()[,aé東٣1", "12", "345", "6789", "org", "a@b.c", "gb82 west ", "x "]
    texts = ["".join(chance.choices(parts, k=chance.randint(1, 16))) for _ in range(3000)]
    expected = list(split_documents(texts))
    assert sum("#" in words for words in expected) > 100
    assert_splits(WordSplitter(word_rules(TOKENIZER_VERSION)), texts, expected)


@pytest.mark.parametrize(
    ("family", "lower_case"),
    [("bert", True), ("bert", False), ("xlm-roberta", True), ("xlm-roberta", False)],
)
def test_pieces_are_the_graphs(tmp_path, texts, family, lower_case):
    encoder_reference.write_tiny(tmp_path, family, np.load(encoder_reference.PATH), "current")
    changes = {"lower_case": lower_case, "strip_accents": lower_case}
    spec = read_spec(str(tmp_path), None).model_copy(update=changes)
    if spec.unigram:
        graph = SentencePieces(spec, spec.unigram)
        split = pieces.SentencePieces(piece_rules(spec), model_file(spec, spec.unigram))
    else:
        # With a piece for every character, no difference can hide in an unknown word.
        letters = {each for text in texts for each in text + unicodedata.normalize("NFD", text)}
        letters = sorted(letters | {each.lower() for each in letters})
        known = [*spec.vocabulary, *letters[1:], *(f"##{each}" for each in letters[1:])]
        spec = spec.model_copy(update={"vocabulary": [each for each in known if "ß" not in each]})
        graph, split = WordPieces(spec), pieces.WordPieces(piece_rules(spec))
    expected = [row[1:-1] for row in graph(tf.constant(texts)).to_list()]
    assert_splits(split, texts, expected)


def test_byte_pairs_are_the_graphs(tmp_path, texts):
    encoder_reference.write_tiny(tmp_path, "modernbert", np.load(encoder_reference.PATH), "old")
    spec = read_spec(str(tmp_path), None)
    split = pieces.BytePairs(piece_rules(spec), *merge_tables(spec, spec.byte_pairs))
    texts = [*texts, "a" * 601, "it's  a\n\n b     'll \ufdd1 \n", "a" * 255 + "é" * 9]
    rows = BytePairs(spec, spec.byte_pairs)(tf.constant(texts)).to_list()
    assert_splits(split, texts, [row[1:-1] for row in rows])


def test_the_fingerprint_is_tensorflows():
    chance, buckets = random.Random(0), 2**63 - 25
    strings = [chance.randbytes(size) for size in range(1, 33) for _ in range(20)]
    expected = tf.strings.to_hash_bucket_fast(strings, buckets).numpy().tolist()
    assert [fingerprint(each) % buckets for each in strings] == expected
