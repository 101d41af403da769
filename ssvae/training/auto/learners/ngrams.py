"""N-grams, which learn from the other members, and from their own surest guesses."""

from collections.abc import Mapping
from dataclasses import replace

from ssvae.models.committee import Committee
from ssvae.models.members import NgramMember
from ssvae.training.auto.distilling import distil
from ssvae.training.auto.inheritance import inherit
from ssvae.training.auto.learners.learner import Learner
from ssvae.training.auto.lesson import Lesson
from ssvae.training.auto.ngram_features import NgramFeatures
from ssvae.training.auto.panel import FEWEST_ROWS, Opinion, Panel
from ssvae.training.auto.self_training import Fits
from ssvae.training.auto.shares import Mixture
from ssvae.training.auto.word_centres import skew_by_words
from ssvae.training.progress_bar import ProgressBar
from ssvae.training.schedule import part_way

# What calibration usually makes of a ridge regression's scores.
USUAL_VOTE = 3.0
# If the other members have taught them this much of it, self-training would add only its errors.
ENOUGH_OF_THE_POOL = 2 / 3
# Of the time that is left.
SELF_TRAINING_AT_MOST = 0.8


class NgramLearner(Learner):
    name = "ngrams"

    def __init__(self, lesson: Lesson, others: Mapping[str, Learner]) -> None:
        super().__init__(lesson, others)
        task = lesson.task
        members = task.earlier.voters.values() if isinstance(task.earlier, Committee) else ()
        earlier = next((each for each in members if isinstance(each, NgramMember)), None)
        self.features = NgramFeatures(lesson, earlier)
        self.solver = self.features.ridge
        self.usual_vote = USUAL_VOTE / (1 + len(others))
        self.inherited: Fits | None = None
        self.inheritance = None
        if earlier is not None:
            self.inheritance = inherit(earlier, self.features.blank, task, self.solver.features)

    def from_labels(self) -> list[Opinion]:
        training = self.lesson.cross_validation
        self.start = training.fit(self.solver)
        if self.inheritance is not None:
            self.inherited = training.inherited(self.solver, self.start, self.inheritance)
        return self._opinions()

    def from_pool(self, panel: Panel) -> list[Opinion]:
        lesson, taught = self.lesson, []
        read = len(panel.pool[0])
        if len(panel.opinions) > 1 and read:
            taught.append(distil(lesson.cross_validation, self.solver, panel.pool, panel.mixture))
            lesson.record.taught = True
            if (
                read >= ENOUGH_OF_THE_POOL * len(lesson.pool.positions)
                and not lesson.basis.multi_label
            ):
                lesson.record.needs_rounds = False
                return self._opinions(*taught)
        guide = taught[0] if taught else self.start
        if self.inherited and self.inheritance and self.inheritance.share > 0.5:
            guide = self.inherited
        found = None if taught else self._skew()
        mixture = panel.mixture or found
        training = replace(lesson.cross_validation, shares=mixture.quotas if mixture else None)
        rounds = lesson.basis.settings.auto.rounds
        deadline = part_way(lesson.deadline, SELF_TRAINING_AT_MOST)
        with ProgressBar("self-training", lesson.stream) as bar:
            improved, lesson.record.rounds = training.improve(
                self.solver, guide, rounds, deadline, lesson.checkpoints, bar.move_to
            )
            bar.move_to(1.0)
        if not lesson.record.rounds:
            return self._opinions(*taught)
        *others, last = self._opinions(*taught, improved)
        return [*others, last._replace(mixture=found)]

    def join(self, committee: Committee, panel: Panel) -> None:
        committee.members[self.name] = self.features.member(panel.summed(self.name))
        self.lesson.record.calibration = panel.votes_of(self.name).sum(), panel.votes.offset

    def _skew(self) -> Mixture | None:
        """They will learn it from their quotas, so held-out rows must be able to take it back."""
        lesson = self.lesson
        if not lesson.may_correct_shares or len(lesson.scored) < FEWEST_ROWS:
            return None
        words, seed = self.solver.pieces.shape[0], lesson.basis.settings.seed
        return skew_by_words(lesson.cross_validation, self.solver.features, words, seed)

    def _opinions(self, *taught: Fits) -> list[Opinion]:
        """The `taught` decide, with an earlier model as far as it alone has seen the labels."""
        opinions, vote = [Opinion(self.start, 0.0)] * bool(taught), self.usual_vote
        if self.inherited and (earlier := self.inheritance):
            opinions.insert(0, Opinion(self.inherited, earlier.scale * earlier.share))
            vote = earlier.scale * (1 - earlier.share)
        deciding = taught or (self.start,)
        return opinions + [Opinion(each, vote / len(deciding)) for each in deciding]
