"""The stages of fitting the default model. Each loops over the learners."""

from typing import TextIO

import numpy as np

from ssvae.base.errors import InputError
from ssvae.base.wording import listed
from ssvae.evaluation.metrics import brier_score
from ssvae.models.committee import Committee
from ssvae.models.model import Basis
from ssvae.models.record import CommitteeRecord
from ssvae.training.auto.learners import LEARNERS, Learner
from ssvae.training.auto.lesson import Lesson
from ssvae.training.auto.panel import Panel
from ssvae.training.auto.pool import sample_pool
from ssvae.training.checkpoints import Checkpoints
from ssvae.training.footprints import record_footprints
from ssvae.training.task import Task


def fit_committee(
    task: Task, basis: Basis, deadline: float, stream: TextIO | None, checkpoints: Checkpoints
) -> Committee:
    seed, class_count = basis.settings.seed, len(basis.classes)
    pool = sample_pool(task.corpus, task.corpus.counts, class_count, seed)
    folds = task.labeled.folds(class_count, seed)
    lesson = Lesson(task, basis, pool, folds, deadline, stream, checkpoints, CommitteeRecord())
    _require_something_to_learn(lesson)
    learners: dict[str, Learner] = {}
    for kind in LEARNERS:
        if kind.is_wanted(lesson):
            learners[kind.name] = kind(lesson, learners)
    panel = _best_panel(list(learners.values()), lesson)

    committee = Committee(basis, {}, panel.ballot())
    committee.record.committee = lesson.record
    lesson.record.correction = dict(zip(basis.classes, panel.correction.tolist(), strict=True))
    committee.held_out = lesson.answers(committee.ballot.calibrated(panel.shipped).numpy())
    if len(folds.scored):
        probabilities = lesson.predictions(panel.unseen).probabilities
        lesson.record.brier = brier_score(probabilities, lesson.scored)
    if len(on_pool := panel.pool[-1]):
        committee.on_pool = committee.ballot.predictions(on_pool, basis.multi_label)
    for name in list(learners):  # Each lets go of its features once it has joined.
        learners.pop(name).join(committee, panel)
    committee.weigh_classes(_class_weights(lesson))
    if committee.small_ballot is not None:
        record_footprints(committee, task.corpus.some_texts())
    return committee


def _require_something_to_learn(lesson: Lesson) -> None:
    if len(lesson.expected):
        return
    if unnamed := np.delete(lesson.basis.classes, lesson.class_texts.classes).tolist():
        raise InputError(
            f"no row has a label, and the names {listed(unnamed)} are not words: label some rows, "
            "or give these classes a description in --classes"
        )


def _best_panel(learners: list[Learner], lesson: Lesson) -> Panel:
    """With the unlabelled texts, unless the same learners do better on the labels alone."""
    opinions = {each.name: some for each in learners if (some := each.from_labels())}
    baseline = panel = Panel(opinions, lesson)
    if len(lesson.pool.positions):
        for learner in learners:
            if some := learner.from_pool(panel):
                panel = Panel(panel.opinions | {learner.name: some}, lesson)
    record = lesson.record
    record.comparison = lesson.compare(baseline.unseen, panel.unseen)
    harmed = _did_harm(record, panel)
    record.kept = record.used_pool and not harmed
    return baseline if harmed else panel


def _did_harm(record: CommitteeRecord, panel: Panel) -> bool:
    """With an encoder, or a skew that the labels lack, they nearly always help.

    Then the noise of a few rows must not decide.
    """
    if record.comparison is None:
        return False
    gain = record.comparison.gain
    return (gain.high if record.taught or panel.mixture else gain.value) < 0


def _class_weights(lesson: Lesson) -> np.ndarray:
    """Multiplying a class's probability by its weight gives the answer of least weighted error."""
    chosen = lesson.basis.settings.auto.class_weights
    if chosen == "balanced":
        counts = np.maximum(lesson.expected.sum(axis=0), 1)
        return counts.mean() / counts
    return np.array([chosen.get(name, 1.0) for name in lesson.basis.classes])
