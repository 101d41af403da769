import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from release_tests.releases import FORMAT_2

from ssvae.base.errors import InputError
from ssvae.cli import main
from ssvae.cli.options import tomllib
from ssvae.data.examples import DataSummary
from ssvae.features.encoder import pins
from ssvae.features.encoder.cache import CachedEncoder
from ssvae.models.predictions import Predictions
from ssvae.settings.presets import make_settings
from ssvae.settings.tree import Range
from ssvae.training.corpus import build_corpus
from ssvae.training.preparing import prepare
from ssvae.tuning import features, hypermodel, scoring
from ssvae.tuning.space import DEFAULT_SPACES, Space, with_chosen_encoder

TINY_BERT = FORMAT_2 / "bert"
SUMMARY = DataSummary.of(["a", "b", "a", "b", None])
DEFAULTS = prepare(make_settings(), SUMMARY).auto


def space_of(**choices):
    return Space.of(make_settings(choices), SUMMARY)


@pytest.fixture
def tune(tmp_path, monkeypatch, capsys, make_corpus, write_examples):
    """Runs `ssvae tune`, and returns its table's rows."""
    monkeypatch.chdir(tmp_path)
    write_examples(Path("data.jsonl"), make_corpus())

    def tune(options):
        assert main(["tune", "data.jsonl", "--out", "search", *options.split()]) == 0
        return rows_of(capsys.readouterr().out)

    return tune


def best_settings():
    return prepare(make_settings(tomllib.loads(Path("search/best.toml").read_text())), SUMMARY)


def rows_of(output):
    return [line.replace(" (defaults)", "").split() for line in output.splitlines()[1:-1]]


@pytest.fixture
def trials(monkeypatch):
    """Scores trials by a formula, in which the best penalty is 2. Lists their arguments."""
    seen = []

    def score(corpus, settings, minutes, saving):
        seen.append((settings, saving))
        return np.full(4, abs(np.log(settings.auto.penalty / 2)) - (saving > 1))

    monkeypatch.setattr(hypermodel, "score_trial", score)
    return seen


def test_the_space_keeps_what_the_user_set_and_holds_the_defaults():
    asked = {"dropout": False, "units": {"min": 8, "max": 16}, "label_bias": [False], "alpha": [1]}
    space = space_of(
        model="ssvae",
        ssvae={"alpha": 3},
        training={"learning_rate": 0.1},
        tune={"space": {"ssvae": asked}},
    )
    assert space.dimensions == {
        "ssvae.units": Range(min=8, max=64),
        "ssvae.label_bias": [True, False],
        "ssvae.alpha": [3.0, 1.0],
    }
    plain = space_of(supervised=True, encoder="none", auto={"head": {"alpha": 2}})
    assert list(plain.dimensions) == ["auto.head.noise", "auto.penalty", "auto.piece_weight"]


def test_the_encoder_is_searched_unless_the_user_chose_it():
    def encoders(settings, name):
        return Space.of(with_chosen_encoder(settings, name), SUMMARY).choices("encoder")

    assert encoders(make_settings(), pins.MPNET) == [pins.MPNET, pins.MINILM, pins.E5]
    other = [pins.MULTILINGUAL_MINILM, pins.MULTILINGUAL_MPNET]
    assert encoders(make_settings(), other[0]) == other
    assert encoders(make_settings({"encoder": pins.E5}), pins.E5) == [pins.E5]


@pytest.mark.parametrize(
    ("model", "space", "message"),
    [
        ("auto", {"ssvae": {"units": [8]}}, "cannot vary ssvae.units"),
        ("ssvae", {"ssvae": {"unit": [8]}}, "no setting 'ssvae.unit'"),
        ("ssvae", {"ssvae": {"dropout": [0.5, 2]}}, "ssvae.dropout cannot be 2"),
        ("ssvae", {"ssvae": {"units": {"low": 1}}}, "takes a list of choices"),
        ("auto", {"auto": {"layers": {"min": 1, "max": 4}}}, "takes a list of choices"),
        ("ssvae", {"ssvae": {"label_bias": {"min": 0, "max": 1}}}, "not a number"),
        ("ssvae", {"training": {"weight_decay": {"min": 1, "max": 2, "log": True}}}, "log = true"),
        ("nvdm", {"text": {"vocabulary_size": [10]}}, "cannot vary"),
    ],
)
def test_a_bad_space_is_refused(model, space, message):
    with pytest.raises(InputError, match=message):
        space_of(model=model, tune={"space": space})


@pytest.mark.parametrize("search", ["greedy", "bayesian", "hyperband", "random"])
def test_a_search_starts_from_the_defaults_and_saves_its_best_whole_trial(tune, trials, search):
    count = {"greedy": 12, "hyperband": 20}.get(search, 6)
    rows = tune(f"--search {search} --trials {count} --seed 3")
    assert trials[0][0].auto == DEFAULTS
    assert len(rows) == len(trials)
    assert {saving for _, saving in trials} == ({1, 3, 9} if search == "hyperband" else {1})
    whole = [settings.auto for settings, saving in trials if saving == 1]
    best = min(whole, key=lambda auto: abs(np.log(auto.penalty / 2)))
    assert best != DEFAULTS and f"auto.penalty={best.penalty:.3g}" in rows[0]
    saved = best_settings()
    assert (saved.auto, saved.seed) == (best, 3)


def test_a_trial_that_is_ahead_only_by_noise_does_not_replace_the_defaults(tune, monkeypatch):
    def score(corpus, settings, minutes, saving):
        return np.array([0.5] * 4 if settings.auto == DEFAULTS else [0, 0.9, 0, 0.9])

    monkeypatch.setattr(hypermodel, "score_trial", score)
    assert [(row[0], row[2]) for row in tune("--trials 2")] == [("1", "0.5000"), ("2", "0.4500")]
    assert best_settings().auto == DEFAULTS


def test_fine_tuning_is_judged_on_its_one_fold_and_only_if_there_is_time(tune, monkeypatch):
    def score(corpus, settings, minutes, saving):
        return np.array([0.5, 0.5] if settings.auto.fine_tune is True else [0.6, 0.6, 0, 0])

    monkeypatch.setattr(hypermodel, "score_trial", score)
    others = DEFAULT_SPACES["auto"].keys() - {"auto.fine_tune"}
    options = f"--encoder {TINY_BERT} " + " ".join(
        f"--set tune.space.{key}=false" for key in others
    )
    assert tune(options)[0] == ["2", "100%", "0.2000", "auto.fine_tune=true"]
    assert best_settings().auto.fine_tune is True
    assert tune(f"{options} --set tune.trial_minutes=30")[1][2] == "none"


def test_from_a_cold_cache_every_trial_has_the_rows_that_there_was_time_for(
    tune, monkeypatch, tmp_path, make_corpus, write_examples
):
    """Each text takes a second, and half of the search's five minutes are for reading."""
    clock, seen, other = [0.0], [], shutil.copytree(TINY_BERT, tmp_path / "other")

    def encode(self, texts, encode=CachedEncoder.encode):
        clock[0] += len(texts)
        return encode(self, texts)

    def score(corpus, settings, minutes, saving):
        pool = [text.decode() for batch in corpus.unlabeled_texts for text in batch.numpy()]
        assert corpus.encoded.keys() == {*corpus.labeled_texts, *pool}
        seen.append((settings.encoder, len(corpus.labels), corpus.counts.unlabeled_rows))
        return np.ones(4)

    monkeypatch.setenv("SSVAE_CACHE", str(tmp_path / "cold"))
    monkeypatch.setattr(features, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    monkeypatch.setattr(CachedEncoder, "encode", encode)
    monkeypatch.setattr(CachedEncoder, "seconds_a_text", lambda self, texts: 1.0)
    monkeypatch.setattr(hypermodel, "score_trial", score)
    write_examples(Path("data.jsonl"), make_corpus(60, 600))
    options = f"--encoder {TINY_BERT} --set tune.space.encoder=['{other}']"
    tune(f"{options} --minutes 5 --trials 2")
    tune(f"{options} --minutes 50 --trials 3")  # It resumes, and its scores must compare.
    assert (seen, clock) == ([(str(TINY_BERT), 60, 192 - 60)] * 3, [192])

    seen.clear()
    tune(f"{options} --minutes 50 --trials 2 --seed 1")
    assert seen == [(str(TINY_BERT), 60, 600), (str(other), 60, 600)]


def test_it_resumes_after_an_interruption_unless_the_data_has_changed(tune, trials, monkeypatch):
    def interrupt_the_third(*arguments, score=hypermodel.score_trial):
        if len(trials) == 2:
            raise KeyboardInterrupt
        return score(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(hypermodel, "score_trial", interrupt_the_third)
        assert main(["tune", "data.jsonl", "--out", "search"]) == 130
    assert sorted(row[0] for row in tune("--trials 4")) == ["1", "2", "3", "4"]
    assert len(trials) == 4
    Path("data.jsonl").write_text(Path("data.jsonl").read_text().replace("orbit", "moon"))
    assert len(tune("--minutes 1e-9")) == 1


def test_settings_that_fail_are_reported_but_a_bug_stops_the_search(tune, monkeypatch):
    def failing_with(error):
        def score(corpus, settings, minutes, saving):
            if settings.auto != DEFAULTS:
                raise error
            return np.ones(4)

        monkeypatch.setattr(hypermodel, "score_trial", score)

    failing_with(InputError("the loss is no longer finite"))
    assert [row[2] for row in tune("--trials 5")] == ["1.0000", *["none"] * 4]
    failing_with(ZeroDivisionError())
    with pytest.raises(ZeroDivisionError):
        tune("--trials 6")


def test_each_row_is_scored_by_a_model_that_never_saw_it(make_corpus, tmp_path, monkeypatch):
    class Memoriser:
        def __init__(self, corpus, settings):
            self.classes, self.seen = sorted(set(corpus.labels)), corpus.labeled_texts
            assert len(self.seen) == len(corpus.labels) == 40

        def predict(self, texts):
            assert not any(text in self.seen for text in texts)
            return Predictions(np.tile([0.5, 0.5, 0.0], (len(texts), 1)), None)

    monkeypatch.setattr(scoring, "train", Memoriser)
    settings = space_of(model="nvdm").settings({})
    corpus = build_corpus(make_corpus(), settings, tmp_path)
    assert scoring.score_trial(corpus, settings, 1, 1).mean() == pytest.approx(
        (0.5 + 0.5 + 1.5) / 3
    )


def test_a_network_that_learns_scores_better(tune, monkeypatch):
    monkeypatch.setattr(scoring, "NETWORK_FOLDS", 2)
    fixed = "--set nvdm.alpha=30 --set nvdm.dropout=0 --set nvdm.latent_dim=8"
    rates = "--set training.learning_rate=1e-7 --set tune.space.training.learning_rate=[0.02]"
    rows = tune(f"--model nvdm --epochs 8 --search random {fixed} {rates}")
    assert [row[3:] for row in rows] == [["training.learning_rate=0.02"], []]
    assert float(rows[0][2]) < 0.3 < float(rows[1][2])


def test_a_chief_gives_trials_to_a_worker(tune, capsys):
    with Path("data.jsonl").open("a") as file:  # With no wrong label, every score would be 0.
        file.write('{"text": "orbit rocket comet", "label": "music"}\n')
    with socket.create_server(("127.0.0.1", 0)) as free:
        cluster = {"KERASTUNER_ORACLE_IP": "127.0.0.1"}
        cluster["KERASTUNER_ORACLE_PORT"] = str(free.getsockname()[1])
    arguments = ["tune", "data.jsonl", "--out=shared", "--trials=2"]
    chief = subprocess.Popen(
        [sys.executable, "-m", "ssvae", *arguments],
        env=os.environ | cluster | {"KERASTUNER_TUNER_ID": "chief"},
        stdout=subprocess.PIPE,
        text=True,
    )
    try:
        with mock.patch.dict(os.environ, cluster, KERASTUNER_TUNER_ID="worker0"):
            assert (main(arguments), capsys.readouterr().out) == (0, "")
        table = chief.communicate(timeout=60)[0]
    finally:
        chief.kill()
    assert chief.returncode == 0
    scores = [float(row[2]) for row in rows_of(table)]
    assert len(scores) == 2 and all(0 < score < 0.3 for score in scores)
    assert Path("shared/best.toml").exists()


def test_a_corpus_keeps_the_chosen_rows_with_their_texts(tmp_path, make_corpus):
    corpus = build_corpus(make_corpus(6, 1100), make_settings(), tmp_path)
    some = scoring.with_rows(corpus, np.array([1, 4]), np.array([1099, 3, 511]))
    assert (some.labels, some.counts.unlabeled_rows) == (["music", "music"], 3)
    for name in ("unlabeled", "unlabeled_texts"):
        whole, kept = (
            [row for batch in getattr(each, name) for row in batch.numpy()]
            for each in (corpus, some)
        )
        assert list(map(str, kept)) == [str(whole[row]) for row in (3, 511, 1099)]
