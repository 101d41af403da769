from functools import partial

import numpy as np
import pytest
import tensorflow as tf
from scipy import sparse
from scipy.optimize import minimize
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import RidgeClassifier
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from keras_models.ngram_classifier import NgramClassifier
from keras_models.tokens import RESERVED_TOKENS
from ssvae.features.tokenizer import Tokenizer, split_words
from ssvae.training.auto import ridge, tfidf

TEXTS = [
    "paying my card",
    "my card my card failed",
    "",
    "payment failed",
    "my card paying",
    "refund",
]
WORDS = sorted(set(" ".join(TEXTS).split()))
MEMBERS = np.eye(2, dtype=bool)[[0, 1, 0, 1, 0, 1]]


def adapted(words=WORDS):
    token_ids = Tokenizer(words)(tf.constant(TEXTS))
    pairs = tfidf.common_pairs(token_ids, len(words), 2)
    ngrams = NgramClassifier(len(words) + RESERVED_TOKENS, len(pairs), 2)
    ngrams.pairs.assign(pairs)
    return ngrams, tfidf.adapt_terms(ngrams, token_ids), tfidf.adapt_pieces(ngrams, words)


def scores(ngrams, texts, words=WORDS):
    split = split_words(tf.constant(texts))
    return ngrams.scores(split, Tokenizer(words).look_up(split)).numpy()


def test_training_and_serving_both_give_scikit_learns_tfidf():
    ngrams, features, _ = adapted()
    # "my card" is the only pair that three texts have; "failed" + "payment" spans two texts.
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


def test_copies_of_a_text_do_not_make_its_pairs_common():
    token_ids = Tokenizer(WORDS)(tf.constant(["payment failed"] * 5 + ["my payment failed"]))
    assert not len(tfidf.common_pairs(token_ids, len(WORDS), 2))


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


def test_without_its_own_influence_a_text_scores_as_in_a_fit_that_lacks_it():
    random = np.random.default_rng(0)
    y = np.eye(2)[random.integers(2, size=200)]  # which only learning by heart can give
    x = sparse.csr_matrix(normalize(random.random((200, 3000)) < 0.004), dtype="float32")
    solver = ridge.NgramRidge(x, sparse.csr_matrix((1, 1), dtype="float32"), 0.3)
    fit, influence = solver.fit_with_influence(np.arange(200), y, np.ones(200), 20)
    scores = x @ fit.kernel + fit.bias
    assert np.mean(scores.argmax(axis=1) == y.argmax(axis=1)) > 0.95
    expected = []
    for row in range(10):
        others = np.delete(np.arange(200), row)
        without = solver.fit(others, y[others], np.ones(199))
        expected.append((x[row] @ without.kernel + without.bias)[0])
    errors = (np.abs(each[:10] - expected).mean() for each in (scores - influence, scores))
    assert next(errors) < next(errors) / 4


def test_the_config_rebuilds_the_layer_and_released_shapes_are_the_default():
    assert NgramClassifier(10, 3, 2).piece_kernel.shape == (160, 2)
    rebuilt = NgramClassifier.from_config(NgramClassifier(10, 3, 2, piece_count=7).get_config())
    assert (rebuilt.kernel.shape, rebuilt.piece_kernel.shape) == ((13, 2), (7, 2))


@pytest.mark.parametrize(("classes_at_once", "soft"), [(1, False), (20, False), (20, True)])
def test_the_fit_reaches_the_minimum_that_scipy_finds(classes_at_once, soft, monkeypatch):
    monkeypatch.setattr(ridge, "CLASSES_AT_ONCE", classes_at_once)
    random = np.random.default_rng(0)
    x = (random.random((40, 12)) * (random.random((40, 12)) < 0.4)).astype("float32")
    x[:30, 3] = 0  # a word that only the other rows hold
    pieces = (random.random((8, 5)) < 0.4).astype("float32")
    members, weights = np.eye(4)[x[:30, 4:8].argmax(axis=1)], random.choice([0.3, 1], 30)
    members = 0.9 * members + 0.025 if soft else members
    solver = ridge.NgramRidge(sparse.csr_matrix(x), sparse.csr_matrix(pieces), 0.5)
    found = solver.fit_with_influence(np.arange(30), members, weights, 60)[0]

    squares, x = np.mean(x**2, axis=0), x[:30]
    mass, mean_text = weights * (x > 0).sum(axis=1), np.average(x, 0, weights)
    basis = np.hstack([np.eye(12), np.pad(pieces, [(0, 4), (0, 0)])])

    def minimum(member):
        share = (mass @ member + 1) / (mass.sum() + 2)
        yes, no = weights * member, weights * (1 - member)
        extra = np.sqrt(2 / min(share, 1 - share))
        odds = (yes @ (x > 0) / share + extra) / (no @ (x > 0) / (1 - share) + extra)
        variance = abs(np.log(odds)) + 0.3
        scaled = np.sqrt(variance / (squares @ variance))[:, None] * basis
        rarer = min(yes.sum(), no.sum()) + 1

        def linear(values):
            kernel, start = scaled @ values[1:], np.average(2 * member - 1, 0, weights)
            return kernel, start + np.sqrt(5 / rarer) * values[0] - mean_text @ kernel

        def loss(values):
            kernel, bias = linear(values)
            total = 0.5 * values @ values
            for side, gap in ((yes, 1 - x @ kernel - bias), (no, 1 + x @ kernel + bias)):
                total += side @ (gap**2 * np.where(gap > 0, 1, (rarer / (side.sum() + 1)) ** 2))
            return total

        return linear(minimize(loss, np.zeros(18)).x)

    for label, (kernel, bias) in enumerate(map(minimum, members.T)):
        np.testing.assert_allclose(found.kernel[:, label], kernel, atol=2e-3)
        assert found.bias[label] == pytest.approx(bias, abs=2e-3)


def test_crossed_classes_are_learnt_as_well_as_by_an_svm():
    random = np.random.default_rng(0)
    things, events = random.integers(6, size=(2, 650))
    x = np.hstack([np.eye(6)[things], np.eye(6)[events], random.random((650, 10)) < 0.35])
    x, labels = sparse.csr_matrix(normalize(x), dtype="float32"), 6 * things + events
    solver = ridge.NgramRidge(x, sparse.csr_matrix((22, 1), dtype="float32"), 0.3)
    linear = solver.fit(np.arange(250), np.eye(36)[labels[:250]], np.ones(250))
    accuracy = np.mean((x[250:] @ linear.kernel + linear.bias).argmax(axis=1) == labels[250:])
    svm, squares = (
        model.fit(x[:250], labels[:250]).score(x[250:], labels[250:])
        for model in (LinearSVC(), RidgeClassifier(0.3))
    )
    assert accuracy > max(svm - 0.02, squares + 0.1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("texts", [np.eye(4), np.zeros((4, 4))])
def test_empty_texts_and_classes_with_all_rows_or_none_give_finite_weights(texts):
    x = sparse.csr_matrix(texts, dtype="float32")
    linear = ridge.NgramRidge(x, x, 0.3).fit(np.arange(4), np.eye(2)[[0] * 4], np.ones(4))
    np.testing.assert_allclose(x @ linear.kernel + linear.bias, [[1, -1]] * 4, atol=1e-5)


def test_some_rows_choose_the_dense_penalty_and_all_are_learnt(monkeypatch):
    random = np.random.default_rng(0)
    features = random.normal(size=(600, 40)).astype(np.float32)
    y = np.eye(2)[(features[:, 0] > random.normal(size=600)).astype(int)]
    fit = partial(ridge.DenseRidge(features).fit, np.arange(600), y, np.ones(600))
    exact = fit().kernel
    monkeypatch.setattr(ridge, "MAX_ROWS_TO_CHOOSE_BY", 200)
    assert np.linalg.norm(fit().kernel - exact) < 0.15 * np.linalg.norm(exact)
