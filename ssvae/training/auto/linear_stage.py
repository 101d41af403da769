"""The linear members of the committee: n-grams, and a head on sentence vectors."""

from dataclasses import dataclass
from functools import partial
from typing import Any, TextIO

import numpy as np

from keras_models.committee import Committee
from ssvae.evaluation.comparison import compare
from ssvae.models.trained_model import Predictions
from ssvae.training.auto import hinge
from ssvae.training.auto.inheritance import Inheritance
from ssvae.training.auto.ridge import DenseRidge, NgramRidge, Solver
from ssvae.training.auto.self_training import Member, SelfTraining
from ssvae.training.auto.voting import (
    Votes,
    answers,
    best_threshold,
    brier_score,
    fit_votes,
    probabilities_of,
)
from ssvae.training.checkpoints import Checkpoints
from ssvae.training.progress_bar import ProgressBar

# What calibration usually makes of a ridge regression's scores, and how far that varies.
USUAL_VOTE = 3.0
VOTE_SPREAD = 5.0
INHERITED_VOTE_SPREAD = 0.5
# A handful of rows can suggest that the scores mean nothing. That must not flatten them.
LEAST_TOTAL_VOTE = 1.0


@dataclass(frozen=True)
class Panel:
    """Linear members and their votes. Together they are still one linear model."""

    ngrams: list[Member]
    heads: list[Member]
    votes: Votes

    @property
    def held_out(self) -> np.ndarray:
        return self.votes.logits([member.held_out for member in self.ngrams + self.heads])

    def pool(self, fit: int, rows: int) -> np.ndarray:
        """One fit's logits for the pool's first `rows`."""
        return self.votes.logits([member.pool[fit][:rows] for member in self.ngrams + self.heads])

    def install(self, committee: Committee) -> None:
        def summed(members: list[Member], votes: np.ndarray) -> list[Any]:
            parts = zip(*(member.linear for member in members), strict=True)
            return [np.tensordot(votes, part, 1) for part in parts if part[0] is not None]

        kernel, bias, piece_kernel = summed(self.ngrams, self.votes.weights[: len(self.ngrams)])
        committee.ngrams.kernel.assign(kernel)
        committee.ngrams.bias.assign(bias + self.votes.offset)
        committee.ngrams.piece_kernel.assign(piece_kernel)
        if self.heads:
            committee.head.set_weights(summed(self.heads, self.votes.weights[len(self.ngrams) :]))


@dataclass(frozen=True)
class LinearStage:
    training: SelfTraining
    groups: np.ndarray  # of the labelled rows
    earlier: Inheritance | None

    def fit(
        self,
        ngrams: NgramRidge,
        head: DenseRidge | None,
        rounds: int,
        deadline: float,
        stream: TextIO | None,
        checkpoints: Checkpoints,
    ) -> tuple[Panel, dict[str, Any]]:
        """The self-trained panel, or the labels-only one if that is better; and their record."""
        training = self.training
        with ProgressBar("self-training" if rounds else "fitting", stream) as bar:
            solver, start = self._start(ngrams)
            heads = [training.fit(head)] if head else []
            first, guide = [start], start
            if self.earlier is not None:
                first.insert(0, training.inherited(solver, start, self.earlier))
                guide = first[0] if self.earlier.share > 0.5 else start
            baseline = panel = self._panel(first, heads)
            improved, done = training.improve(
                solver, guide, rounds, deadline, checkpoints, bar.move_to
            )
            if done:
                panel = self._panel([*first, improved], heads)
            if done and head and (read := len(heads[0].pool[0])):
                teacher = [panel.pool(fit, read) for fit in range(len(start.pool))]
                panel = self._panel([*first, improved], [*heads, training.fit(head, teacher)])
            bar.move_to(1.0)
        comparison = self.compare(baseline.held_out, panel.held_out)
        harmed = comparison is not None and comparison["gain"][0] < 0
        record: dict[str, Any] = {
            "rounds": done,
            "comparison": comparison,
            "kept": bool(done) and not harmed,
        }
        panel = baseline if harmed else panel
        record["calibration"] = [float(panel.votes.weights.sum()), panel.votes.offset]
        return panel, record | {"brier": self._brier_score(panel) if comparison else None}

    def _start(self, ridge: NgramRidge) -> tuple[Solver, Member]:
        """The fit to the labels alone. Ridge is faster and mostly better, so it gets any doubt."""
        training = self.training
        start = training.fit(ridge)
        if training.multi_label or training.members.shape[1] < hinge.FEWEST_CLASSES:
            return ridge, start
        rival = training.fit(svm := hinge.NgramSvm(ridge))
        comparison = self.compare(start.held_out, rival.held_out)
        return (svm, rival) if comparison and comparison["gain"][1] > 0 else (ridge, start)

    def _brier_score(self, panel: Panel) -> float:
        probabilities = probabilities_of(panel.held_out, self.training.multi_label)
        return brier_score(probabilities, self.scored_members)

    def compare(self, before: np.ndarray, after: np.ndarray) -> dict[str, Any] | None:
        """Two sets of logits for the first of the scored rows."""
        rows = self.training.folds.scored[: len(before)]
        if not len(rows):
            return None
        members = self.training.members[rows]
        chosen = [
            answers(logits, members, self.training.multi_label, self.at_least_one)
            for logits in (before, after)
        ]
        return compare(chosen[0], chosen[1], members, self.groups[rows])

    def predictions(self, panel: Panel) -> Predictions:
        """Of the scored rows, each by the fit that never saw it."""
        logits, multi_label = panel.held_out, self.training.multi_label
        chosen = answers(logits, self.scored_members, multi_label, self.at_least_one)
        return Predictions(probabilities_of(logits, multi_label), chosen if multi_label else None)

    @property
    def at_least_one(self) -> bool:
        return bool(self.training.members.any(axis=1).all())

    @property
    def scored_members(self) -> np.ndarray:
        return self.training.members[self.training.folds.scored]

    def threshold(self, panel: Panel) -> float:
        """Only new labels are scored, and a few of them must not overrule an earlier model's."""
        found = best_threshold(panel.held_out, self.scored_members)
        if self.earlier is None:
            return found
        rows = [len(self.scored_members), self.earlier.labeled]
        return float(np.average([found, self.earlier.threshold], weights=rows))

    def _panel(self, ngrams: list[Member], heads: list[Member]) -> Panel:
        # Unless held-out rows say otherwise, the last of each kind decides.
        usual = [USUAL_VOTE * (member is kind[-1]) for kind in (ngrams, heads) for member in kind]
        spread, offset = VOTE_SPREAD, 0.0
        if (earlier := self.earlier) is not None:
            usual[0] = USUAL_VOTE * earlier.share
            usual[len(ngrams) - 1] -= usual[0]
            usual = [earlier.scale * each / sum(usual) for each in usual]
            spread, offset = INHERITED_VOTE_SPREAD, earlier.offset
        scores = [member.held_out for member in ngrams + heads]
        members, multi_label = self.scored_members, self.training.multi_label
        fit = partial(fit_votes, scores, members, multi_label, usual, spread, usual_offset=offset)
        votes = fit()
        if votes.weights.sum() < LEAST_TOTAL_VOTE:
            votes = fit([LEAST_TOTAL_VOTE * each / sum(usual) for each in usual])
        return Panel(ngrams, heads, votes)
