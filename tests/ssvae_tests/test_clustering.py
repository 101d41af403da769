"""Groups of texts, found with no label."""

import numpy as np
import pytest
from conftest import TOPICS
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.preprocessing import normalize

from ssvae.clustering import partition
from ssvae.clustering.text_map import TextMap


def blobs(sizes, width=40, seed=0):
    chance, labels = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    points = chance.normal(size=(len(sizes), width))[labels]
    return normalize(points + 0.7 * chance.normal(size=points.shape)), labels


@pytest.mark.parametrize("sizes", [[40] * 5, [15] * 30, [80, 60, 40, 40, 20, 20, 12]])
def test_the_number_of_clusters_is_found(sizes):
    points, labels = blobs(sizes)
    assert adjusted_rand_score(labels, partition.partition(points)) == 1


def test_points_beyond_the_sample_and_copies_join_their_cluster(monkeypatch):
    monkeypatch.setattr(partition, "MAX_POINTS", 120)
    points, labels = blobs([60] * 6)
    rows = np.r_[np.arange(360), np.zeros(500, int)]
    assert adjusted_rand_score(labels[rows], partition.partition(points[rows])) == 1


def test_the_silhouette_is_scikit_learns():
    points, labels = blobs([9, 5, 1, 7], width=3)
    expected = silhouette_score(points, labels, metric="cosine")
    assert partition._silhouette(points, labels) == pytest.approx(expected)


def test_clusters_are_named_by_their_own_words(make_corpus):
    rows = make_corpus(90, 0)
    clusters = TextMap([row.text for row in rows]).clusters()
    assert len({each.name for each in clusters}) == len(clusters) < 10
    for each in clusters:
        (topic,) = {rows[row].label for row in each.rows}
        assert set(each.name.split()) <= set(TOPICS[topic])


@pytest.mark.parametrize(
    "texts", [["one"], [""] * 30, ["same"] * 30, [f"w{n}" for n in range(30)], list("abcdefghijk")]
)
def test_every_text_has_a_named_cluster_however_little_there_is_to_go_on(texts):
    clusters = TextMap(texts).clusters()
    assert sorted(np.concatenate([each.rows for each in clusters])) == list(range(len(texts)))
    assert all(each.name for each in clusters)
