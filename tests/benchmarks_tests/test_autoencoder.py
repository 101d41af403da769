import numpy as np
import pytest

from benchmarks.autoencoder import DRAWS, autoencoder_measures


def test_the_judge_counts_texts_that_have_the_asked_label(ssvae_model, make_corpus, monkeypatch):
    # Under cooking, music and space: the last is wrong, and every draw is the same.
    written = [["butter flour", "guitar chord", "violin tempo"]] * DRAWS
    monkeypatch.setattr(type(ssvae_model), "generate", lambda *_, **__: written)
    scores = autoencoder_measures(ssvae_model, make_corpus(30, 0, seed=1))
    assert scores["on_label"] == pytest.approx(2 / 3)
    assert scores["distinct"] == pytest.approx(1 / DRAWS)


def test_a_unit_is_active_if_its_mean_varies_between_texts(ssvae_model, make_corpus, monkeypatch):
    posterior = {
        "mean": np.array([[5.0, 1.0, 0.01], [5.0, -1.0, -0.01]]),
        "kl": np.array([[12.0, 1.0, 0.0], [12.0, 2.0, 0.0]]),
    }
    monkeypatch.setattr(type(ssvae_model), "infer_posterior", lambda *_: posterior)
    scores = autoencoder_measures(ssvae_model, make_corpus(30, 0, seed=1))
    assert (scores["active_units"], scores["kl"]) == (1, 13.5)
