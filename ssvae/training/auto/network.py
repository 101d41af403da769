"""A neural network as one more base model: an SSVAE, or an NVDM for multi-label data.

It is too slow to fit once for each fold, so its weight is set on some rows of the first.
"""

import numpy as np
import tensorflow as tf
from scipy.optimize import minimize
from scipy.special import log_softmax

from ssvae.features.network_inputs import within
from ssvae.models.base_models.network import NetworkBase, logits_of
from ssvae.models.ensemble import Ensemble
from ssvae.models.record import NetworkWeight
from ssvae.settings.tree import resolved
from ssvae.training.auto.label_sets import predictions_of
from ssvae.training.auto.stacking import Stack
from ssvae.training.checkpoints import TRAINING
from ssvae.training.devices import now
from ssvae.training.labeled_rows import LabeledRows
from ssvae.training.run import Run

# Building its graph takes about half of this.
MIN_SECONDS = 20
# The normal prior of two weights: the other base models', and the network's.
DEFAULT_WEIGHTS, WEIGHT_SPREAD = np.array([0.7, 0.35]), 0.2
PSEUDO_LABELED_SHARE = 0.8
# Pseudo-labels that mended fewer of the errors would only have the network repeat the rest.
MIN_ERRORS_MENDED = 0.2


def add_network(ensemble: Ensemble, stack: Stack) -> None:
    context, record = stack.context, resolved(ensemble.record.ensemble)
    settings, checkpoints = context.settings, context.checkpoints
    if context.deadline - now() < MIN_SECONDS and TRAINING not in checkpoints.found:
        record.out_of_time = True
        return
    base = NetworkBase(context.basis)
    task = context.task.within(len(base.neural.words))
    labeled, guessed = task.labeled, None
    if (seen := record.comparison) is None or (
        seen.gain.low > 0 and seen.gain.value > MIN_ERRORS_MENDED * (1 - seen.before.value)
    ):
        guessed = _pseudo_labels(stack, len(base.neural.words))
    if not len(labeled):
        labeled, guessed = resolved(guessed), None
    counts, held_out = task.initialise(base.neural), context.folds.for_network
    unlabeled, steps = (
        task.corpus.unlabeled,
        None if settings.epochs else settings.auto.network_steps,
    )
    run = Run(
        base.neural, labeled, unlabeled, counts, context.stream, checkpoints, held_out, guessed
    )
    with checkpoints.keeping_best(ensemble):
        ensemble.record.run = run.fit(context.deadline, steps)
    ensemble.record.history = run.watch.history
    ensemble.base_models[base.kind] = base

    own = logits_of(run.watch.held_out.probabilities, context.multi_label).numpy()
    logits = np.array([stack.held_out[: len(own)], own])
    weights = _fit_weights(logits, context.scored[: len(own)], context.multi_label)
    answers = (
        predictions_of(each, context) for each in (logits[0], np.tensordot(weights, logits, 1))
    )
    record.network = NetworkWeight(kept=weights[1] > 0, comparison=context.compare(*answers))
    if weights[1] > 0:
        combiner = ensemble.combiner
        combiner.weights = dict.fromkeys(combiner.weights, weights[0]) | {base.kind: weights[1]}
        combiner.bias = np.multiply(weights[0], combiner.bias).tolist()


def _fit_weights(logits: np.ndarray, y: np.ndarray, multi_label: bool) -> list[float]:
    def loss(weights: np.ndarray) -> float:
        summed = np.tensordot(weights, logits, 1)
        cells = np.logaddexp(0, summed) - y * summed if multi_label else y * -log_softmax(summed, 1)
        return cells.sum() + np.sum(((weights - DEFAULT_WEIGHTS) / WEIGHT_SPREAD) ** 2) / 2

    if not len(y):  # Nothing shows that it has learnt anything.
        return [1.0, 0.0]
    return minimize(loss, DEFAULT_WEIGHTS, bounds=[(0.1, None), (0, None)]).x.tolist()


def _pseudo_labels(stack: Stack, word_count: int) -> LabeledRows | None:
    """Each class's surest, from the fit without the first fold, whose rows must stay unseen."""
    logits = stack.scores(0) + stack.bias
    if not len(logits):
        return None
    best, ranked = logits.argmax(axis=1), np.argsort(-log_softmax(logits, axis=1).max(axis=1))
    by_class = [ranked[best[ranked] == label] for label in np.unique(best)]
    rows = np.concatenate([each[: round(PSEUDO_LABELED_SHARE * len(each))] for each in by_class])
    targets = best
    if stack.context.multi_label:
        targets = 1 / (1 + np.exp(-logits)) >= stack.threshold
    token_ids = within(tf.gather(stack.context.pool.token_ids, rows), word_count)
    return LabeledRows(token_ids, targets[rows].astype(np.int32))
