"""The learners' opinions, and how much each one counts."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from ssvae.evaluation.evenness import look_chosen
from ssvae.models.ballot import Ballot
from ssvae.models.committee import Committee
from ssvae.models.confidence import Confidence
from ssvae.models.scope import Scope
from ssvae.training.auto.lesson import Lesson
from ssvae.training.auto.ridge import Linear
from ssvae.training.auto.self_training import Fits
from ssvae.training.auto.shares import Mixture
from ssvae.training.auto.voting import Votes, best_threshold, fit_votes, parts_and_rests

# How far a vote may move from its usual one, and how far if it is inherited.
VOTE_SPREAD = 5.0
INHERITED_VOTE_SPREAD = 0.5
# A handful of rows can suggest that the scores mean nothing. That must not flatten them.
LEAST_SHARE_OF_USUAL_VOTES = 1 / 3
FEWEST_ROWS = 20  # held out, to fit a scale by
MOST_SCORES_TO_WEIGH = 1_000_000  # rows times classes; a few votes need no more
FEWEST_MISTAKES = 3  # or those rows say nothing of how often a doubtful answer is right


class Opinion(NamedTuple):
    fits: Fits
    usual_vote: float  # until held-out rows say otherwise
    mixture: Mixture | None = None


@dataclass(frozen=True)
class Panel:
    opinions: dict[str, list[Opinion]]  # by learner
    lesson: Lesson

    @cached_property
    def votes(self) -> Votes:
        """One for each opinion, in order."""
        return self._weigh(np.arange(len(self.lesson.scored)))

    @cached_property
    def mixture(self) -> Mixture | None:
        return next((each.mixture for each in self._opinions if each.mixture), None)

    @property
    def held_out(self) -> np.ndarray:
        """Logits for the scored rows, each from the fits that never saw it."""
        return self._logits(self.votes, slice(None))

    @property
    def strengths(self) -> np.ndarray:
        """The members' own highest score for each of those rows."""
        scores = [each.fits.held_out for each in self._opinions]
        return self.votes.logits(scores).max(axis=1) - self.votes.offset

    @cached_property
    def unseen(self) -> np.ndarray:
        """`held_out`, under votes that a row had no say in. Figures for people come from these."""
        logits = self.held_out
        for rows, others in parts_and_rests(len(logits)):
            logits[rows] = self._logits(self._weigh(others), rows)
        return logits

    @property
    def shipped(self) -> np.ndarray:
        """Those, with the pool's shares of the classes in place of the labels'."""
        return self.unseen + self._by_row(self._shifts)

    @property
    def pool(self) -> list[np.ndarray]:
        """Each fit's logits for the first rows of the pool: those that every learner has read."""
        rows = min(len(each.fits.pool[0]) for each in self._opinions)
        by_fit = zip(*(each.fits.pool for each in self._opinions), strict=True)
        return [
            (self.votes.logits([each[:rows] for each in scores]) + offsets).astype(np.float32)
            for scores, offsets in zip(
                by_fit, self._corrections(self.votes) + self._shifts, strict=True
            )
        ]

    @property
    def correction(self) -> np.ndarray:
        """What is added to each class's logit, so that its share counts only once."""
        return self._corrections(self.votes)[-1]

    def votes_of(self, learner: str) -> np.ndarray:
        owners = [name for name, some in self.opinions.items() for _ in some]
        return self.votes.weights[np.equal(owners, learner)]

    def summed(self, learner: str) -> Linear:
        """With their votes, a learner's linear models are still one."""
        parts = zip(*(opinion.fits.linear for opinion in self.opinions[learner]), strict=True)
        votes = self.votes_of(learner)
        return Linear(*(np.tensordot(votes, part, 1) for part in parts if part[0] is not None))

    def ballot(self) -> Ballot:
        """For members that hold their `summed` models."""
        lesson = self.lesson
        threshold, earlier = best_threshold(self.held_out, lesson.scored), lesson.task.earlier
        if isinstance(earlier, Committee):
            # Only new labels are scored, and a few of them must not overrule an earlier model's.
            rows = [len(lesson.scored), max(earlier.record.labeled, 1)]
            threshold = float(np.average([threshold, earlier.ballot.threshold], weights=rows))
        votes, strengths = self.votes, self.strengths
        offset = votes.offset + self.correction + self._shifts[-1]
        if len(strengths) < FEWEST_ROWS:
            # With hardly any texts, a score of 0 is where a one-against-all model changes its mind.
            pool = self.pool[-1] - offset
            strengths = pool.max(axis=1) if len(pool) else np.arange(2.0)
        return Ballot(
            votes=dict.fromkeys(self.opinions, 1.0),
            offset=offset.tolist(),
            confidence=self._confidence(),
            threshold=threshold,
            at_least_one=lesson.at_least_one,
            scope=Scope.fit(strengths),
            scope_votes=dict.fromkeys(self.opinions, 1.0),
        )

    def _confidence(self) -> Confidence | None:
        """With two classes, the votes have done the same already."""
        lesson, counts = self.lesson, self.lesson.expected.sum(axis=0)
        if lesson.basis.multi_label or len(counts) == 2 or len(lesson.scored) < FEWEST_ROWS:
            return None
        if np.sum(self.held_out.argmax(axis=1) != lesson.scored.argmax(axis=1)) < FEWEST_MISTAKES:
            return None
        # Good and Turing's estimate.
        knows_all = lesson.basis.settings.auto.classes or look_chosen(counts)
        unseen_share = 0.0 if knows_all else np.sum(counts == 1) / counts.sum()
        return Confidence.fit(self.held_out, lesson.scored, unseen_share)

    def _weigh(self, rows: np.ndarray) -> Votes:
        lesson, usual = self.lesson, [each.usual_vote for each in self._opinions]
        rows = rows[:: len(rows) * len(lesson.basis.classes) // MOST_SCORES_TO_WEIGH + 1]
        spread, offset = VOTE_SPREAD, 0.0
        if earlier := lesson.task.earlier_committee:
            spread, offset = INHERITED_VOTE_SPREAD, earlier.calibration[1]
        scores = [each.fits.held_out[rows] for each in self._opinions]
        multi_label = lesson.basis.multi_label
        fit = partial(
            fit_votes,
            scores,
            lesson.scored[rows],
            multi_label,
            usual,
            spread,
            usual_offset=offset,
            log_shares=self._by_row(self._log_shares, rows),
        )
        votes = fit()
        if votes.weights.sum() < LEAST_SHARE_OF_USUAL_VOTES * sum(usual):
            votes = fit([LEAST_SHARE_OF_USUAL_VOTES * each for each in usual])
        return votes

    def _logits(self, votes: Votes, rows: np.ndarray | slice) -> np.ndarray:
        scores = [each.fits.held_out[rows] for each in self._opinions]
        return votes.logits(scores) + self._by_row(self._corrections(votes), rows)

    def _corrections(self, votes: Votes) -> np.ndarray:
        """For each fit. An earlier model's stay, since only its new labels are held out."""
        earlier = self.lesson.task.earlier_committee
        kept = earlier.correction if earlier else {}
        return votes.leaning * self._log_shares + [
            kept.get(name, 0.0) for name in self.lesson.basis.classes
        ]

    def _by_row(self, of_fits: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """For scored rows, the value of the fit that held each out."""
        sizes = [len(each) for each in self.lesson.folds.held_out]
        return of_fits[np.repeat(np.arange(len(sizes)), sizes)[rows]]

    @cached_property
    def _log_shares(self) -> np.ndarray:
        """Of the classes, in the texts that each fit learnt from. Each row is centred."""
        lesson = self.lesson
        if not lesson.may_correct_shares:
            return np.zeros_like(self._shifts)
        if self.mixture is None:
            counts = lesson.expected.sum(axis=0)
            held_out = [lesson.expected[rows].sum(axis=0) for rows in lesson.folds.held_out]
            logs = np.log([counts - each + 1 for each in (*held_out, 0)])
        else:
            logs = np.log([each.of_pool for each in self.mixture.shares])
        return logs - logs.mean(axis=1, keepdims=True)

    @property
    def _shifts(self) -> np.ndarray:
        if self.mixture is None:
            return np.zeros((len(self.lesson.folds.held_out) + 1, len(self.lesson.basis.classes)))
        return np.array(self.mixture.shifts)

    @property
    def _opinions(self) -> list[Opinion]:
        return [opinion for some in self.opinions.values() for opinion in some]
