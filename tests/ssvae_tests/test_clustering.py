"""Groups of texts, found with no label."""

import csv
import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from conftest import TINY_BERT, TOPICS
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.preprocessing import normalize

import ssvae
from ssvae.cli import main
from ssvae.clustering import discovery, partition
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


def test_discover_gives_every_row_its_group(make_corpus, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(discovery, "MAX_TEXTS", 90)
    rows = make_corpus(150, 0)
    rows = [row._replace(text=f"{row.text} <b>&") for row in rows + rows[:30]]
    table = [("cluster", "text"), ("", " "), *((row.label, row.text) for row in rows)]
    with Path("a.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([*table, ("music", "")])
    assert (
        main(["discover", "a.csv", "--encoder=none", "--out=b.csv", "--map=m.html", "--json"]) == 0
    )
    found = json.loads(capsys.readouterr().out)
    assert (found["texts"], found["sampled"]) == (180, 90)
    with Path("b.csv").open(encoding="utf-8-sig", newline="") as file:
        *written, empty = (row for row in csv.DictReader(file) if row["input_cluster"])
    assert empty["cluster"] == ""
    sizes = {each["name"]: each["size"] for each in found["clusters"]}
    assert sizes == Counter(row["cluster"] for row in written)
    assert list(sizes.values()) == sorted(sizes.values(), reverse=True)
    assert len({(row["cluster"], row["input_cluster"]) for row in written}) == len(sizes)
    page = Path("m.html").read_text(encoding="utf-8")
    assert "<b>&" not in page and all(f">{name}</text>" in page for name in sizes)

    texts = [row.text for row in rows]
    in_python = ssvae.discover(texts[::-1], encoder="none")
    assert in_python["labels"][::-1] == [row["cluster"] for row in written]


def test_discover_reads_with_an_encoder_and_maps_two_texts(tmp_path):
    found = ssvae.discover(["orbit", None, "oven"], encoder=TINY_BERT, out=tmp_path / "map.html")
    assert found["encoder"] == str(TINY_BERT) and found["labels"][1] is None
    assert (tmp_path / "map.html").read_text(encoding="utf-8").count("<circle") == 2
    with pytest.raises(ssvae.InputError, match="no texts"):
        ssvae.discover(["", " "])
