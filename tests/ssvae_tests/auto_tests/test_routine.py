import random

import numpy as np
import pytest

from ssvae import InputError, TextClassifier
from ssvae.cli.training_summary import describe_training
from ssvae.training.auto import pool

from ..test_training import LABELED, OTHER_WORDS, UNLABELED


def fit(examples, settings=None, groups=None, **auto):
    settings = {"auto": {"network": "none", **auto}, **(settings or {})}
    texts, labels, _ = zip(*examples, strict=True)
    return TextClassifier(settings=settings, verbose=False).fit(texts, labels, groups=groups)


def rows(*texts_and_labels):
    return [(text, label, None) for text, label in texts_and_labels]


def test_self_training_learns_words_that_only_unlabelled_texts_link_to_classes(monkeypatch):
    monkeypatch.setattr(pool, "MOST_ROWS_TIMES_CLASSES", 3 * 100)
    by_topic = sorted(UNLABELED, key=lambda row: row.text)  # a sample must not be the file's start
    texts, labels, _ = zip(*OTHER_WORDS, strict=True)
    assert fit(LABELED + by_topic, piece_weight=0).score(texts, labels) == 1
    assert fit(LABELED + by_topic, piece_weight=0, rounds=0).score(texts, labels) < 0.5
    # "red4" is unknown, but it is spelt like "red1".
    assert fit(LABELED).score(texts, labels) == 1


def test_harmful_unlabelled_texts_are_reported_and_change_no_answer():
    chooser = random.Random(0)

    def words(stem):
        return " ".join(f"{stem}{chooser.randrange(6)}" for _ in range(3))

    labeled = rows(*((words(name), name) for name in "ab" * 30))
    fitted = fit(labeled + rows(*((f"{words('a')} {words('b')}", None) for _ in range(600))))
    comparison = fitted.trained_model_.record["self_training"]["comparison"]
    assert (comparison["rows"], comparison["before"][0]) == (60, 1)
    assert fitted.predict([f"{name}{number}" for name in "ab" for number in range(6)]).tolist() == [
        *"aaaaaabbbbbb"
    ]
    assert "texts helped:" not in describe_training(fitted.trained_model_).split("whether")[0]


def test_the_baseline_is_kept_where_it_is_better(monkeypatch):
    from ssvae.training.auto import linear_stage

    def scoring_lower(*arguments):
        return {"rows": 24, "before": [1, 0.9, 1], "after": [0.9, 0.8, 1], "gain": [-0.1, -0.2, 0]}

    baseline = fit(LABELED + UNLABELED, rounds=0)
    monkeypatch.setattr(linear_stage, "compare", scoring_lower)
    fitted = fit(LABELED + UNLABELED)
    texts = [row.text for row in OTHER_WORDS]
    np.testing.assert_array_equal(fitted.predict_proba(texts), baseline.predict_proba(texts))
    assert "the labels-only model was kept" in describe_training(fitted.trained_model_)


def test_groups_keep_a_customers_name_from_inflating_the_figure():
    chooser = random.Random(0)
    customers = [(f"{chooser.getrandbits(40):x}", "ab"[index % 2]) for index in range(30)]
    examples = rows(*((f"{name} {n}", label) for name, label in customers for n in range(5)))

    def accuracy(groups):
        record = fit(examples, groups=groups).trained_model_.record
        return record["self_training"]["comparison"]["before"][0]

    assert accuracy(None) > 0.95
    assert accuracy(np.arange(150) // 5) < 0.7


def test_the_final_model_learns_every_label_even_a_classs_only_one():
    examples = [*LABELED * 4, *rows(("zebra", "rare"))]
    assert fit(examples).predict(["zebra", "red1"]).tolist() == ["rare", "red"]
    two = fit(rows(("cats purr", "cat"), ("dogs bark", "dog")))
    assert two.predict(["purr", "bark"]).tolist() == ["cat", "dog"]
    assert "accuracy is unknown" in describe_training(two.trained_model_)


def test_class_weights_multiply_the_odds():
    examples = LABELED + [row for row in OTHER_WORDS if row.label == "red"]
    plain = fit(examples).predict_proba(["red1 blue1", ""])
    for weights, factors in [({"blue": 5}, [5, 1, 1]), ("balanced", [1 / 8, 1 / 8, 1 / 28])]:
        expected = plain * factors / (plain @ factors)[:, None]
        found = fit(examples, class_weights=weights).predict_proba(["red1 blue1", ""])
        np.testing.assert_allclose(found, expected, rtol=1e-4)
    with pytest.raises(InputError, match="'mauve'"):
        fit(examples, class_weights={"mauve": 2})


def test_a_long_text_is_read_to_its_end(auto_model):
    predictions = auto_model.predict(["the " * 2000 + "orbit rocket comet " * 20])
    assert auto_model.classes[predictions.probabilities.argmax()] == "space"


def test_the_vae_votes_and_stays_usable(auto_model):
    record = auto_model.record
    assert record["network"]["kept"]
    assert auto_model.committee.votes.numpy().tolist() == pytest.approx(record["network"]["votes"])
    assert auto_model.embed(["orbit"]).shape == (1, 4)
    assert len(auto_model.network_words) < len(auto_model.words)
    assert "The SSVAE votes too" in describe_training(auto_model)


def test_with_no_time_the_labels_alone_give_a_model_that_saves(tmp_path):
    fitted = fit(LABELED + UNLABELED, {"minutes": 1e-6}, network="vae")
    assert "no time" in describe_training(fitted.trained_model_)
    fitted.save(tmp_path)
    assert TextClassifier.load(tmp_path).predict(["green1"]).tolist() == ["green"]


def test_a_row_may_have_no_topics_only_if_a_labelled_one_had_none(make_corpus):
    examples = make_corpus(90, 30, multi_label=True)
    assert len(fit(examples).predict(["today"])[0]) >= 1
    empty = rows(*(("today of " + "the " * count, ()) for count in range(30)))
    assert fit(examples + empty).predict(["today of the", "orbit comet"]).tolist() == [
        [],
        ["space"],
    ]
