"""A new model keeps the rules of the one before, and does not silently undo its labels."""

import copy
import json
import shlex
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from ssvae import TextClassifier
from ssvae.cli import main
from ssvae.data.examples import Example
from ssvae.evaluation.retraining import carry_rules
from ssvae.models.record import Record
from ssvae.models.rules import FULL, SMALL, Rule, follow
from ssvae.settings.tree import Settings
from ssvae.storage.decisions import stored_rules
from ssvae.storage.folder import load_model, save_model
from ssvae.storage.manifest import Contents
from ssvae.training import routine

from .test_thresholds import ABC, right_among_answered, scored_rows

# No probability reaches this, so it cannot pass for a threshold that was derived again.
STALE = 2.0


def rule(label, aim="precision", target=0.8, status="promised"):
    return Rule(label=label, threshold=STALE, aim=aim, target=target, status=status)


def targets(folder):
    rules = stored_rules(Path(folder)).get(FULL, [])
    return [(each.label, each.target, each.threshold < STALE) for each in rules]


def model_with(**scored):
    sizes = dict.fromkeys(scored or [FULL])
    return SimpleNamespace(
        classes=ABC,
        settings=Settings(),
        scored=scored,
        sizes=sizes,
        record=Record(),
        rulebook={},
        rules=[],
    )


def test_each_size_keeps_the_targets_on_new_rows_in_their_order():
    signals = {FULL: 3, SMALL: 2.5}
    model = model_with(**{size: scored_rows(900, 0, signal) for size, signal in signals.items()})
    first, second = (
        [rule("B", "recall", 0.95), rule(None, target=0.85)],
        [rule("b"), rule("a", target=0.95), rule("gone")],
    )
    carried = carry_rules(model, [{FULL: first}, {FULL: second}])
    for size, signal in signals.items():
        rules, new = carried.rulebook[size], scored_rows(20_000, 1, signal)
        assert [(each.label, each.status) for each in rules] == [
            (name, "promised") for name in ("b", "a", None)
        ]
        assert right_among_answered(rules, new) >= 0.85
        chosen = follow(rules, ABC, new.predictions).chosen
        assert chosen[new.expected[:, 1], 1].mean() >= 0.95
        assert new.expected[chosen[:, 0], 0].mean() >= 0.95
    assert carried.warnings() == [
        "The rule for 80% precision of 'gone' is dropped: its class is gone."
    ]


@pytest.mark.parametrize(
    ("rows", "signal", "before", "after"),
    [
        (300, 1, "promised", "unmet"),  # Its few surest rows are right, which promises nothing.
        (300, 1, None, "unmet"),
        (300, 0, "guess", "unmet"),
        (45, 6, "promised", "guess"),  # No model could be promised on so few.
        (300, 6, "unmet", "promised"),
    ],
)
def test_whether_a_new_model_meets_a_rule(rows, signal, before, after):
    model = model_with(full=scored_rows(rows, 0, signal))
    carried = carry_rules(model, [{FULL: [rule("a", target=0.9, status=before)]}])
    assert [each.status for each in carried.rulebook[FULL]] == [after]
    assert bool(carried.unmet) == bool(carried.warnings()) == (after == "unmet")
    # Only a promise lowers the threshold of a precision that was promised or is not met.
    assert (carried.derived[0].threshold < STALE) == (after == "promised")


def test_with_no_held_out_rows_a_rule_keeps_its_threshold_and_is_not_met():
    assert carry_rules(model_with(), [{FULL: [rule("a")]}]).unmet == [rule("a", status="unmet")]


@pytest.fixture
def ssvae(capfd, tmp_path, monkeypatch, ngram_model, make_corpus, write_examples):
    """`m` has learnt a.jsonl, and has a rule. Training gives the same model again, at once."""
    monkeypatch.chdir(tmp_path)
    write_examples(Path("a.jsonl"), make_corpus())
    write_examples(Path("new.jsonl"), make_corpus(6, 20, seed=5))
    save_model(ngram_model.with_rules({FULL: [rule("space")]}), "m")

    def run(line, status=0):
        assert main(shlex.split(line)) == status
        printed = capfd.readouterr()
        return printed.err if status else printed.out

    def train(*_, **__):
        run.meanwhile()
        model = copy.copy(ngram_model)
        model.record = model.record.model_copy()
        return model

    run.meanwhile, run.real_training = lambda: None, routine.train_on_examples
    monkeypatch.setattr(routine, "train_on_examples", train)
    monkeypatch.setattr("ssvae.report.training_report", lambda _: "")
    return run


def test_train_keeps_rules_and_one_that_is_stored_while_it_runs(ssvae):
    ssvae.meanwhile = lambda: main(shlex.split("threshold m --label music --recall 0.7"))
    assert "Kept a rule: 'music'" in ssvae("train a.jsonl --out m")
    assert targets("m") == [("space", 0.8, True), ("music", 0.7, True)]
    ssvae.meanwhile = lambda: None
    figures = json.loads(ssvae("train new.jsonl --from m --out other --json"))
    assert [each["status"] for each in figures["rules"]] == ["promised"] * 2
    assert targets("other") == targets("m")


def test_abstaining_outlasts_train_fit_and_save_until_it_is_reset(ssvae, make_corpus):
    ssvae("threshold m --precision 0.9")
    assert "Kept a rule: A text is answered" in ssvae("train a.jsonl --out m")
    texts, labels, _ = zip(*make_corpus(), strict=True)
    classifier = TextClassifier().fit(texts, labels)
    assert classifier.threshold(precision=0.7)["answered"] > 0.9
    with pytest.warns(match="Kept a rule"):
        classifier.fit(texts, labels).save("m")
    assert targets("m") == [("space", 0.8, True), (None, 0.7, True)]
    classifier.reset_threshold()
    classifier.save("m")
    assert targets("m") == []


def test_train_refuses_to_lose_most_labels_or_classes_or_a_rule(ssvae, make_corpus, write_examples):
    def renamed(name, rows, **names):
        write_examples(Path(name), (Example(t, names.get(label, label)) for t, label, _ in rows))

    renamed("merged.jsonl", make_corpus(), music="cooking")
    renamed("no_space.jsonl", make_corpus(), space="cooking")
    renamed("others.jsonl", make_corpus(), music="x", cooking="y")
    renamed("few.jsonl", make_corpus(6, 0, seed=5), music=None)
    ssvae.meanwhile = lambda: pytest.fail("It trained.")
    for line, message in [
        ("new.jsonl", "lacks 60 of the 60 labelled texts"),
        ("others.jsonl", "lacks 2 of the 3 classes ('cooking', 'music')"),
        ("few.jsonl --from m", "lacks 1 of the 3 classes"),
        ("no_space.jsonl", "a rule for 'space'"),
    ]:
        said = ssvae(f"train {line} --out m", status=2)
        assert message in said and "--replace" in said
    ssvae.meanwhile = lambda: None
    for line in ("merged.jsonl", "new.jsonl --from m", "new.jsonl --replace"):
        ssvae(f"train {line} --out m")


def test_damaged_rules_stop_training_until_they_are_reset(ssvae):
    next(Path("m").glob("*.rules.json")).write_text("{")
    assert "--reset" in ssvae("train a.jsonl --out m --replace", status=2)
    ssvae("threshold m --reset")
    ssvae("train a.jsonl --out m")


def test_python_keeps_rules_through_fit_and_save_unless_they_are_reset(ssvae, make_corpus):
    texts, labels, _ = zip(*make_corpus(), strict=True)
    for classifier in (TextClassifier.load("m"), TextClassifier(start_from="m")):
        (kept,) = classifier.fit(texts, labels).trained_model_.rules
        assert (kept.label, kept.status) == ("space", "promised") and kept.threshold < STALE
    with pytest.warns(match="Kept a rule: 'space'"):
        TextClassifier().fit(texts, labels).save("m")
    assert targets("m") == [("space", 0.8, True)]
    classifier.reset_threshold("space")
    classifier.fit(texts, labels).save("m")
    assert targets("m") == []


def suggested_command(ssvae, sheet):
    return shlex.split(ssvae(f"suggest m new.jsonl --count 4 --out {sheet}").splitlines()[-1])[1:]


def test_the_command_of_suggest_has_the_earlier_files_and_only_a_chosen_lack_of_encoder(ssvae):
    Path("pool.txt").write_text("butter orbit\n")
    ssvae("train '*a.jsonl' --unlabeled pool.txt --out m")
    command = suggested_command(ssvae, "1.csv")
    assert command[:6] == shlex.split("train a.jsonl new.jsonl 1.csv --out=m --unlabeled=pool.txt")
    assert not any(word.startswith(("--encoder", "--from")) for word in command)
    ssvae(shlex.join([*command, "--encoder=none"]))
    again = suggested_command(ssvae, "2.csv")
    assert again[:5] == shlex.split("train a.jsonl 1.csv new.jsonl 2.csv")
    assert "--encoder=none" in again
    assert str(Path.cwd()) not in str(Contents.read(Path("m")).record)


def test_without_the_earlier_files_it_continues_and_keeps_every_class(
    ssvae, monkeypatch, make_corpus, write_examples
):
    rows = [row for row in make_corpus(9, 30, seed=5) if row.label != "space"]
    write_examples(Path("new.jsonl"), rows)
    command = suggested_command(ssvae, "next.csv")
    assert "--from=m" in command
    monkeypatch.setattr(routine, "train_on_examples", ssvae.real_training)
    said = ssvae(shlex.join([*command, "--set=auto.rounds=1"]))
    assert "not shown to meet the rule for 80% precision of 'space'" in said
    model, (texts, labels, _) = load_model("m"), zip(*make_corpus(30, 0, seed=6), strict=True)
    answers = np.array(model.classes)[model.predict(texts).probabilities.argmax(axis=1)]
    assert np.mean(answers == labels) > 0.9
