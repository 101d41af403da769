"""The default model on long texts, with many labels and on hard tasks, beside its peers."""

from dataclasses import replace

from benchmarks.everyday_grids import EVERYDAY_GRIDS
from benchmarks.grid import Column, Grid, Row
from ssvae.settings.tree import NO_ENCODER


def _column(task: str, minutes: int, seeds: int = 1) -> Column:
    return Column(
        f"`{task}`", task, seeds=seeds, choices={"minutes": minutes, "encoder": NO_ENCODER}
    )


def _with_encoder(task: str, minutes: int, pool: int, test_rows: int | None = None) -> Column:
    """The clock would decide how much of the `pool` the encoder reads."""
    choices = {"minutes": minutes, "auto": {"encoded_rows": pool}}
    return Column(f"`{task}`", task, choices=choices, test_rows=test_rows)


def _hard(task: str, seeds: int = 1) -> Column:
    return Column(f"`{task}`", task, seeds=seeds, choices={"minutes": 15})


def _fine_tuned(name: str, unlabeled: int) -> Row:
    return Row(name, {"auto": {"fine_tune": True, "fine_tuning": {"unlabeled_texts": unlabeled}}})


_FROZEN = Row("frozen", {"auto": {"fine_tune": False}})
_TASKS = (
    _column("ag_news-200", 5, seeds=3),
    _column("ag_news-8000", 10, seeds=3),
    _column("imdb-200", 15),
    _column("imdb-2500", 30),
    _column("20news-400", 10, seeds=3),
    _column("relation-1211", 10, seeds=3),
)
_HARD_TASKS = (
    _hard("irony-300+random", seeds=3),
    _hard("food_recalls-200+random", seeds=3),
    _hard("emotion-1000+random"),
    _hard("fomc-1000+random"),
    _with_encoder("relation-1211", 15, 2000),
    replace(_hard("nlupp_banking-300", seeds=3), measure="f1_error"),
    replace(_with_encoder("terms_en-1000", 15, 2000), measure="f1_error"),
)
_SVM = Row("TF-IDF + SVM", baseline="tfidf_svm")
_SELF_TRAINED = Row("the same, self-trained", baseline="self_trained_svm")
_FASTTEXT = Row("fastText", baseline="fasttext")
_NO_VECTORS = Row("ssvae, no encoder", most_seeds=1)

AUTO_GRIDS = EVERYDAY_GRIDS | {
    "peers": Grid(
        rows=(
            _SVM,
            _SELF_TRAINED,
            _FASTTEXT,
            _NO_VECTORS,
        ),
        columns=_TASKS,
    ),
    "multi_label": Grid(
        rows=(_SVM, _NO_VECTORS),
        columns=tuple(
            replace(_column(task, 10), heading=heading.format(task), measure=measure)
            for task in ("reuters-800", "reuters-all")
            for heading, measure in (("`{}`, micro F1", "micro_f1"), ("macro F1", "macro_f1"))
        ),
    ),
    "hard": Grid(
        rows=(_FROZEN, Row("**ssvae**")),
        columns=_HARD_TASKS,
        transposed=True,
    ),
    "fine_tuning": Grid(
        rows=(
            _FROZEN,
            _fine_tuned("on the labels", 0),
            _fine_tuned("with the term", 4800),
        ),
        columns=(_hard("hwu-640"), _hard("emotion-1000+random")),
        transposed=True,
    ),
    "encoder": Grid(
        rows=(_SVM, Row("**ssvae**"), Row("`--small`", measure="small_error")),
        columns=(
            _with_encoder("ag_news-200", 5, 5000),
            _with_encoder("ag_news-8000", 10, 1000),
            _with_encoder("imdb-200", 15, 600, test_rows=1000),
            _with_encoder("imdb-2500", 30, 300, test_rows=1000),
            _with_encoder("20news-400", 10, 2000, test_rows=2000),
            _with_encoder("relation-1211", 10, 2000),
        ),
    ),
}
