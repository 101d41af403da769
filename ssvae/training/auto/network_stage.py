"""The committee's neural member: an SSVAE, or an NVDM for multi-label data."""

from typing import Any, TextIO

import numpy as np
import tensorflow as tf

from keras_models.committee import logits_of
from ssvae.base.errors import DivergedError
from ssvae.features.network_inputs import within
from ssvae.models.committee_model import CommitteeModel
from ssvae.models.trained_model import TrainedModel
from ssvae.training.auto.linear_stage import LinearStage, Panel
from ssvae.training.auto.pool import Pool
from ssvae.training.auto.self_training import surest
from ssvae.training.auto.voting import fit_votes
from ssvae.training.checkpoints import Checkpoints
from ssvae.training.labeled_rows import LabeledRows
from ssvae.training.run import Run
from ssvae.training.task import Task

# The votes of the linear panel and the network, until held-out rows say otherwise.
USUAL_VOTES = (0.7, 0.35)
VOTE_SPREAD = 0.2
FEWEST_ROWS_TO_JUDGE_BY = 10
GUESSED_SHARE = 0.8
# Guesses that mended fewer of the n-grams' errors would only have the network repeat the rest.
LEAST_ERRORS_MENDED = 0.2


def add_network(
    model: CommitteeModel,
    task: Task,
    pool: Pool,
    stage: LinearStage,
    panel: Panel,
    deadline: float,
    stream: TextIO | None,
    checkpoints: Checkpoints,
) -> dict[str, Any]:
    """Train the network without some rows of the first fold, and let those rows set its vote."""
    member = model.network_model()
    task = task.within(len(member.words))
    counts, rows = task.initialise(member), stage.training.folds.for_network
    helped = _helped_much(model.record["self_training"]["comparison"])
    guessed = _guesses(task, pool, stage, panel) if helped else None
    split = task.labeled.split(rows)
    run = Run(
        member, task.labeled, task.corpus.unlabeled, counts, stream, checkpoints, split, guessed
    )
    try:
        record = run.fit(
            deadline, None if model.settings.epochs else model.settings.auto.network_steps
        )
    except DivergedError:
        model.drop_network()
        raise
    model.record["history"] = run.watch.history

    logits = logits_of(run.watch.held_out.probabilities, task.multi_label).numpy()
    scores = [panel.held_out[: len(rows)], logits]
    members = stage.scored_members[: len(rows)]
    votes = fit_votes(scores, members, task.multi_label, USUAL_VOTES, VOTE_SPREAD)
    can_judge = len(rows) >= FEWEST_ROWS_TO_JUDGE_BY
    comparison = stage.compare(scores[0], votes.logits(scores)) if can_judge else None
    # So few rows are noisy: only a loss that they are sure of takes the network's vote away.
    kept = comparison["gain"][2] >= 0 if comparison else _network_voted(task.earlier)
    if kept:
        model.committee.votes.assign(votes.weights)
        model.committee.offset.assign_add(np.full(len(task.classes), votes.offset))
    return {**record, "comparison": comparison, "kept": kept, "votes": votes.weights.tolist()}


def _network_voted(earlier: TrainedModel | None) -> bool:
    return earlier is not None and earlier.record.get("network", {}).get("kept", False)


def _helped_much(comparison: dict[str, Any] | None) -> bool:
    if comparison is None:
        return False
    gain, low, _ = comparison["gain"]
    return low > 0 and gain > LEAST_ERRORS_MENDED * (1 - comparison["before"][0])


def _guesses(task: Task, pool: Pool, stage: LinearStage, panel: Panel) -> LabeledRows:
    """From the fit without the first fold, so that the network's held-out rows stay unseen."""
    scores = panel.ngrams[-1].pool[0]
    chosen, members = surest(scores, stage.training.members, GUESSED_SHARE, task.multi_label)
    targets = members if task.multi_label else members.argmax(axis=1)
    token_ids = within(tf.gather(pool.token_ids, chosen), len(task.corpus.words))
    return LabeledRows(token_ids, targets.astype(np.int32))
