"""A trial's score: the Brier score of cross-validation, on the same folds for every trial.

Accuracy on a few hundred rows moves in jumps. The squared error of the probabilities is smooth,
and unlike the log loss, one confident mistake cannot swamp it.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import tensorflow as tf

from ssvae.base.errors import InputError
from ssvae.settings.presets import make_settings
from ssvae.settings.tree import Settings, resolved
from ssvae.training.corpus import Corpus
from ssvae.training.routine import train
from ssvae.training.task import Task

NETWORK_FOLDS = 3
_TOO_FEW = "too few labels to score a trial: a class needs two different texts"


def score_trial(corpus: Corpus, settings: Settings, minutes: float, saving: int) -> np.ndarray:
    """Of each scored row. With a `saving` of n, it has an nth of the pool and of the `minutes`."""
    if saving > 1:
        pool = np.arange(0, corpus.counts.unlabeled_rows, saving)
        corpus = with_rows(corpus, np.arange(len(corpus.labels)), pool)
    tree = settings.model_dump()
    quiet = {"minutes": None, "training": {"log_dir": None}}
    if settings.model != "auto":
        limit = None if settings.epochs else minutes / saving / NETWORK_FOLDS
        return _cross_validate(corpus, make_settings(tree, quiet, {"minutes": limit}))
    # Its linear models cross-validate themselves, and its search leaves the network as it is.
    # Under `fine_tune = "auto"`, each trial might take as long as the final training.
    fine_tunes = settings.auto.fine_tune is True
    plain = {"vectors": None, "auto": {"network": "none", "fine_tune": fine_tunes}}
    limit = minutes / saving if fine_tunes else None
    model = train(corpus, make_settings(tree, quiet, plain, {"minutes": limit}))
    if (answers := model.held_out) is None:
        raise InputError(_TOO_FEW)
    return _squared_errors(resolved(answers.predictions).probabilities, answers.expected)


def with_rows(corpus: Corpus, labeled: np.ndarray, unlabeled: np.ndarray | None = None) -> Corpus:
    """Those labelled rows, and the unlabelled ones at those positions, or all of them."""
    corpus = replace(
        corpus,
        labeled_ids=tf.gather(corpus.labeled_ids, labeled),
        labels=[corpus.labels[row] for row in labeled],
        groups=[corpus.groups[row] for row in labeled],
        labeled_texts=[corpus.labeled_texts[row] for row in labeled],
    )
    if unlabeled is None:
        return corpus

    def some(batches: tf.data.Dataset) -> tf.data.Dataset:
        def take(start: tf.Tensor, batch: Any) -> tuple[tf.Tensor, Any]:
            end = start + tf.cast(tf.shape(batch)[0], tf.int32)
            here = tf.boolean_mask(positions, (start <= positions) & (positions < end))
            return end, tf.gather(batch, here - start)

        # Or each pass of each trial would read the whole corpus.
        return batches.scan(0, take).filter(lambda batch: tf.shape(batch)[0] > 0).cache()

    positions, texts = tf.constant(np.sort(unlabeled), tf.int32), corpus.unlabeled_texts
    return replace(
        corpus,
        unlabeled=some(corpus.unlabeled),
        unlabeled_texts=None if texts is None else some(texts),
    )


def _cross_validate(corpus: Corpus, settings: Settings) -> np.ndarray:
    task = Task.of(corpus, settings)
    folds = task.labeled.folds(len(task.classes), settings.seed, NETWORK_FOLDS)
    if not folds.held_out:
        raise InputError(_TOO_FEW)
    probabilities = np.zeros((len(task.labeled), len(task.classes)))
    for held_out in folds.held_out:
        model = train(
            with_rows(corpus, np.delete(np.arange(len(corpus.labels)), held_out)), settings
        )
        # A rare label may have all of its rows in this fold.
        known = [task.classes.index(name) for name in model.classes]
        predictions = model.predict([corpus.labeled_texts[row] for row in held_out])
        probabilities[held_out[:, None], known] = predictions.probabilities
    y = task.labeled.expected(len(task.classes))
    return _squared_errors(probabilities[folds.scored], y[folds.scored])


def _squared_errors(probabilities: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.sum((probabilities - y) ** 2, axis=1)
