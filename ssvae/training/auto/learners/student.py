"""N-grams that learn the whole committee's answers, and are used without it."""

from collections.abc import Mapping
from typing import cast

import numpy as np

from ssvae.models.committee import Committee
from ssvae.training.auto.learners.learner import Learner
from ssvae.training.auto.learners.ngrams import USUAL_VOTE, NgramLearner
from ssvae.training.auto.lesson import Lesson
from ssvae.training.auto.panel import Opinion, Panel
from ssvae.training.auto.ridge import Linear, NgramRidge
from ssvae.training.auto.self_training import Fits, SelfTraining
from ssvae.training.auto.voting import probabilities_of

# Halfway to hard labels: the runner-up still teaches, but the long tail of classes does not.
SHARPNESS = 2.0
ITERATIONS = 12


class StudentLearner(Learner):
    name = "student"

    @classmethod
    def is_wanted(cls, lesson: Lesson) -> bool:
        return lesson.basis.settings.named_encoder is not None

    def __init__(self, lesson: Lesson, others: Mapping[str, Learner]) -> None:
        super().__init__(lesson, others)
        self.features = cast(NgramLearner, others[NgramLearner.name]).features

    def join(self, committee: Committee, panel: Panel) -> None:
        lesson = self.lesson
        opinions = panel.opinions[NgramLearner.name]
        if len(panel.pool[0]):
            taught = distil(lesson.cross_validation, self.features.ridge, panel.pool)
            opinions = [Opinion(taught, USUAL_VOTE)]
        alone = Panel({self.name: opinions}, lesson)
        committee.members[self.name] = self.features.member(alone.summed(self.name))
        committee.small_ballot = alone.ballot()
        committee.small_held_out = lesson.answers(alone.unseen)
        if comparison := lesson.compare(panel.unseen, alone.unseen):
            lesson.record.small_accuracy = comparison.after


def distil(training: SelfTraining, solver: NgramRidge, teacher: list[np.ndarray]) -> Fits:
    """Fit on the labels, and on each fit's `teacher`: calibrated logits of the pool's first rows.

    Every such row is used, with no quotas: the student is to agree with the teacher.
    """

    def fit_one(index: int, rows: np.ndarray, members: np.ndarray, weights: np.ndarray) -> Linear:
        chances = probabilities_of(SHARPNESS * teacher[index], training.multi_label)
        taught = training.with_guesses(rows, members, weights, np.arange(len(chances)), chances)
        return solver.solve(*taught, ITERATIONS)

    return training.cross_fit(solver.features, fit_one)
