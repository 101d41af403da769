"""Decision rules: their meaning, their promise, and that every way of predicting follows them."""

import itertools
import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit, softmax
from scipy.stats import binomtest, norm

from ssvae import InputError, TextClassifier
from ssvae.cli import main
from ssvae.data.examples import Example
from ssvae.evaluation.rule_setting import Evidence, Target, add_rule, remove_rule
from ssvae.evaluation.scoring import answers_to
from ssvae.evaluation.thresholds import choose, least_share, simultaneous_level, try_rule
from ssvae.models.predictions import Predictions
from ssvae.models.record import Estimate, Record
from ssvae.models.rules import FULL, SMALL, Rule, follow
from ssvae.models.scored import Scored
from ssvae.storage.folder import load_model, save_model, save_rules
from ssvae.storage.manifest import read_manifest

ABC = list("abc")


def rule(label, threshold):
    return Rule(label=label, threshold=threshold, aim="precision", target=0.9)


def answers_of(found):
    return np.where(found.answered, found.best, None).tolist()


def scored_rows(rows, seed=0, signal=2.0):
    random = np.random.default_rng(seed)
    expected = np.eye(3, dtype=bool)[random.integers(3, size=rows)]
    logits = signal * expected + random.normal(size=expected.shape)
    numbers = np.arange(rows, dtype=np.uint64)
    return Scored(numbers, numbers, expected, softmax(logits, axis=1).astype(np.float32))


def test_the_first_rule_that_is_met_wins_and_else_the_likeliest_class_if_it_has_none():
    chances = np.float32([[0.6, 0.1, 0.3], [0.75, 0.25, 0], [0.8, 0.1, 0.1], [0, 0.25, 0.75]])
    found = follow([rule("b", 0.25), rule("a", 0.7)], ABC, Predictions(chances, None))
    assert answers_of(found) == [None, 1, 0, 1]
    assert found.confidence == pytest.approx([0.6, 0.25, 0.8, 0.25])
    assert follow([rule("a", 0.7)], ABC, Predictions(chances, None)).best[3] == 2
    several = follow([rule("b", 0.25), rule("a", 0.7)], ABC, Predictions(chances, chances > 0.5))
    assert several.chosen.astype(int).tolist() == [[0, 0, 0], [1, 1, 0], [1, 0, 0], [0, 1, 1]]


def test_of_two_classes_a_text_that_misses_a_rule_gets_the_other_if_that_has_none():
    scores, rules = Predictions(np.float32([[0.6, 0.4]]), None), [rule("a", 0.7), rule("b", 0.7)]
    assert answers_of(follow(rules[:1], ABC[:2], scores)) == [1]
    assert answers_of(follow(rules, ABC[:2], scores)) == [None]


def test_abstaining_withholds_unsure_answers_but_none_that_a_class_rule_gave():
    chances = np.float32([[0.6, 0.1, 0.3], [0.75, 0.25, 0], [0.7, 0.1, 0.2]])
    found = follow([rule("b", 0.25), rule(None, 0.7)], ABC, Predictions(chances, None))
    assert answers_of(found) == [None, 1, 0]
    assert found.confidence == pytest.approx([0.6, 0.25, 0.7])
    chances = np.float32([[0.9, 0.4, 0], [0.9, 0.9, 0], [0, 0.1, 0], [0.5, 0.5, 0.3]])
    sets = follow([rule("c", 0.3), rule(None, 0.8)], ABC, Predictions(chances, chances > 0.5))
    assert sets.answered.tolist() == [False, True, True, True]
    assert sets.chosen.astype(int).tolist() == [[0, 0, 0], [1, 1, 0], [0, 0, 0], [0, 0, 1]]


def right_among_answered(rules, rows):
    found = follow(rules, ABC, rows.predictions)
    return (found.chosen == rows.expected).all(axis=1)[found.answered].mean()


def test_abstaining_keeps_its_promise_on_new_rows_and_says_what_share_is_answered():
    new, precisions, misses = scored_rows(20_000, seed=99), [], []
    for seed in range(10):
        evidence = Evidence({FULL: scored_rows(400, seed)}, [])
        result = add_rule({}, ABC, Target(None, "precision", 0.95), evidence)
        said, rules = result.as_json(), result.rulebook[FULL]
        if said["promised"]:
            precisions.append(right_among_answered(rules, new))
            misses.append(said["answered"] - follow(rules, ABC, new.predictions).answered.mean())
    assert len(precisions) >= 7 and min(precisions) >= 0.95
    assert abs(np.mean(misses)) < 0.03


def test_the_rule_for_all_answers_is_set_again_whenever_a_class_rule_changes():
    evidence, new = Evidence({FULL: scored_rows(700)}, []), scored_rows(20_000, seed=1)
    alone = add_rule({}, ABC, Target(None, "precision", 0.9), evidence).rulebook
    both = add_rule(alone, ABC, Target("a", "recall", 0.7), evidence).rulebook
    first, last = both[FULL]
    assert (first.label, last.label, last.status) == ("a", None, "promised")
    assert last.threshold != alone[FULL][0].threshold
    assert right_among_answered(both[FULL], new) >= 0.9
    assert follow(both[FULL], ABC, new.predictions).chosen[new.expected[:, 0], 0].mean() >= 0.7
    assert remove_rule(both, ABC, "a", evidence) == alone
    with pytest.raises(InputError, match="do not show 90% precision of all answers"):
        add_rule(alone, ABC, Target("a", "recall", 0.99), evidence)


def test_the_chance_of_any_false_promise_is_at_most_five_percent_by_enumeration():
    """Every outcome of 12 rows, each right with just the probability that is asked for."""
    outcomes = np.array(list(itertools.product([0, 1], repeat=12)))
    chances = np.where(outcomes, 0.6, 0.4).prod(axis=1)

    def risk(level):
        bounds = least_share(outcomes.cumsum(axis=1), np.arange(1, 13), level)
        return chances[(bounds >= 0.6).any(axis=1)].sum()

    level = simultaneous_level(0.6, 12)
    assert risk(level) <= 0.05 < risk(1.01 * level)


@pytest.mark.parametrize(
    ("chances", "least", "most"),
    [
        # A pointwise bound promises about 11%, 18% and 14% of these three.
        (np.full(300, 0.89), 0, 0.05),
        (np.full(300, 0.8999), 0, 0.065),  # 5%, and two standard errors
        (np.repeat([0.8999, 0], 150), 0, 0.065),
        (np.full(300, 0.97), 0.95, 1),
        (np.repeat([0, 0.98], [1, 299]), 0.95, 1),  # The surest row has a wrong label.
    ],
)
def test_how_often_90_percent_is_promised_on_a_flat_curve(chances, least, most):
    random, scores = np.random.default_rng(0), np.linspace(1, 0.01, 300)
    draws = (random.random(300) < chances for _ in range(800))
    promised = [choose(scores, each, "precision", 0.9).promised for each in draws]
    assert least <= np.mean(promised) <= most


def test_the_bound_is_scipys_exact_one():
    for hits, rows in [(0, 4), (29, 29), (45, 50)]:
        exact = binomtest(hits, rows, alternative="greater").proportion_ci().low
        assert least_share(np.array(hits), np.array(rows)) == pytest.approx(exact, abs=1e-6)


@pytest.mark.parametrize("aim", ["precision", "recall"])
def test_a_promise_is_kept_on_the_population_and_is_not_timid(aim):
    """The scores' logits are normal, so a threshold's true precision and recall are known."""
    random, truths = np.random.default_rng(0), []
    for _ in range(100):
        is_of_class = random.random(600) < 0.3
        logits = 3 * is_of_class + random.normal(size=600)
        choice = choose(expit(logits), is_of_class, aim, 0.9)
        assert choice.promised
        cut = np.log(choice.threshold / (1 - choice.threshold))
        hits, slips = 0.3 * norm.sf(cut - 3), 0.7 * norm.sf(cut)
        truths.append(hits / (hits + slips) if aim == "precision" else hits / 0.3)
    assert np.mean(np.array(truths) >= 0.9) >= 0.95 and np.median(truths) < 0.96


def test_the_cost_is_not_measured_on_the_rows_that_chose_the_threshold():
    # Where the scores are noise, some threshold often looks good on the rows that chose it.
    trials = [
        try_rule(scored_rows(60, seed, signal=0), ABC, [], "a", "precision", 0.6)
        for seed in range(60)
    ]
    lucky = [each.after.precision for each in trials if each.choice.reached]
    assert len(lucky) > 10 and np.mean([each.value if each else 0 for each in lucky]) < 0.6


def test_few_labels_and_copies_of_them_promise_nothing():
    few, target = scored_rows(45, signal=6), Target("a", "precision", 0.9)
    for scored in (few, few.take(np.repeat(np.arange(45), 5))):
        (caution,) = add_rule({}, ABC, target, Evidence({FULL: scored}, [])).cautions
        assert "too few to promise 90% precision" in caution and "takes 29" in caution
    assert not add_rule({}, ABC, target, Evidence({FULL: scored_rows(225, signal=6)}, [])).cautions


def test_each_size_gets_its_own_threshold_and_a_later_rule_leaves_an_earlier_one_alone():
    evidence = Evidence({FULL: scored_rows(900), SMALL: scored_rows(900, signal=1.5)}, [])
    first = add_rule({}, ABC, Target("a", "recall", 0.95), evidence).rulebook
    assert first[SMALL][0].threshold < first[FULL][0].threshold
    both = add_rule(first, ABC, Target("b", "precision", 0.9), evidence).rulebook
    new = scored_rows(20_000, seed=1)
    alone, chosen = (follow(each[FULL], ABC, new.predictions).chosen for each in (first, both))
    assert (alone[:, 0] == chosen[:, 0]).all()
    assert chosen[new.expected[:, 0], 0].mean() >= 0.95
    assert new.expected[chosen[:, 1], 1].mean() >= 0.9
    with pytest.raises(InputError, match=r"no threshold gives 'b' 99% recall.*reset the other"):
        add_rule(first, ABC, Target("b", "recall", 0.99), evidence)


def test_suggested_rows_do_not_choose_a_threshold_and_trainings_warnings_are_repeated():
    record = Record(suggested=[2, 3, 2**63 + 1], estimate=Estimate(warnings=["Unlike the pool."]))
    evidence = Evidence.from_training({FULL: scored_rows(10)}, record)
    assert evidence.cautions[0] == "Unlike the pool."
    assert evidence.by_size[FULL].hashes.tolist() == [0, 1, 4, 5, 6, 7, 8, 9]


@pytest.fixture
def ssvae(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        assert main(line.split()) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return run


def test_a_stored_rule_is_followed_everywhere_until_it_is_reset(ssvae, ngram_model, write_examples):
    import tensorflow as tf

    from ssvae.serving.signatures import _classify

    save_model(ngram_model, "m")
    before = {path.name: path.read_bytes() for path in Path("m").iterdir()}
    # Here one word of music outweighs two of space, which the model does not think.
    rows = [Example("orbit comet guitar", "music"), Example("orbit comet lunar", "space")]
    write_examples(Path("a.jsonl"), rows)
    assert json.loads(ssvae("evaluate m a.jsonl --json"))["error"] == 0.5
    assert "too few to promise" in ssvae("threshold m --label MUSIC --recall 0.9 a.jsonl")
    assert json.loads(ssvae("evaluate m a.jsonl --json --small"))["error"] == 0
    first, second = map(json.loads, ssvae("predict m a.jsonl").splitlines())
    assert (first["prediction"], second["prediction"]) == ("music", "space")
    assert first["confidence"] == first["probabilities"]["music"] < 0.5
    served = _classify(load_model("m"), tf.constant([row.text for row in rows]))
    assert served.keys() == {
        "label",
        "classes",
        "probabilities",
        "in_scope",
        "confidence",
        "answered",
    }
    assert served["label"].numpy().tolist() == [b"music", b"space"]
    assert served["in_scope"][0].numpy() == pytest.approx(first["in_scope"], abs=1e-5)

    held_out = json.loads(ssvae("threshold m --label space --precision 0.8 --json"))
    assert (held_out["rows"], held_out["rows_of_class"], held_out["promised"]) == (60, 20, True)
    assert "has 2 rules" in ssvae("threshold m")
    assert "Removed 1 rule. The model has 1" in ssvae("threshold m --label music --reset")
    for line, message in [
        ("--label nope --recall 0.9", "no label 'nope'"),
        ("--label music --recall 90", "below 1"),
        ("--label music", "either a precision or a recall"),
        ("--recall 0.9", "of one class"),
        ("a.jsonl --label cooking --recall 0.9", "none of the rows"),
    ]:
        assert message in ssvae(f"threshold m {line}", status=2)
    assert "A text is answered when" in ssvae("threshold m --precision 0.9")
    assert json.loads(ssvae("threshold m --json"))["rules"][-1]["label"] is None
    ssvae("threshold m --reset")
    assert {path.name: path.read_bytes() for path in Path("m").iterdir()} == before


@pytest.mark.parametrize("aim", ["precision", "recall"])
def test_nothing_is_promised_from_rows_that_are_unlike_the_rest(aim):
    rows = scored_rows(300, signal=6)
    for record, promised in [
        (Record(estimate=Estimate()), True),
        (Record(estimate=Estimate(is_reweighted=True)), False),
        (Record(estimate=Estimate(warnings=["Unlike the pool."])), False),
        (Record(suggested=list(range(300))), False),
    ]:
        evidence = Evidence.from_training({FULL: rows, SMALL: rows}, record)
        result = add_rule({}, ABC, Target("a", aim, 0.9), evidence)
        assert result.as_json()["promised"] == result.as_json()[SMALL]["promised"] == promised
        assert ("Nothing is promised" in result.describe()) != promised


def test_a_text_that_just_misses_a_rule_has_no_answer_anywhere(ssvae, ngram_model, write_examples):
    import tensorflow as tf

    from ssvae.report.tables import confusion
    from ssvae.serving.signatures import _classify

    texts = ["orbit comet lunar", "butter flour oven", "the guitar and the oven violin"]
    labels, sure = ["space", "cooking", "music"], ngram_model.predict(texts).confidence.tolist()
    assert sure[2] + 1e-4 < min(sure[:2])
    model = ngram_model.with_rules(
        {FULL: [rule("space", sure[0] + 1e-4), rule(None, sure[2] + 1e-4)]}
    )
    save_model(model, "m")
    rows = list(map(Example, texts, labels))
    write_examples(Path("a.jsonl"), rows)
    classifier = TextClassifier.load("m")
    assert classifier.predict(texts).tolist() == [None, "cooking", None]
    assert classifier.suggest(texts[:1])["rows"][0]["guess"] == "space"
    portable = runpy.run_path(classifier.export("p", format="portable") / "predict.py")["predict"]
    for found in (list(map(json.loads, ssvae("predict m a.jsonl").splitlines())), portable(texts)):
        assert [row["prediction"] for row in found] == [None, "cooking", None]
        assert [row["confidence"] for row in found] == pytest.approx(sure, abs=1e-5)
    assert "2 below a rule's threshold" in ssvae("predict m a.jsonl --out b.csv")
    served = {name: each.numpy() for name, each in _classify(model, tf.constant(texts)).items()}
    assert served["label"].tolist() == [b"", b"cooking", b""]
    assert served["answered"].tolist() == [False, True, False]
    assert served["confidence"] == pytest.approx(sure, abs=1e-5)

    scores = json.loads(ssvae("evaluate m a.jsonl --json"))
    assert (scores["error"], scores["answered"]) == pytest.approx((2 / 3, 1 / 3))
    assert (scores["unanswered_rows"], scores["precision"]) == (2, 1)
    assert scores["ece"] == pytest.approx(1 - found[1]["confidence"], abs=1e-5)
    assert confusion(answers_to(model, rows)).commonest == []


def test_near_copies_of_learnt_rows_do_not_choose_a_threshold(ngram_model, make_corpus):
    learnt, fresh = make_corpus(6, 0), make_corpus(9, 0, seed=1)
    rows = [*learnt, *(Example(f"RE: {text}", label) for text, label, _ in learnt), *fresh]
    assert len(Evidence.from_examples(ngram_model, lambda: rows).by_size[FULL].hashes) == 9


def test_a_multi_label_rule_holds_in_the_graph_too(multi_label_model):
    import tensorflow as tf

    texts = ["butter flour oven", "guitar chord tempo"]
    ruled = multi_label_model.with_rules({FULL: [rule("space", 0.0), rule("music", 1.1)]})
    assert ruled.predict(texts).chosen[:, 1:].tolist() == [[False, True]] * 2
    assert (
        (ruled.classify(tf.constant(texts))["selected"] == ruled.predict(texts).chosen)
        .numpy()
        .all()
    )
    assert multi_label_model.predict(texts).chosen[1, 1]


def test_a_withheld_set_of_labels_is_null_and_not_empty(ssvae, multi_label_model, write_examples):
    import tensorflow as tf

    from ssvae.serving.signatures import _classify

    texts = ["butter flour oven"]
    model = multi_label_model.with_rules({FULL: [rule(None, 1.1)]})
    save_model(model, "m")
    write_examples(Path("a.jsonl"), [Example(texts[0], ("cooking",))])
    assert json.loads(ssvae("predict m a.jsonl"))["prediction"] is None
    assert TextClassifier()._adopt(model).predict(texts).tolist() == [None]
    served = _classify(model, tf.constant(texts))
    assert not (served["selected"].numpy().any() or served["answered"] or served["label"] != "")
    assert not answers_to(model, [Example(texts[0], ())]).correct.any()


def test_a_student_follows_its_own_rules_and_weights_move_the_held_out_scores(
    tmp_path, ngram_model
):
    from ssvae.models.ensemble import Ensemble

    combiners = (ngram_model.combiner.model_copy(deep=True) for _ in range(2))
    model = Ensemble(ngram_model.basis, ngram_model.base_models, *combiners)
    model.held_out = model.small_held_out = ngram_model.held_out
    model.weigh_classes(np.array([1.0, 5.0, 1.0]))
    weighed = ngram_model.scored[FULL].probabilities * [1, 5, 1]
    model.rulebook = {FULL: [rule("music", 0.0)], SMALL: [rule("space", 0.0)]}
    save_model(model, tmp_path)
    for small in (load_model(tmp_path, small=True), load_model(tmp_path).small()):
        assert small.rules == model.rulebook[SMALL]
        found = small.scored[FULL].probabilities
        np.testing.assert_allclose(found, weighed / weighed.sum(axis=1, keepdims=True), atol=1e-5)


def test_rules_are_not_stored_with_a_model_that_was_replaced_meanwhile(
    tmp_path, ngram_model, nvdm_model
):
    save_model(ngram_model, tmp_path)
    manifest = read_manifest(tmp_path)
    save_model(nvdm_model, tmp_path)
    with pytest.raises(InputError, match="meanwhile"):
        save_rules(tmp_path, manifest, {FULL: [rule("music", 0.5)]})


def test_texts_of_no_class_can_be_left_unanswered(ssvae, ngram_model, make_corpus, write_examples):
    save_model(ngram_model, "m")
    write_examples(Path("a.jsonl"), [*make_corpus(1, 0), Example("the tax return", None)])
    printed = ssvae("predict m a.jsonl --in-scope 0.5").splitlines()
    assert [json.loads(line)["prediction"] for line in printed] == ["cooking", None]
