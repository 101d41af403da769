"""N-grams, which learn from their own surest guesses."""

import tensorflow as tf

from ssvae.models.committee import Committee
from ssvae.models.members import NgramMember
from ssvae.training.auto import hinge, tfidf
from ssvae.training.auto.inheritance import inherit, with_earlier_pairs
from ssvae.training.auto.learners.learner import Learner
from ssvae.training.auto.lesson import Lesson
from ssvae.training.auto.panel import Opinion, Panel
from ssvae.training.auto.ridge import NgramRidge, Solver
from ssvae.training.auto.self_training import Fits
from ssvae.training.progress_bar import ProgressBar
from ssvae.training.schedule import part_way

# What calibration usually makes of a ridge regression's scores.
USUAL_VOTE = 3.0
# Of the time that is left.
SELF_TRAINING_AT_MOST = 0.8


class NgramLearner(Learner):
    name = "ngrams"

    def __init__(self, lesson: Lesson) -> None:
        super().__init__(lesson)
        task, basis = lesson.task, lesson.basis
        token_ids = tf.concat([task.labeled.token_ids, lesson.pool.token_ids], axis=0)
        pairs = tfidf.frequent_pairs(token_ids, len(basis.words), len(basis.classes))
        earlier = task.earlier.members[self.name] if isinstance(task.earlier, Committee) else None
        if isinstance(earlier, NgramMember):
            pairs = with_earlier_pairs(pairs, earlier, basis.words)
        self.member = NgramMember(basis, len(pairs))
        layer, chosen = self.member.layer, basis.settings.auto
        layer.pairs.assign(pairs)
        features = tfidf.adapt_terms(layer, token_ids)
        pieces = tfidf.adapt_pieces(layer, basis.words) * chosen.piece_weight
        self.ridge = NgramRidge(features, pieces, chosen.penalty)
        self.solver: Solver = self.ridge
        self.inherited: Fits | None = None
        self.inheritance = None
        if isinstance(earlier, NgramMember):
            self.inheritance = inherit(earlier, self.member, task, features)

    def from_labels(self) -> list[Opinion]:
        self.start = self._start()
        if self.inheritance is not None:
            training = self.lesson.cross_validation
            self.inherited = training.inherited(self.solver, self.start, self.inheritance)
        return self._opinions(self.start)

    def from_pool(self, panel: Panel) -> list[Opinion]:
        lesson, guide = self.lesson, self.start
        if self.inherited and self.inheritance and self.inheritance.share > 0.5:
            guide = self.inherited
        rounds = lesson.basis.settings.auto.rounds
        deadline = part_way(lesson.deadline, SELF_TRAINING_AT_MOST)
        with ProgressBar("self-training", lesson.stream) as bar:
            improved, lesson.record.rounds = lesson.cross_validation.improve(
                self.solver, guide, rounds, deadline, lesson.checkpoints, bar.move_to
            )
            bar.move_to(1.0)
        return self._opinions(self.start, *[improved] * bool(lesson.record.rounds))

    def join(self, committee: Committee, panel: Panel) -> None:
        layer, (kernel, bias, piece_kernel) = self.member.layer, panel.summed(self.name)
        layer.kernel.assign(kernel)
        layer.bias.assign(bias)
        layer.piece_kernel.assign(piece_kernel)
        committee.members[self.name] = self.member
        committee.ballot.votes[self.name] = 1.0
        self.lesson.record.calibration = panel.votes_of(self.name).sum(), panel.votes.offset

    def _start(self) -> Fits:
        """Ridge is faster than an SVM and mostly better, so it gets any doubt."""
        lesson, training = self.lesson, self.lesson.cross_validation
        start = training.fit(self.ridge)
        if lesson.basis.multi_label or len(lesson.basis.classes) < hinge.FEWEST_CLASSES:
            return start
        rival = training.fit(svm := hinge.NgramSvm(self.ridge))
        comparison = lesson.compare(start.held_out, rival.held_out)
        if comparison is None or comparison.gain.low <= 0:
            return start
        self.solver = svm
        return rival

    def _opinions(self, *fits: Fits) -> list[Opinion]:
        """The last decides, with an earlier model as far as it alone has seen the labels."""
        opinions, vote = [Opinion(each, 0.0) for each in fits[:-1]], USUAL_VOTE
        if self.inherited and (earlier := self.inheritance):
            opinions.insert(0, Opinion(self.inherited, earlier.scale * earlier.share))
            vote = earlier.scale * (1 - earlier.share)
        return [*opinions, Opinion(fits[-1], vote)]
