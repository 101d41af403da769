import random

import numpy as np
import pytest

from ssvae import InputError, TextClassifier
from ssvae.evaluation.summary import describe_training
from ssvae.training.auto import network, pool, self_training

from ..test_training import LABELED, OTHER_WORDS, UNLABELED


def fit(examples, settings=None, groups=None, **auto):
    settings = {"auto": auto, **(settings or {})}
    texts, labels, _ = zip(*examples, strict=True)
    return TextClassifier(settings=settings, verbose=False).fit(texts, labels, groups=groups)


def rows(*texts_and_labels):
    return [(text, label, None) for text, label in texts_and_labels]


def test_self_training_learns_words_that_only_unlabelled_texts_link_to_classes(monkeypatch):
    monkeypatch.setattr(pool, "MAX_ROWS_TIMES_CLASSES", 3 * 100)
    by_topic = sorted(UNLABELED, key=lambda row: row.text)  # a sample must not be the file's start
    texts, labels, _ = zip(*OTHER_WORDS, strict=True)
    assert fit(LABELED + by_topic, piece_weight=0).score(texts, labels) == 1
    assert fit(LABELED + by_topic, piece_weight=0, rounds=0).score(texts, labels) < 0.5
    # "red4" is unknown, but it is spelt like "red1".
    assert fit(LABELED).score(texts, labels) == 1


def texts_of_topics(sizes, seed):
    """Each has eight of 160 words, of which over half are from its topic's own 40."""
    generator, topics = np.random.default_rng(seed), np.repeat(range(4), sizes)
    own = topics[:, None] * 40 + generator.integers(40, size=(len(topics), 8))
    ids = np.where(generator.random(own.shape) < 0.5, own, generator.integers(160, size=own.shape))
    return [" ".join(f"w{each}" for each in row) for row in ids], list(map(str, topics))


@pytest.mark.parametrize("sizes", [(700, 150, 100, 50), (250, 250, 250, 250)])
def test_even_labels_do_not_hide_the_shares_of_the_pool_from_the_words(sizes):
    labeled, (unlabeled, _) = texts_of_topics(8, 0), texts_of_topics(sizes, 1)
    examples = rows(*zip(*labeled, strict=True), *((text, None) for text in unlabeled))
    texts, labels = texts_of_topics(sizes, 2)
    answers = fit(examples, {"encoder": "none"}, piece_weight=0).predict(texts)
    assert np.mean(answers == labels) > 0.72  # With even quotas, the skewed pool gives 0.56.
    np.testing.assert_allclose(np.unique(answers, return_counts=True)[1], sizes, atol=130)


def test_soft_labels_that_do_harm_lose_their_weight(monkeypatch):
    right = self_training._soft_labels

    def wrong(*given):
        labels, weights = right(*given)
        return np.roll(labels, 1, 1), weights

    monkeypatch.setattr(self_training, "_soft_labels", wrong)
    labeled, (unlabeled, _) = texts_of_topics(30, 0), texts_of_topics(100, 1)
    examples = rows(*zip(*labeled, strict=True), *((text, None) for text in unlabeled))
    baseline, fitted = (
        fit(examples, rounds=each).score(*texts_of_topics(100, 2)) for each in (0, 1)
    )
    assert fitted > baseline - 0.03 > 0.7


@pytest.mark.parametrize("counts", [(180, 7, 7, 6), (40, 40, 0, 0)])
def test_labels_unlike_the_file_give_a_figure_for_the_file(counts):
    labeled, (unlabeled, _) = texts_of_topics(counts, 0), texts_of_topics(300, 1)
    examples = rows(*zip(*labeled, strict=True), *((text, None) for text in unlabeled))
    fitted = fit(examples, piece_weight=0)
    truth, found = fitted.score(*texts_of_topics(200, 2)), fitted.trained_model_.record.estimate
    assert found.accuracy.low < truth < found.accuracy.high
    if all(counts):
        assert truth > 0.7 and "no random sample: '0' has 90%" in found.notes[0]
    else:
        assert found.accuracy.value < 0.85 and "fit no labelled class" in found.warnings[0]


def test_labels_of_one_class_alone_find_the_rest():
    (found, _), (unlabeled, _) = texts_of_topics([60, 0, 0, 0], 0), texts_of_topics(200, 1)
    examples = rows(*((text, "hit") for text in found), *((text, None) for text in unlabeled))
    fitted = fit(examples, classes={"hit": "", "other": ""}, piece_weight=0)
    texts, topics = texts_of_topics(100, 2)
    assert fitted.score(texts, ["hit" if each == "0" else "other" for each in topics]) > 0.85
    assert "No held-out row is of 'other'" in describe_training(fitted.trained_model_)


def test_a_class_name_that_is_a_common_word_changes_little():
    (texts, labels), (unlabeled, _) = (
        texts_of_topics([15, 15, 0, 0], 0),
        texts_of_topics([200, 200, 0, 0], 1),
    )
    asked = texts_of_topics([100, 100, 0, 0], 2)[0]

    def answers(names):
        named = [names[int(each)] for each in labels] + [None] * len(unlabeled)
        said = [f"{text} {'no' * (row % 3 == 0)}" for row, text in enumerate(texts + unlabeled)]
        return fit(rows(*zip(said, named, strict=True))).predict(asked) == names[0]

    assert np.mean(answers(["no", "yes"]) == answers(["A", "B"])) > 0.95


def test_a_network_that_has_learnt_nothing_changes_no_answer(make_corpus, tiny_settings):
    untrained = {**tiny_settings, "epochs": 1, "training": {"learning_rate": 1e-9}}
    fitted = fit(make_corpus(150, 0), untrained, network="classifier")
    assert fitted.score(*list(zip(*make_corpus(30, 0, seed=1), strict=True))[:2]) == 1


def test_a_network_that_does_harm_gets_no_weight():
    y = np.eye(2, dtype=bool)[[0, 1] * 50]
    assert network._fit_weights(np.array([1.0 * y, 3.0 * ~y]), y, False)[1] == 0


def test_two_labels_a_class_with_nothing_in_common_still_give_usable_probabilities():
    words = ["cat", "purr", "dog", "bark", "hen", "lay", "fox", "sly"]
    fitted = fit(rows(*zip(words, "aabbccdd", strict=True)))
    assert fitted.trained_model_.record.ensemble.comparison.before.value <= 0.25
    assert fitted.predict_proba(["cat"])[0, 0] > 0.5


def test_groups_keep_a_customers_name_from_inflating_the_figure():
    chooser = random.Random(0)
    customers = [("".join(chooser.choices("abcdef", k=10)), "ab"[index % 2]) for index in range(80)]
    examples = rows(*((f"{name} {n}", label) for name, label in customers for n in range(5)))

    def accuracy(groups):
        record = fit(examples, groups=groups).trained_model_.record
        return record.ensemble.comparison.before.value

    assert accuracy(None) > 0.95
    assert accuracy(np.arange(400) // 5) < 0.7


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
        np.testing.assert_allclose(found, expected, rtol=1e-4 if weights != "balanced" else 0.2)
    with pytest.raises(InputError, match="'mauve'"):
        fit(examples, class_weights={"mauve": 2})
    with pytest.raises(InputError, match=r"auto\.class_weights\.7 cannot be 0"):
        fit(examples, class_weights={7: 0})


def test_balanced_weights_undo_the_prior_of_the_texts_and_not_of_the_labels():
    labeled, (unlabeled, _) = (
        texts_of_topics([180, 20, 0, 0], 0),
        texts_of_topics([500, 500, 0, 0], 1),
    )
    examples = rows(*zip(*labeled, strict=True), *((text, None) for text in unlabeled))
    first, second = fit(examples, class_weights="balanced").trained_model_.log_class_weights
    assert abs(second - first) < 0.7  # By the labels' counts it would be 2.2.


def test_a_long_text_is_read_to_its_end(ngram_model):
    predictions = ngram_model.predict(["the " * 2000 + "orbit rocket comet " * 20])
    assert ngram_model.classes[predictions.probabilities.argmax()] == "space"


def test_no_network_is_trained_unless_asked_for_and_the_words_still_embed(ngram_model):
    assert ngram_model.neural is None
    orbit, rocket, butter = ngram_model.embed(["orbit comet", "rocket comet", "butter flour"])
    assert orbit @ rocket > orbit @ butter + 0.2 and orbit @ orbit == pytest.approx(1)
    with pytest.raises(InputError, match="--model ssvae"):
        ngram_model.generate(["space"], 1, 1.0, 5, 0)


def test_with_no_time_the_labels_alone_give_a_model_that_saves(tmp_path):
    fitted = fit(LABELED + UNLABELED, {"minutes": 1e-6}, network="vae")
    summary = describe_training(fitted.trained_model_)
    assert "no time" in summary and "0 of 4 rounds" in summary
    fitted.save(tmp_path)
    loaded = TextClassifier.load(tmp_path)
    assert loaded.predict(["green1"]).tolist() == ["green"]
    assert loaded.settings["auto"]["network"] == "vae"


def test_a_row_may_have_no_topics_only_if_a_labelled_one_had_none(make_corpus):
    examples = make_corpus(90, 30, multi_label=True)
    assert len(fit(examples).predict(["today"])[0]) >= 1
    empty = rows(*(("today of " + "the " * count, ()) for count in range(30)))
    assert fit(examples + empty).predict(["today of the", "orbit comet"]).tolist() == [
        [],
        ["space"],
    ]


def test_a_multi_label_network_may_be_an_nvdm_with_an_svm(make_corpus, tiny_settings):
    tiny_settings["nvdm"]["classifier"] = "svm"
    fitted = fit(make_corpus(150, multi_label=True), tiny_settings, network="vae")
    assert fitted.trained_model_.record.ensemble.network.comparison.rows == 30
    assert fitted.predict(["orbit comet rocket lunar"]).tolist() == [["space"]]
