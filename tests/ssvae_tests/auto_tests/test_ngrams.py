import numpy as np
import pytest
import tensorflow as tf
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from keras_models.ngram_classifier import NgramClassifier
from keras_models.tokens import RESERVED_TOKENS
from ssvae.features.tokenizer import Tokenizer, split_words
from ssvae.training.auto import ridge, tfidf

TEXTS = ["paying my card", "my card my card failed", "", "payment failed", "card paying", "refund"]
WORDS = sorted(set(" ".join(TEXTS).split()))
MEMBERS = np.eye(2, dtype=bool)[[0, 1, 0, 1, 0, 1]]


def adapted(words=WORDS):
    token_ids = Tokenizer(words)(tf.constant(TEXTS))
    pairs = tfidf.frequent_pairs(token_ids, len(words), 2)
    ngrams = NgramClassifier(len(words) + RESERVED_TOKENS, len(pairs), 2)
    ngrams.pairs.assign(pairs)
    return ngrams, tfidf.adapt_terms(ngrams, token_ids), tfidf.adapt_pieces(ngrams, words)


def scores(ngrams, texts, words=WORDS):
    split = split_words(tf.constant(texts))
    return ngrams.scores(split, Tokenizer(words).look_up(split)).numpy()


def test_training_and_serving_both_give_scikit_learns_tfidf():
    ngrams, features, _ = adapted()
    # "my card" is the only pair that occurs twice; "failed" + "payment" spans two texts.
    reference = TfidfVectorizer(
        vocabulary=[*WORDS, "my card"], ngram_range=(1, 2), sublinear_tf=True
    ).fit(TEXTS)
    expected = reference.transform(TEXTS).toarray()
    np.testing.assert_allclose(features.toarray()[:, RESERVED_TOKENS:], expected, atol=1e-6)

    kernel = np.random.default_rng(0).normal(size=ngrams.kernel.shape)
    ngrams.kernel.assign(kernel)
    ngrams.bias.assign([1.0, 2.0])
    texts = [*TEXTS, "refund my", "card my card"]
    expected = reference.transform(texts) @ kernel[RESERVED_TOKENS:] + [1, 2]
    np.testing.assert_allclose(scores(ngrams, texts), expected, atol=1e-5)


def test_an_unknown_word_scores_as_a_known_word_that_no_text_held():
    words = [*WORDS, "repayment"]
    ngrams, features, pieces = adapted(words)
    linear = ridge.NgramRidge(features, pieces, 0.3).fit(np.arange(6), MEMBERS, np.ones(6))
    for weight, value in zip(
        (ngrams.kernel, ngrams.bias, ngrams.piece_kernel), linear, strict=True
    ):
        weight.assign(value)
    texts = ["repayment", "repayment repayment card"]
    np.testing.assert_allclose(scores(ngrams, texts), scores(ngrams, texts, words), atol=1e-6)
    assert np.diff(scores(ngrams, ["repayment"]) - linear.bias) > 0.01  # like "payment"


@pytest.mark.parametrize("classes_at_once", [1, 20])
def test_ridge_reaches_the_solution_of_its_normal_equations(classes_at_once, monkeypatch):
    monkeypatch.setattr(ridge, "ITERATIONS_WITH_PSEUDO_LABELS", 60)
    monkeypatch.setattr(ridge, "CLASSES_AT_ONCE", classes_at_once)
    random = np.random.default_rng(0)
    x = (random.random((30, 12)) * (random.random((30, 12)) < 0.4)).astype("float32")
    pieces = (random.random((8, 5)) < 0.4).astype("float32")
    members, weights = np.eye(3)[random.integers(3, size=30)], random.choice([0.3, 1], 30)
    solver = ridge.NgramRidge(sparse.csr_matrix(x), sparse.csr_matrix(pieces), 0.5)
    found = solver.fit(np.arange(30), members, weights)

    mass = weights * (x > 0).sum(axis=1)
    basis = np.hstack([np.eye(12), np.pad(pieces, [(0, 4), (0, 0)])])
    for label, member in enumerate(members.T):
        share = (mass @ member + 1) / (mass.sum() + 2)
        inside, outside = (weights * member) @ (x > 0), (weights * (1 - member)) @ (x > 0)
        variance = abs(np.log((inside / share + 2) / (outside / (1 - share) + 2))) + 0.1
        scaled = np.sqrt(variance / (np.mean(x**2, axis=0) @ variance))[:, None] * basis
        design = np.hstack([x @ scaled, np.ones((30, 1))])
        normal = design.T * weights @ design + np.diag([0.5] * 17 + [0])
        *solution, bias = np.linalg.solve(normal, design.T * weights @ (2 * member - 1))
        np.testing.assert_allclose(found.kernel[:, label], scaled @ solution, atol=1e-3)
        assert found.bias[label] == pytest.approx(bias, abs=1e-3)
