"""The committee's neural member: an SSVAE, or an NVDM for multi-label data."""

import numpy as np
import tensorflow as tf

from ssvae.features.network_inputs import within
from ssvae.models.committee import Committee
from ssvae.models.members.network import NetworkMember, logits_of
from ssvae.models.record import Comparison, NetworkVote
from ssvae.settings.sizing import FEW_LABELS
from ssvae.settings.tree import AutoSettings, resolved
from ssvae.training.auto.learners.learner import Learner
from ssvae.training.auto.lesson import Lesson
from ssvae.training.auto.panel import Panel
from ssvae.training.auto.self_training import surest
from ssvae.training.auto.voting import fit_votes
from ssvae.training.checkpoints import TRAINING
from ssvae.training.devices import now
from ssvae.training.labeled_rows import LabeledRows
from ssvae.training.run import Run

# Building its graph takes about half of this.
FEWEST_SECONDS = 20
# The most that it gets, unless word vectors or epochs show that the user is counting on it.
SHARE_OF_MINUTES = 0.2
BRIEF_STEPS = 60
# The votes of the panel and the network, until held-out rows say otherwise.
USUAL_VOTES = (0.7, 0.35)
VOTE_SPREAD = 0.2
FEWEST_ROWS_TO_JUDGE_BY = 10
GUESSED_SHARE = 0.8
# Guesses that mended fewer of the panel's errors would only have the network repeat the rest.
LEAST_ERRORS_MENDED = 0.2


class NetworkLearner(Learner):
    """Too slow to fit once for each fold, it is judged on some rows of the first."""

    name = "network"

    @classmethod
    def is_wanted(cls, lesson: Lesson) -> bool:
        return lesson.basis.settings.auto.network != "none"

    def join(self, committee: Committee, panel: Panel) -> None:
        lesson, settings = self.lesson, self.lesson.basis.settings
        is_late = (
            lesson.deadline - now() < FEWEST_SECONDS and TRAINING not in lesson.checkpoints.found
        )
        # An encoder can take all the time, which must not cost the model `embed` and `generate`.
        if is_late and not settings.named_encoder:
            lesson.record.out_of_time = True
            return
        brief, deadline = is_late or not self._may_earn_a_vote(), lesson.deadline
        steps = None if settings.epochs else settings.auto.network_steps
        if not (settings.vectors or settings.epochs):
            deadline = min(deadline, now() + 60 * settings.most_minutes * SHARE_OF_MINUTES)
        member = NetworkMember(lesson.basis)
        model = member.neural
        task = lesson.task.within(len(model.words))
        counts = task.initialise(model)
        labeled, guesses = task.labeled, self._guesses(panel, len(model.words))
        if not len(labeled):
            labeled, guesses = resolved(guesses), None
        run = Run(
            model,
            labeled,
            task.corpus.unlabeled,
            counts,
            lesson.stream,
            lesson.checkpoints,
            lesson.folds.for_network[: 0 if brief else None],
            guesses,
        )
        with lesson.checkpoints.keeping_best(committee):
            committee.record.run = run.fit(
                deadline, min(steps or BRIEF_STEPS, BRIEF_STEPS) if brief else steps
            )
        committee.record.history = run.watch.history
        committee.members[self.name] = member
        if brief:
            lesson.record.network = NetworkVote(kept=False, brief=True)
        else:
            self._weigh(committee, panel, run.watch.held_out.probabilities)

    def _may_earn_a_vote(self) -> bool:
        """From scratch and on a few labels, it has nothing to add to the other members."""
        settings, earlier = self.lesson.basis.settings, self.lesson.task.earlier_committee
        usual = AutoSettings()
        is_asked_for = (
            settings.vectors
            or settings.epochs
            or settings.auto.network != usual.network
            or settings.auto.network_steps != usual.network_steps
            or (earlier and earlier.network and earlier.network.kept)
        )
        labels = len(self.lesson.expected)
        return labels >= FEW_LABELS or bool(labels and is_asked_for)

    def _weigh(self, committee: Committee, panel: Panel, probabilities: np.ndarray) -> None:
        lesson, multi_label, rows = self.lesson, committee.multi_label, len(probabilities)
        scores = [panel.held_out[:rows], logits_of(probabilities, multi_label).numpy()]
        votes = fit_votes(scores, lesson.scored[:rows], multi_label, USUAL_VOTES, VOTE_SPREAD)
        comparison = None
        earlier = lesson.task.earlier_committee
        kept = bool(earlier and earlier.network and earlier.network.kept)
        if rows >= FEWEST_ROWS_TO_JUDGE_BY:
            comparison = lesson.compare(scores[0], votes.logits(scores))
            # So few rows are noisy: only a loss that they are sure of takes its vote away.
            kept = comparison is not None and comparison.gain.high >= 0
        lesson.record.network = NetworkVote(kept=kept, comparison=comparison)
        if kept:
            ballot, (of_others, own) = committee.ballot, votes.weights.tolist()
            ballot.votes = {name: of_others * vote for name, vote in ballot.votes.items()}
            ballot.votes[self.name] = own
            ballot.offset = np.add(np.multiply(of_others, ballot.offset), votes.offset).tolist()

    def _guesses(self, panel: Panel, word_count: int) -> LabeledRows | None:
        """From the fit without the first fold, so that the network's held-out rows stay unseen."""
        lesson, multi_label = self.lesson, self.lesson.basis.multi_label
        if len(lesson.expected) and not _helped_much(lesson.record.comparison):
            return None
        chosen, guessed = surest(panel.pool[0], lesson.expected, GUESSED_SHARE, multi_label)
        targets = guessed if multi_label else guessed.argmax(axis=1)
        token_ids = within(tf.gather(lesson.pool.token_ids, chosen), word_count)
        return LabeledRows(token_ids, targets.astype(np.int32))


def _helped_much(comparison: Comparison | None) -> bool:
    if comparison is None:
        return False
    gain, errors = comparison.gain, 1 - comparison.before.value
    return gain.low > 0 and gain.value > LEAST_ERRORS_MENDED * errors
