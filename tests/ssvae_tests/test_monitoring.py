"""Telling from unlabelled traffic whether a model has gone stale."""

import copy
import json
import random
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

from ssvae import InputError, TextClassifier
from ssvae.cli import main
from ssvae.clustering.novelty import Novelty
from ssvae.data.examples import Example
from ssvae.models.scope import Scope
from ssvae.monitoring.check import check
from ssvae.report import named_map
from ssvae.storage.folder import load_model, save_model

ART = ["brush", "canvas", "easel", "ink", "oil", "<b>"]
RELEASES = Path(__file__).parents[1] / "release_tests"


def on_art(count):
    chooser = random.Random(0)
    return [Example(" ".join(chooser.choices(ART, k=8)), None) for _ in range(count)]


def drawn(chance, size, usual_rows, new_share=0.0, is_stored=False):
    """Texts of no class lie two standard deviations lower, for an AUROC of 92%."""
    scope = Scope.fit(chance.normal(size=usual_rows))
    if is_stored:
        scope = Scope(centre=scope.centre, width=scope.width)
    strengths = chance.normal(size=size) - 2 * (np.arange(size) < new_share * size)
    return Novelty(expit((strengths - scope.centre) / scope.width), size, scope, usual_rows)


@pytest.mark.parametrize("is_stored", [False, True])
@pytest.mark.parametrize(("size", "usual_rows"), [(3, 300), (30, 30), (5000, 40), (5000, 5000)])
def test_false_alarms_are_rare_at_any_size(size, usual_rows, is_stored):
    chance = np.random.default_rng(0)
    alarms = [drawn(chance, size, usual_rows, 0, is_stored).is_unusual for _ in range(300)]
    assert np.mean(alarms) <= 0.05


def test_a_quarter_of_new_texts_is_found_and_estimated():
    chance = np.random.default_rng(0)
    found = [drawn(chance, 300, 300, 0.25) for _ in range(200)]
    assert np.mean([each.is_unusual for each in found]) > 0.98
    value, low, high = np.transpose([each.new_share for each in found])
    assert value.mean() == pytest.approx(0.25, abs=0.03)
    assert np.mean((low <= 0.25) & (high >= 0.25)) > 0.9


def test_a_cluster_gives_only_its_new_texts_and_not_the_class_beside_them():
    """A hundred new texts share a cluster with a hundred ordinary ones."""
    chance = np.random.default_rng(0)
    novelty = drawn(chance, 500, 300, 0.2)
    points = chance.normal(size=(500, 8)) + np.repeat([0, 2, 10], [100, 100, 300])[:, None]
    mixed, ordinary = novelty.new_parts(points, np.split(np.arange(500), [200]))
    assert np.sum(mixed < 100) > 90 and np.sum(mixed >= 100) < 5 and not len(ordinary)


def test_the_command_exits_3_and_names_the_new_subject(
    ngram_model, make_corpus, write_examples, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(named_map, "MAX_POINTS", 40)
    save_model(ngram_model, "model")
    ordinary = make_corpus(0, 150, seed=7)
    write_examples(Path("a.jsonl"), ordinary)
    write_examples(Path("b.jsonl"), rows := ordinary + on_art(50))
    assert main(["monitor", "model", "a.jsonl"]) == 0
    assert "No cluster" in capsys.readouterr().out

    assert main(["monitor", "model", "b.jsonl", "--json", "--out", "page.html"]) == 3
    found = json.loads(capsys.readouterr().out)
    assert found["stale"] and found["new_share"]["low"] < 0.25 < found["new_share"]["high"]
    assert sum(each["size"] for each in found["clusters"]) == 50
    assert {word for each in found["clusters"] for word in each["words"]} <= set(ART)
    assert not any(each["shifted"] for each in found["classes"])
    page = Path("page.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;" in page and found["clusters"][0]["name"] in page
    assert TextClassifier.load("model").monitor([row.text for row in rows]) == found


def test_a_shift_is_reported_and_copies_count_once(ngram_model, make_corpus):
    rows = make_corpus(240, 0, seed=7)
    health = check(ngram_model, [row.text for row in rows if row.label != "music"])
    assert not health.is_stale
    assert health.classes[0] == ("music", pytest.approx(1 / 3, abs=0.05), 0, True)
    assert "  'music' was " in "\n".join(health.lines())
    assert not check(ngram_model, [row.text for row in rows + on_art(1) * 60]).is_stale


def test_traffic_may_be_all_new(ngram_model):
    health = check(ngram_model, [row.text for row in on_art(60)])
    assert health.is_stale and health.new_share == 1
    assert "canvas" in str(health.lines())


def test_a_stored_model_is_checked_or_says_why_not(ngram_model, tmp_path, capsys):
    stored = load_model(RELEASES / "137bf62" / "auto_multi_label")
    assert check(stored, [row.text for row in on_art(60)]).is_stale
    (tmp_path / "a.txt").write_text("orbit\n")
    assert main(["monitor", str(RELEASES / "28f64c3" / "auto"), str(tmp_path / "a.txt")]) == 2
    assert "train it again" in capsys.readouterr().err

    model = copy.copy(ngram_model)
    model.scope = Scope.fit(np.arange(9.0))
    with pytest.raises(InputError, match="too few texts"):
        check(model, ["orbit"])
    with pytest.raises(InputError, match="no texts"):
        check(ngram_model, ["", " "])
