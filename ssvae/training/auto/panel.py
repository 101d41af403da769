"""The learners' opinions, and how much each one counts."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ssvae.models.ballot import Ballot
from ssvae.models.committee import Committee
from ssvae.models.scope import Scope
from ssvae.training.auto.lesson import Lesson
from ssvae.training.auto.ridge import Linear
from ssvae.training.auto.self_training import Fits
from ssvae.training.auto.voting import Votes, best_threshold, fit_votes

# How far a vote may move from its usual one, and how far if it is inherited.
VOTE_SPREAD = 5.0
INHERITED_VOTE_SPREAD = 0.5
# A handful of rows can suggest that the scores mean nothing. That must not flatten them.
LEAST_SHARE_OF_USUAL_VOTES = 1 / 3
FEWEST_ROWS_FOR_SCOPE = 20


class Opinion(NamedTuple):
    fits: Fits
    usual_vote: float  # until held-out rows say otherwise


@dataclass(frozen=True)
class Panel:
    opinions: dict[str, list[Opinion]]  # by learner
    votes: Votes  # one for each opinion, in order

    @classmethod
    def weigh(cls, opinions: dict[str, list[Opinion]], lesson: Lesson) -> "Panel":
        every = [opinion for some in opinions.values() for opinion in some]
        usual = [opinion.usual_vote for opinion in every]
        spread, offset = VOTE_SPREAD, 0.0
        if earlier := lesson.task.earlier_committee:
            spread, offset = INHERITED_VOTE_SPREAD, earlier.calibration[1]
        scores = [opinion.fits.held_out for opinion in every]
        multi_label = lesson.basis.multi_label
        fit = partial(
            fit_votes, scores, lesson.scored, multi_label, usual, spread, usual_offset=offset
        )
        votes = fit()
        if votes.weights.sum() < LEAST_SHARE_OF_USUAL_VOTES * sum(usual):
            votes = fit([LEAST_SHARE_OF_USUAL_VOTES * each for each in usual])
        return cls(opinions, votes)

    @property
    def held_out(self) -> np.ndarray:
        """Logits for the scored rows, each from the fits that never saw it."""
        return self.votes.logits([fits.held_out for fits in self._fits])

    @property
    def pool(self) -> list[np.ndarray]:
        """Each fit's logits for the first rows of the pool: those that every learner has read."""
        rows = min(len(fits.pool[0]) for fits in self._fits)
        by_fit = zip(*(fits.pool for fits in self._fits), strict=True)
        return [self.votes.logits([each[:rows] for each in scores]) for scores in by_fit]

    def votes_of(self, learner: str) -> np.ndarray:
        owners = [name for name, some in self.opinions.items() for _ in some]
        return self.votes.weights[np.equal(owners, learner)]

    def summed(self, learner: str) -> Linear:
        """With their votes, a learner's linear models are still one."""
        parts = zip(*(opinion.fits.linear for opinion in self.opinions[learner]), strict=True)
        votes = self.votes_of(learner)
        return Linear(*(np.tensordot(votes, part, 1) for part in parts if part[0] is not None))

    def ballot(self, lesson: Lesson) -> Ballot:
        """For members that hold their `summed` models."""
        threshold, earlier = best_threshold(self.held_out, lesson.scored), lesson.task.earlier
        if isinstance(earlier, Committee):
            # Only new labels are scored, and a few of them must not overrule an earlier model's.
            rows = [len(lesson.scored), max(earlier.record.labeled, 1)]
            threshold = float(np.average([threshold, earlier.ballot.threshold], weights=rows))
        unseen = self.held_out if len(self.held_out) >= FEWEST_ROWS_FOR_SCOPE else self.pool[-1]
        # With hardly any texts, a score of 0 is where a one-against-all model changes its mind.
        strengths = unseen.max(axis=1) - self.votes.offset if len(unseen) else np.arange(2.0)
        return Ballot(
            votes=dict.fromkeys(self.opinions, 1.0),
            offset=[self.votes.offset] * len(lesson.basis.classes),
            threshold=threshold,
            at_least_one=lesson.at_least_one,
            scope=Scope.fit(strengths),
            scope_votes=dict.fromkeys(self.opinions, 1.0),
        )

    @property
    def _fits(self) -> list[Fits]:
        return [opinion.fits for some in self.opinions.values() for opinion in some]
