"""`evaluate`'s intervals and breakdowns, and `compare`."""

import json
import shlex
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.exceptions import NotFittedError
from sklearn.metrics import classification_report

from ssvae import InputError, TextClassifier
from ssvae.cli import main
from ssvae.data.examples import Example, text_hash
from ssvae.evaluation import comparison
from ssvae.evaluation.figures import class_figures, evaluation_of, overall_figures
from ssvae.evaluation.two_models import comparison_of, describe_comparison
from ssvae.models.answers import Answers
from ssvae.models.predictions import Predictions
from ssvae.models.record import Record
from ssvae.models.rules import FULL, Rule
from ssvae.models.scored import Scored
from ssvae.report.headline import headline_of
from ssvae.storage.folder import save_model


def says(letters, classes="abc", **others):
    """A model that answers each row with its letter, and "-" with nothing."""
    chances = np.array([[each == name for name in classes] for each in letters], np.float32)
    found = Predictions(chances, None, withheld=~chances.any(axis=1))
    fields = {
        "record": Record(),
        "scored": {},
        "rules": [],
        "settings": SimpleNamespace(relabel=None),
    }
    model = SimpleNamespace(
        with_rules=lambda _: model,
        can=lambda _: False,
        predict=lambda _: found,
        classes=list(classes),
        multi_label=False,
        **fields | others,
    )
    return model


def rows_of(letters):
    """No two are near-copies."""
    return [Example(chr(0x4E00 + index), each) for index, each in enumerate(letters)]


def test_each_class_has_scikit_learns_figures_and_each_value_its_own():
    truths, guesses = "aaaabbbccd", "aaabbb-cac"
    found = evaluation_of(says(guesses), rows_of(truths), list("xxxyyyyyyy"), {})
    theirs = classification_report(
        list(truths), list(guesses), labels=list("abcd"), output_dict=True, zero_division=0
    )
    for each in found["classes"]:
        ours = [each["precision"] or 0, each["recall"], each["f1"], each["rows"]]
        assert ours == pytest.approx(list(theirs[each["label"]].values()))
    assert found["macro_f1"] == pytest.approx(theirs["macro avg"]["f1-score"])
    assert [found[name] for name in ("accuracy", "answered", "precision")] == [0.6, 0.9, 6 / 9]
    by = [(each["value"], each["rows"], each["accuracy"]) for each in found["by"]]
    assert by == [("y", 7, 3 / 7), ("x", 3, 1)]
    exact = binomtest(3, 3).proportion_ci(method="wilson")
    assert found["by"][1]["accuracy_interval"] == pytest.approx(exact, abs=1e-4)
    merged = evaluation_of(says(guesses), rows_of(truths.replace("b", "a")), None, {"b": "a"})
    assert (merged["accuracy"], merged["unknown_label_rows"]) == (0.7, 1)


def test_the_intervals_hold_the_populations_figures_though_rows_come_in_copies(monkeypatch):
    monkeypatch.setattr(comparison, "RESAMPLES", 100)
    random, classes = np.random.default_rng(0), np.eye(8, dtype=bool)

    def figures(rows, copies):
        truths = random.choice(8, rows, p=np.arange(3, 11) / 52)
        guesses = np.where(random.random(rows) < 0.7, truths, random.integers(8, size=rows))
        units = np.arange(rows).repeat(copies)
        masks = classes[truths[units]], classes[guesses[units]]
        answers = Answers([], list("abcdefgh"), *masks, np.ones(len(units)), units=units)
        return overall_figures(answers) | class_figures(answers)[-1]

    truth, samples = figures(20_000, 1), [figures(100, 4) for _ in range(50)]
    for name in ("accuracy", "macro_f1", "f1", "precision", "recall"):
        low, high = np.transpose([each[f"{name}_interval"] for each in samples])
        assert np.mean((low <= truth[name]) & (truth[name] <= high)) >= 0.86, name
        assert np.median(high - low) < 5 * np.std([each[name] for each in samples]), name


def test_a_reports_accuracy_counts_no_answer_as_wrong():
    chosen, expected = np.array([[1, 0], [0, 0]], bool), np.eye(2, dtype=bool)
    answers = Answers(["x", "y"], list("ab"), expected, chosen, np.ones(2))
    assert headline_of(says("a", ordinary=None), answers).value == 0.5


def test_the_paired_test_is_mcnemars_and_copies_are_one_win():
    rows, old, new = rows_of("a" * 20), says("b" * 10 + "a" * 10), says("a" * 18 + "cb")
    found = comparison_of(old, new, rows, {})
    assert (found["verdict"], found["wins"], found["losses"]) == ("better", 10, 2)
    assert (found["p_value"], found["gain"]) == pytest.approx((binomtest(10, 12).pvalue, 0.4))
    assert [found["changed"][-1][key] for key in ("index", "old", "new")] == [19, "a", "b"]
    assert "a -> c" in describe_comparison(found)
    assert comparison_of(new, old, rows, {})["verdict"] == "worse"
    found = comparison_of(old, new, rows[:1] * 10 + rows[10:], {})
    assert (found["verdict"], found["wins"]) == ("unclear", 1)


def test_models_are_compared_across_a_relabelling_and_a_change_of_spelling():
    new = says("xxC", "xC", settings=SimpleNamespace(relabel={"a": "x", "b": "x"}))
    found = comparison_of(says("abc"), new, rows_of("xxC"), {})
    assert (found["old"]["accuracy"], found["changed"]) == (1, [])
    assert [each["label"] for each in found["classes"]] == ["C", "x"]


def test_a_model_gets_no_credit_for_a_row_that_it_has_learnt():
    rows = rows_of("aaa")
    hashes = np.array([text_hash(row.text) for row in rows[:2]], np.uint64)
    held_out = Scored(hashes[:1], hashes[:1], np.eye(3, dtype=bool)[:1], np.eye(3)[1:2])
    new = says("aaa", record=Record(learnt=hashes.tolist()), scored={FULL: held_out})
    found = comparison_of(says("aaa"), new, rows, {})
    assert [found[key] for key in ("rows", "learnt_rows", "left_out_rows")] == [2, 1, 1]
    assert [(each["index"], each["new"]) for each in found["changed"]] == [(0, "b")]
    with pytest.raises(InputError, match="trained on all of these rows"):
        comparison_of(new, new, rows[1:2] * 3, {})


def test_the_commands_and_their_python_forms_agree(ngram_model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def ssvae(line, status=0):
        assert main(shlex.split(line)) == status
        return capsys.readouterr()[bool(status)]

    texts = ["orbit comet lunar", "hello", "butter flour oven", "orbit comet lunar"]
    labels, channels = ["space", None, "cooking", "music"], ["mail", "chat", "mail", ""]
    lines = (f"{t},{y or ''},{c}\n" for t, y, c in zip(texts, labels, channels, strict=True))
    Path("a.csv").write_text("text,label,Channel\n" + "".join(lines))
    ruled = ngram_model.with_rules(
        {FULL: [Rule(label="space", threshold=2, aim="recall", target=1)]}
    )
    models = {"old": ngram_model, "new": ruled}
    for name in models:
        save_model(models[name], name)
    for module in ("cli.compare", "storage.folder"):  # Each load would trace the model again.
        monkeypatch.setattr(f"ssvae.{module}.load_model", lambda path, **_: models[path.name])
    old, new = (TextClassifier()._adopt(each) for each in models.values())

    found = json.loads(ssvae("evaluate old a.csv --by channel --json"))
    assert found == old.evaluate(texts, labels, by=channels)
    assert [(each["value"], each["accuracy"]) for each in found["by"]] == [("mail", 1), ("", 0)]
    assert "(blank)" in ssvae("evaluate old a.csv --by channel")
    assert "no column 'x' for --by" in ssvae("evaluate old a.csv --by x", status=2)
    found = json.loads(ssvae("compare old new a.csv --json"))
    assert found == old.compare(new, texts, labels)
    assert (found["changed"], found["gain"]) == ([], 0)  # The two differ only in a rule.
    assert [found["new"][name] for name in ("answered", "precision")] == [1 / 3, 1]

    low, high = old.estimated_accuracy_interval_
    assert low < old.estimated_accuracy_ == ngram_model.record.estimate.accuracy.value <= high
    with pytest.raises(NotFittedError):
        _ = TextClassifier().estimated_accuracy_
