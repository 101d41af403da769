"""The default model on short texts, with many or skewed classes and labels drawn as people draw."""

from dataclasses import replace

from benchmarks.grid import Choices, Column, Grid, Row
from ssvae.features.encoder import pins
from ssvae.settings.presets import merged
from ssvae.settings.tree import NO_ENCODER

_CHOICES: Choices = {"minutes": 5}


def _column(task: str) -> Column:
    return Column(f"`{task}`", task, seeds=3, choices=_CHOICES)


_CLINC = _column("clinc-500+stray")
EVERYDAY_TASKS = (
    _column("hwu-300+random"),
    _column("hwu-640"),
    _CLINC,
    _column("stackoverflow-200+skew+random"),
    _column("stackoverflow-100+skew+even"),
    _column("emotion-300+random"),
    replace(_column("sentiment_es-300+random"), peer_encoder=pins.MULTILINGUAL_MPNET),
    # The clock would decide how many of these longer texts the encoder reads.
    replace(
        _column("ag_news-40+skew+even"),
        choices=merged(_CHOICES, {"auto": {"encoded_rows": 3000}}),
        test_rows=2000,
        peer_encoder=pins.E5,
    ),
)
_SVM = Row("word + character SVM", baseline="word_and_character_svm")
# The peers get the encoder that the default chooses.
_LOGISTIC = Row("logistic", {"peer": "logistic", "name": pins.MPNET}, baseline="pretrained")
_DEFAULT = Row("**ssvae**")

EVERYDAY_GRIDS = {
    "everyday": Grid(
        (_SVM, _LOGISTIC, _DEFAULT, Row("`--small`", measure="small_error")),
        EVERYDAY_TASKS,
        transposed=True,
    ),
    "minilm": Grid(
        (
            Row("SetFit", {"peer": "setfit", "name": pins.MINILM}, "pretrained", most_seeds=1),
            Row("**ssvae**", {"encoder": pins.MINILM}, most_seeds=1),
        ),
        (*EVERYDAY_TASKS[:2], EVERYDAY_TASKS[3]),
        transposed=True,
    ),
    "mpnet": Grid(
        (
            Row("SetFit", {"peer": "setfit", "name": pins.MPNET}, "pretrained", most_seeds=1),
            replace(_DEFAULT, most_seeds=1),
        ),
        EVERYDAY_TASKS[:1],
        transposed=True,
    ),
    "everyday_no_encoder": Grid(
        (_SVM, Row("`--encoder none`", {"encoder": NO_ENCODER})), EVERYDAY_TASKS, transposed=True
    ),
    "no_labels": Grid(
        (_DEFAULT, Row("`--small`", measure="small_error")),
        (_column("hwu-0"), _column("stackoverflow-0")),
        transposed=True,
    ),
    "in_scope": Grid((Row("AUROC of `in_scope`", measure="auroc"),), (_CLINC,)),
}
