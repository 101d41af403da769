"""The tables of the SSVAE paper and of the NVDM poster, beside the figures that they print.

Most runs are measured in epochs, so that a figure does not depend on the machine's speed.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks.grid import Choices, Column, Grid, Published, Row
from ssvae.cli.options import read_config

# An epoch of the labelled rows alone is a few steps.
_LABELS_ONLY: Choices = {"supervised": True, "epochs": 8}
_HEADINGS = {
    "kl": "KL, nats",
    "ece": "calibration error",
    "raw_ece": "with no temperature",
    "training_minutes": "minutes",
}
IMDB_RECIPE = read_config(Path(__file__).with_name("imdb.toml"))


def _ssvae(name: str, outer: Choices | None = None, **choices: Any) -> Row:
    # The paper's decoder has no label-to-word bias. With one, even the vanilla cell sees the label.
    choices = {"label_bias": False, **choices}
    return Row(name, {"model": "ssvae", "ssvae": choices, **(outer or {})}, uses_vectors=True)


def _nvdm(name: str, **choices: Any) -> Row:
    return Row(name, {"model": "nvdm", "nvdm": choices})


def _measures(column: Column, *measures: str) -> tuple[Column, ...]:
    return tuple(
        replace(column, heading=_HEADINGS.get(name, name.replace("_", " ")), measure=name)
        for name in measures
    )


_LSTM = _ssvae("LSTM", _LABELS_ONLY)
_VANILLA = _ssvae("SSVAE-vanilla", decoder="vanilla")
_SSVAE_II = _ssvae("SSVAE-II")
_AG_NEWS_200 = Column("`ag_news-200`", "ag_news-200", seeds=3, choices={"epochs": 1})
_AG_NEWS_8000 = Column("`ag_news-8000`", "ag_news-8000", choices={"epochs": 2})
_SELF_ATTENTION: Choices = {"classifier": "attention", "decoder": "clstm1", "estimator": "s2"}
_NEWS_BOW: Choices = {"epochs": 100}
_IMDB: Choices = {"epochs": 8}
_REUTERS: Choices = {"epochs": 30}

PAPER_GRIDS = {
    "ag_news": Grid(
        rows=(
            _LSTM,
            _VANILLA,
            _ssvae("SSVAE-I", decoder="clstm1"),
            _SSVAE_II,
            _ssvae("SSVAE-II, S1", estimator="s1", samples=1),
            _ssvae("SSVAE-II, S2", estimator="s2", samples=2),
            _ssvae("LM-LSTM", _LABELS_ONLY, pretraining_epochs=1),
            _ssvae("SSVAE-II, LM", pretraining_epochs=1),
        ),
        columns=(
            _AG_NEWS_200,
            _AG_NEWS_8000,
            Published(
                "paper, 8,000 labels",
                {
                    "LSTM": "12.74",
                    "SSVAE-vanilla": "12.69",
                    "SSVAE-I": "10.22",
                    "SSVAE-II": "9.71",
                    "SSVAE-II, S1": "11.92",
                    "SSVAE-II, S2": "9.89",
                    "LM-LSTM": "9.37",
                    "SSVAE-II, LM": "8.97",
                },
            ),
        ),
        timed_on=_AG_NEWS_8000,
    ),
    "latent": Grid(
        rows=(
            _VANILLA,
            _SSVAE_II,
            _ssvae("SSVAE-vanilla, free bits", decoder="vanilla", free_bits=1),
            _ssvae("SSVAE-II, free bits", free_bits=1),
        ),
        columns=_measures(
            _AG_NEWS_200, "error", "active_units", "kl", "discrimination", "on_label"
        ),
    ),
    "generation": Grid(
        rows=(Row("`--model ssvae --minutes 10`", {"model": "ssvae", "minutes": 10}),),
        columns=_measures(Column("", "ag_news-200"), "error", "on_label", "distinct"),
    ),
    "calibration": Grid(
        rows=(Row("`--model ssvae --epochs 1`", {"model": "ssvae"}),),
        columns=_measures(_AG_NEWS_200, "error", "ece", "raw_ece"),
    ),
    "relation": Grid(
        rows=(
            _ssvae("SelfAtt", _LABELS_ONLY, **_SELF_ATTENTION),
            _ssvae("SSVAE-I", **_SELF_ATTENTION, reweighting=False),
            _ssvae("SSVAE-I, reweighted", **_SELF_ATTENTION, reweighting=True),
            replace(
                _ssvae(
                    "the same, the reward scaled by length",
                    **_SELF_ATTENTION,
                    reweighting=True,
                    per_token_reward=False,
                ),
                most_seeds=1,
            ),
        ),
        columns=(
            Column(
                "`relation-1211`",
                "relation-1211",
                seeds=3,
                choices={"preset": "sparse", "epochs": 2},
            ),
            Published(
                "paper", {"SelfAtt": "27.2", "SSVAE-I": "20.6", "SSVAE-I, reweighted": "19.0"}
            ),
        ),
    ),
    "imdb": Grid(
        rows=(
            Row(
                "the classifier, on the labels alone",
                _LABELS_ONLY | {"epochs": 5, "ssvae": {"pretraining_epochs": 0}},
                uses_vectors=True,
            ),
            *(
                Row(f"the recipe, `--minutes {minutes}`", {"minutes": minutes}, uses_vectors=True)
                for minutes in (10, 20, 90)
            ),
        ),
        columns=_measures(
            Column("", "imdb-2500", choices=IMDB_RECIPE),
            *("training_minutes", "error", "ece", "discrimination"),
        ),
    ),
    "poster": Grid(
        rows=(
            Row("TF-IDF + SVM", baseline="tfidf_svm", most_seeds=1),
            Row("MLP", baseline="mlp", most_seeds=1),
            _nvdm("NVDM + SVM", classifier="svm"),
            _nvdm("NVDM + MLP"),
        ),
        columns=(
            Column("`20news_bow-all`", "20news_bow-all", "accuracy", seeds=3, choices=_NEWS_BOW),
            Published(
                "poster",
                {"TF-IDF + SVM": "38.8", "MLP": "43.7", "NVDM + SVM": "48.2", "NVDM + MLP": "53.1"},
            ),
            Column("`imdb-all`", "imdb-all", "accuracy", choices=_IMDB),
            Published(
                "poster",
                {"TF-IDF + SVM": "72.4", "MLP": "78.3", "NVDM + SVM": "82.5", "NVDM + MLP": "83.9"},
            ),
            Column("`reuters-all`, micro F1", "reuters-all", "micro_f1", choices=_REUTERS),
            Column("macro F1", "reuters-all", "macro_f1", choices=_REUTERS),
        ),
    ),
    "perplexity": Grid(
        rows=(
            Row("LDA, 50 topics", {"topics": 50}, baseline="lda"),
            Row("LDA, 200 topics", {"topics": 200}, baseline="lda"),
            _nvdm("NVDM, 50 latents", classifier="svm"),
            _nvdm("NVDM, 200 latents", classifier="svm", latent_dim=200),
            _nvdm("NVDM + MLP, 50 latents"),
        ),
        columns=(
            Column("`20news_bow-all`", "20news_bow-all", "perplexity", choices=_NEWS_BOW),
            Published(
                "poster",
                {
                    "LDA, 50 topics": "1091",
                    "LDA, 200 topics": "1058",
                    "NVDM, 50 latents": "907",
                    "NVDM + MLP, 50 latents": "892",
                },
            ),
        ),
    ),
}
