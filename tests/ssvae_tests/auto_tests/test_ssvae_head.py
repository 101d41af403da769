"""SSVAE's objective on made-up vectors and words."""

from types import SimpleNamespace

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestCentroid

from ssvae.evaluation.folds import Folds
from ssvae.settings.presets import make_settings
from ssvae.training.auto import ssvae_head
from ssvae.training.auto import word_evidence as words_module
from ssvae.training.auto.cross_fit import CrossFit
from ssvae.training.auto.ssvae_head import fit_ssvae_head
from ssvae.training.auto.word_evidence import shared_words, word_evidence

CENTRES = np.random.default_rng(0).normal(size=(8, 64))


def vectors_of(classes, noise, seed):
    scatter = np.random.default_rng(seed).normal(0, noise, (len(classes), 64))
    return (CENTRES[classes] + scatter).astype(np.float32)


def test_the_unlabelled_term_lifts_the_accuracy_where_two_labels_a_class_are_too_few():
    labels, pool = np.repeat(range(4), 2), np.repeat(range(4), 250)
    classes, random = np.concatenate([labels, pool]), np.random.default_rng(1)
    # Each text has six of 400 words, of which a third are from its class's own 100.
    own = classes[:, None] * 100 + random.integers(100, size=(len(classes), 6))
    ids = np.where(random.random(own.shape) < 1 / 3, own, random.integers(400, size=own.shape))
    words = shared_words(sparse.csr_matrix(np.eye(400)[ids].sum(axis=1)))
    none, vectors = labels[:0], vectors_of(classes, 1.7, 2)
    cross_fit = CrossFit(
        np.eye(4, dtype=bool)[labels], np.ones(8), Folds([], none), False, none, none
    )
    fresh = vectors_of(pool, 1.7, 3)

    def accuracy(term):
        stack = SimpleNamespace(
            context=SimpleNamespace(settings=make_settings({"auto": {"unlabeled_term": term}})),
            pool_prior=np.full(4, 0.25),
            inlier_weights=lambda _: np.ones(1000, np.float32),
        )
        kernel, bias, _ = fit_ssvae_head(cross_fit, vectors, words, stack).linear
        return np.mean((fresh @ kernel + bias).argmax(axis=1) == pool)

    before, after = accuracy(False), accuracy(True)
    # The first bound keeps the comparison fair: the labels alone must do as a simple rule does.
    nearest = NearestCentroid().fit(vectors[:8], labels).score(fresh, pool)
    assert nearest - 0.1 < before < after - 0.05 and after > 0.95
    assert accuracy(False) == before  # The traced model is used again, and starts afresh.


def test_folds_on_two_threads_score_as_on_one(monkeypatch):
    labels = np.tile(range(4), 8)
    vectors, none = vectors_of(np.tile(labels, 8), 1.7, 2), labels[:0]
    folds = Folds(np.split(np.arange(32), 4), none)
    cross_fit = CrossFit(np.eye(4, dtype=bool)[labels], np.ones(32), folds, False, none, none)
    stack = SimpleNamespace(
        context=SimpleNamespace(settings=make_settings()),
        pool_prior=np.full(4, 0.25),
        inlier_weights=lambda _: np.ones(224, np.float32),
    )
    words = sparse.csr_matrix((256, 1), dtype=np.float32)
    alone = fit_ssvae_head(cross_fit, vectors, words, stack)
    monkeypatch.setattr(ssvae_head, "_WORTH_TWO_TRACES", 0)
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    np.testing.assert_allclose(
        fit_ssvae_head(cross_fit, vectors, words, stack).pool, alone.pool, atol=1e-3
    )


def test_word_evidence_is_naive_bayes_without_the_text_itself(monkeypatch):
    monkeypatch.setattr(words_module, "_CELLS_AT_ONCE", 50)
    random = np.random.default_rng(0)
    present = (random.random((9, 30)) < np.linspace(0, 0.8, 9)[:, None]).astype(np.float32)
    present = present[:, present.any(axis=0)]
    posterior = random.dirichlet(np.ones(3), 9).astype(np.float32)
    found = word_evidence(sparse.csr_matrix(present), posterior)
    for row, text in enumerate(present):
        counts = np.delete(present, row, 0).T @ np.delete(posterior, row, 0)
        counts += 0.1 / 3 * present.sum(axis=0)[:, None]
        weight = min(1, np.sqrt(10 / max(text.sum(), 1)))
        expected = weight * text @ np.log(counts / counts.sum(axis=0))
        np.testing.assert_allclose(found[row], expected, atol=1e-4)
