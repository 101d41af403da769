"""The default model on long texts and with many labels, beside its peers."""

from dataclasses import replace

from benchmarks.everyday_grids import EVERYDAY_GRIDS
from benchmarks.grid import Column, Grid, Row
from ssvae.features.encoder import pins
from ssvae.settings.tree import NO_ENCODER


def _column(task: str, minutes: int, seeds: int = 1) -> Column:
    return Column(
        f"`{task}`", task, seeds=seeds, choices={"minutes": minutes, "encoder": NO_ENCODER}
    )


def _label_count(count: int) -> Column:
    return _column(f"ag_news-{count}", 5 if count < 8000 else 10)


_TASKS = (
    _column("ag_news-200", 5, seeds=3),
    _column("ag_news-8000", 10, seeds=3),
    _column("imdb-200", 15),
    _column("imdb-2500", 30),
    _column("20news-400", 10, seeds=3),
    _column("relation-1211", 10, seeds=3),
)
_FIRST_SEED = tuple(replace(column, seeds=1) for column in _TASKS)
_SVM = Row("TF-IDF + SVM", baseline="tfidf_svm")
_SELF_TRAINED = Row("the same, self-trained", baseline="self_trained_svm")
_FASTTEXT = Row("fastText", baseline="fasttext")
_AUTO = Row("`auto`, GloVe", uses_vectors=True)
_NO_VECTORS = Row("`auto`", most_seeds=1)

AUTO_GRIDS = EVERYDAY_GRIDS | {
    "peers": Grid(
        rows=(
            _SVM,
            _SELF_TRAINED,
            _FASTTEXT,
            _NO_VECTORS,
            _AUTO,
            replace(_AUTO, name="its minutes", measure="training_minutes"),
            replace(_AUTO, name="its calibration error", measure="ece"),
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
    "label_counts": Grid(
        rows=(_SVM, _SELF_TRAINED, _FASTTEXT, _NO_VECTORS),
        columns=tuple(map(_label_count, (40, 200, 1000, 8000))),
    ),
    "encoder": Grid(
        rows=(
            Row(
                "e5-small + logistic regression",
                {"peer": "logistic", "name": pins.E5},
                baseline="pretrained",
            ),
            Row("`auto --encoder`", {"encoder": pins.E5}),
        ),
        columns=(
            replace(_FIRST_SEED[0], choices={"minutes": 5, "auto": {"encoded_rows": 3000}}),
            *(
                replace(
                    column,
                    test_rows=2000,
                    choices=column.choices | {"auto": {"encoded_rows": rows}},
                )
                for column, rows in zip(_FIRST_SEED[2:4], (600, 0), strict=True)
            ),
        ),
    ),
}
