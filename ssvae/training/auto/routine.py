"""The stages of fitting the default model. Each loops over the learners."""

from typing import TextIO

import numpy as np

from ssvae.evaluation.metrics import brier_score
from ssvae.models.ballot import Ballot
from ssvae.models.committee import Committee
from ssvae.models.model import Basis
from ssvae.models.record import CommitteeRecord
from ssvae.training.auto.learners import LEARNERS, Learner
from ssvae.training.auto.lesson import Lesson
from ssvae.training.auto.panel import Panel
from ssvae.training.auto.pool import sample_pool
from ssvae.training.auto.voting import best_threshold
from ssvae.training.checkpoints import Checkpoints
from ssvae.training.task import Task
from ssvae.training.validation import held_out_of


def fit_committee(
    task: Task, basis: Basis, deadline: float, stream: TextIO | None, checkpoints: Checkpoints
) -> Committee:
    seed, class_count = basis.settings.seed, len(basis.classes)
    pool = sample_pool(task.corpus, task.corpus.counts, class_count, seed)
    folds = task.labeled.folds(class_count, seed)
    lesson = Lesson(task, basis, pool, folds, deadline, stream, checkpoints, CommitteeRecord())
    learners = [kind(lesson) for kind in LEARNERS if kind.is_wanted(lesson)]
    panel = _best_panel(learners, lesson)

    committee = Committee(basis, {}, _ballot(panel, lesson))
    committee.record.committee = lesson.record
    if len(folds.scored):
        predictions = lesson.predictions(panel.held_out)
        committee.held_out = held_out_of(
            task.labeled.take(folds.scored), basis.classes, predictions
        )
        lesson.record.brier = brier_score(predictions.probabilities, lesson.scored)
    while learners:  # Each lets go of its features once it has joined.
        learners.pop(0).join(committee, panel)
    for ballot in filter(None, (committee.ballot, committee.small_ballot)):
        ballot.offset = (ballot.offset + np.log(_class_weights(lesson))).tolist()
    return committee


def _best_panel(learners: list[Learner], lesson: Lesson) -> Panel:
    """With the unlabelled texts, unless the same learners do better on the labels alone."""
    opinions = {each.name: some for each in learners if (some := each.from_labels())}
    baseline = panel = Panel.weigh(opinions, lesson)
    if len(lesson.pool.positions):
        for learner in learners:
            if some := learner.from_pool(panel):
                panel = Panel.weigh(panel.opinions | {learner.name: some}, lesson)
    record = lesson.record
    record.comparison = lesson.compare(baseline.held_out, panel.held_out)
    harmed = record.comparison is not None and record.comparison.gain.value < 0
    record.kept = bool(record.rounds) and not harmed
    return baseline if harmed else panel


def _ballot(panel: Panel, lesson: Lesson) -> Ballot:
    threshold, earlier = best_threshold(panel.held_out, lesson.scored), lesson.task.earlier
    if isinstance(earlier, Committee):
        # Only new labels are scored, and a few of them must not overrule an earlier model's.
        rows = [len(lesson.scored), max(earlier.record.labeled, 1)]
        threshold = float(np.average([threshold, earlier.ballot.threshold], weights=rows))
    offset = [panel.votes.offset] * len(lesson.basis.classes)
    return Ballot(offset=offset, threshold=threshold, at_least_one=lesson.at_least_one)


def _class_weights(lesson: Lesson) -> np.ndarray:
    """Multiplying a class's probability by its weight gives the answer of least weighted error."""
    chosen = lesson.basis.settings.auto.class_weights
    if chosen == "balanced":
        counts = np.maximum(lesson.expected.sum(axis=0), 1)
        return counts.mean() / counts
    return np.array([chosen.get(name, 1.0) for name in lesson.basis.classes])
