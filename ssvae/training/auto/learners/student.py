"""N-grams that learn the whole committee's answers, and are used without it."""

from collections.abc import Mapping
from typing import cast

from ssvae.models.committee import Committee
from ssvae.training.auto.distilling import distil
from ssvae.training.auto.learners.learner import Learner
from ssvae.training.auto.learners.ngrams import USUAL_VOTE, NgramLearner
from ssvae.training.auto.lesson import Lesson
from ssvae.training.auto.panel import FEWEST_ROWS, Opinion, Panel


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
            taught = distil(lesson.cross_validation, self.features.ridge, panel.pool, panel.mixture)
            # Only the self-trained n-grams have seen the texts that the encoder had no time for.
            others = [opinions[-1].fits] if lesson.record.rounds and lesson.record.kept else []
            vote = USUAL_VOTE / (1 + len(others))
            # They have learnt the pool's shares, which only held-out rows can take back.
            mixture = panel.mixture if len(lesson.scored) >= FEWEST_ROWS else None
            opinions = [Opinion(fits, vote, mixture) for fits in (taught, *others)]
        alone = Panel({self.name: opinions}, lesson)
        committee.members[self.name] = self.features.member(alone.summed(self.name))
        committee.small_ballot = ballot = alone.ballot()
        committee.small_held_out = lesson.answers(ballot.calibrated(alone.shipped).numpy())
