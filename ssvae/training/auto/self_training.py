"""The n-grams learn the pool from soft labels: the other models' at first, and then their own."""

from functools import partial, reduce

import numpy as np
from scipy.special import expit, logit, softmax

from keras_models.vector_ssvae import sinkhorn
from ssvae.models.record import EnsembleRecord
from ssvae.training.auto.cross_fit import CrossFit, Rows, Scores, Split
from ssvae.training.auto.ridge import SCORES_A_LOGIT, Linear, NgramRidge
from ssvae.training.auto.stacking import ENCODER, NGRAMS, Base, Stack
from ssvae.training.checkpoints import SELF_TRAINING
from ssvae.training.devices import now
from ssvae.training.progress_bar import ProgressBar
from ssvae.training.schedule import part_way

SELF_TRAINED = "self-trained"
# Stopping early regularises: the last steps would fit the soft labels' errors.
ITERATIONS = 12
# The stacker's prior weights.
WEIGHT_WITH_ENCODER, WEIGHT_WITHOUT_ENCODER = 1.5, 5.0
# Of the time that is left.
SELF_TRAINING_AT_MOST = 0.8


def self_train(
    cross_fit: CrossFit, solver: NgramRidge, stack: Stack, record: EnsembleRecord
) -> Stack:
    """One round passes on what an encoder has read. More are for the texts that none has."""
    context, checkpoints = stack.context, stack.context.checkpoints
    pool, rounds = len(context.pool.positions), context.settings.auto.rounds
    has_encoder = any(each.reads == ENCODER for each in stack.bases.values())
    unread = 1 - has_encoder * stack.pool_rows / max(pool, 1)
    record.planned_rounds = 1 + round((rounds - 1) * unread) if pool and rounds else 0

    def with_round(scores: Scores) -> Stack:
        weight = WEIGHT_WITH_ENCODER if has_encoder else WEIGHT_WITHOUT_ENCODER
        return stack.with_base(SELF_TRAINED, Base(NGRAMS, scores, weight))

    latest, seconds, is_done = stack, 0.0, False
    state = checkpoints.found.pop(SELF_TRAINING, None)
    # The clock has a say in whether there was fine-tuning, and so in the folds.
    if state and len((resumed := Scores.resumed(state)).held_out) == len(context.scored):
        latest = with_round(resumed)
        record.rounds, is_done = state.facts["rounds"], state.facts["is_last"]
    deadline = part_way(context.deadline, SELF_TRAINING_AT_MOST)
    with ProgressBar(SELF_TRAINING, context.stream if record.planned_rounds else None) as bar:
        while record.rounds < record.planned_rounds and not is_done:
            # The encoder can take all the time, which must not cost it its student.
            if (started := now()) + seconds > deadline and (record.rounds or not has_encoder):
                break
            teachers = [latest] if has_encoder or not record.rounds else []
            teachers += [latest.student()] if record.rounds else []
            scores = fit_on_soft_labels(cross_fit, solver, teachers)
            if record.rounds:  # Undamped, two like texts would swap their labels every round.
                scores = scores.averaged_with(latest.bases[SELF_TRAINED].scores)
            latest, seconds = with_round(scores), now() - started
            record.rounds += 1
            bar.move_to(record.rounds / record.planned_rounds)
            checkpoints.offer(SELF_TRAINING, partial(scores.state, record.rounds, False))
        bar.move_to(1.0)
    if record.rounds:
        last = latest.bases[SELF_TRAINED].scores
        checkpoints.offer(SELF_TRAINING, partial(last.state, record.rounds, True), at_once=True)
    return latest


def fit_on_soft_labels(cross_fit: CrossFit, solver: NgramRidge, teachers: list[Stack]) -> Scores:
    """Each row is taught by the first of the `teachers` that has read it.

    A fold's teachers never saw the fold, so its labels cannot come back through the pool. N-grams
    learn a text by heart, so the pool's scores leave out what a text's own soft label added.
    Otherwise the next round would only confirm this one.
    """
    settings, start = teachers[0].context.settings.auto, len(cross_fit.y)
    prior = None if cross_fit.multi_label else teachers[0].pool_prior
    influences = {}

    def fit(split: Split) -> Linear:
        parts, taught = [split.labeled], 0
        for teacher in teachers:
            rows = split.pool[(split.pool >= taught) & (split.pool < teacher.pool_rows)]
            taught = max(taught, teacher.pool_rows)
            if len(rows):
                y, inliers = _soft_labels(teacher, split.number, rows, settings.sharpness)
                parts.append(Rows(start + rows, y, settings.pseudo_weight * inliers))
        learnt, labeled = reduce(Rows.joined, parts), len(split.labeled.y)
        linear, influence = solver.fit_with_influence(*learnt, ITERATIONS)
        influences[split.number] = learnt.indices[labeled:] - start, influence[labeled:]
        if prior is None:
            return linear
        # The stacker adds the prior, so it is taken out of these scores.
        bias = linear.bias - SCORES_A_LOGIT * np.log(prior * len(prior), dtype="f")
        return linear._replace(bias=bias)

    scores = cross_fit.run(solver.features, fit)
    if settings.leave_one_out:
        for number, (rows, influence) in influences.items():
            scores.pool[number, rows] -= influence
    return scores


def _soft_labels(
    teacher: Stack, split: int, rows: np.ndarray, sharpness: float
) -> tuple[np.ndarray, np.ndarray]:
    """The rows' labels, and their weights."""
    logits = teacher.scores(split)[rows] + teacher.bias.astype(np.float32)
    inliers = teacher.inlier_weights(split)[rows]
    if teacher.context.multi_label:
        return expit(sharpness * (logits - logit(teacher.threshold))), inliers
    logits *= sharpness
    logits += sinkhorn(logits, teacher.pool_prior, inliers)
    return softmax(logits, axis=1), inliers
