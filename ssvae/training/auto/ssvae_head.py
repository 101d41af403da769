"""Fitting a `VectorSSVAE` on the texts' vectors, once for each split."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import keras
import numpy as np
import tensorflow as tf
from scipy import sparse
from scipy.special import softmax
from scipy.stats import ortho_group
from sklearn.utils.extmath import randomized_svd

from keras_models.objective_model import UNLABELED
from keras_models.vector_ssvae import VectorSSVAE
from ssvae.features.network_inputs import compiled
from ssvae.settings.tree import HeadSettings
from ssvae.training.auto.cross_fit import MAX_THREADS, CrossFit, Scores, Split
from ssvae.training.auto.ridge import SCORES_A_LOGIT, Linear
from ssvae.training.auto.stacking import Stack
from ssvae.training.auto.word_evidence import word_evidence

# The principal components that the model reads. Its variance and noise are for this many.
WIDTH = 128
LABELED_BATCH, UNLABELED_BATCH = 128, 384
# The decoders are set once a round. In the first rounds, the classifier has only the labels.
STEPS_A_ROUND, WARM_UP_ROUNDS = 8, 3
_WORTH_TWO_TRACES = 50_000  # texts times classes: each thread needs a model of its own
_TRACING = threading.Lock()


def fit_ssvae_head(
    cross_fit: CrossFit, vectors: np.ndarray, words: sparse.csr_matrix, stack: Stack
) -> Scores:
    """`stack` gives the class prior, and plays down the pool's texts of no class."""
    settings, pool = stack.context.settings, cross_fit.pool_rows(vectors)
    head, classes = settings.auto.head, cross_fit.y.shape[1]
    axes, centre = _principal_axes(vectors[: pool.stop]), class_centre(vectors, cross_fit.y)
    inputs, prior = (vectors - centre) @ axes, stack.pool_prior

    def fit(split: Split) -> Linear:
        with _lent_trainer(inputs.shape[1], classes, head, settings.seed) as trainer:
            return fit_with(trainer, split)

    def fit_with(trainer: _Trainer, split: Split) -> Linear:
        model = trainer.model
        random, labeled = np.random.default_rng(settings.seed), split.labeled
        others = pool.start + split.pool[: None if settings.auto.unlabeled_term else 0]
        inliers = stack.inlier_weights(split.number)[others - pool.start]
        trainer.restart(len(cross_fit.y) / pool.stop)
        # Drawn evenly from the classes, since the cross-entropy leaves the prior out.
        chances, labels = labeled.balanced().weights, labeled.y.argmax(axis=1)
        posterior, evidence = np.zeros((2, len(inputs), classes), np.float32)
        posterior[labeled.indices] = head.label_weight * labeled.weights[:, None] * labeled.y
        for number in range(rounds := WARM_UP_ROUNDS + head.rounds):
            drawn = _draw(random, chances, LABELED_BATCH)
            rows, targets = labeled.indices[drawn], labels[drawn]
            if number >= WARM_UP_ROUNDS and len(others):
                kernel, bias = model.classifier.get_weights()
                q = softmax(inputs[others] @ kernel + bias + np.log(prior, dtype="f"), axis=1)
                posterior[others] = inliers[:, None] * q
                model.decoder.adapt(inputs, posterior)
                if head.word_weight:
                    evidence = head.word_weight * word_evidence(words, posterior)
                model.set_prior(prior, inputs[others], evidence[others], inliers)
                unlabeled = others[_draw(random, inliers, UNLABELED_BATCH)]
                rows = np.hstack([rows, unlabeled])
                targets = np.hstack([targets, np.full_like(unlabeled, UNLABELED)])
            rate = head.learning_rate * min(1, 2 * (1 - (number + 0.5) / rounds))
            trainer.run(inputs[rows], evidence[rows], targets.astype(np.int32), np.float32(rate))
        kernel, bias = (SCORES_A_LOGIT * each for each in model.classifier.get_weights())
        return Linear(axes @ kernel, bias - centre @ axes @ kernel)

    threads = MAX_THREADS if len(inputs) * classes >= _WORTH_TWO_TRACES else 1
    return cross_fit.run(vectors, fit, threads)


class _Trainer:
    """A model and its traced steps. Tracing takes longer than a fit, so both are used again."""

    def __init__(self, width: int, classes: int, head: HeadSettings, seed: int) -> None:
        self.share = keras.Variable(0.5, trainable=False)  # A number would be fixed in the graph.
        model = VectorSSVAE(classes, head.alpha, self.share, head.variance, head.noise, seed)
        self.model = model
        model.build((None, width))
        model.compile(keras.optimizers.Adam(beta_2=0.99))
        model.optimizer.build(model.trainable_weights)
        self.state = [*model.variables, *model.optimizer.variables]
        self.start = [each.numpy() for each in self.state]

        def run(
            vectors: tf.Tensor, evidence: tf.Tensor, labels: tf.Tensor, rate: tf.Tensor
        ) -> None:
            def step(number: tf.Tensor) -> list[tf.Tensor]:
                model.train_step(((vectors[number], evidence[number]), labels[number]))
                return [number + 1]

            model.optimizer.learning_rate = rate
            tf.while_loop(lambda number: number < STEPS_A_ROUND, step, [0], parallel_iterations=1)

        batches = [STEPS_A_ROUND, None]
        self.run = compiled(
            run,
            tf.TensorSpec([*batches, width]),
            tf.TensorSpec([*batches, classes]),
            tf.TensorSpec(batches, tf.int32),
            tf.TensorSpec([]),
        )

    def restart(self, labeled_share: float) -> None:
        for variable, value in zip(self.state, self.start, strict=True):
            variable.assign(value)
        self.share.assign(np.clip(labeled_share, 1e-4, 1 - 1e-4))


@contextmanager
def _lent_trainer(width: int, classes: int, head: HeadSettings, seed: int) -> Iterator[_Trainer]:
    with _TRACING:
        idle = _idle_trainers(width, classes, head, seed)
        trainer = idle.pop() if idle else _Trainer(width, classes, head, seed)
    yield trainer
    idle.append(trainer)


@lru_cache(maxsize=4)
def _idle_trainers(*_: object) -> list[_Trainer]:
    return []


def _draw(random: np.random.Generator, weights: np.ndarray, size: int) -> np.ndarray:
    shape = STEPS_A_ROUND, min(size, 2 * len(weights))
    return random.choice(len(weights), shape, p=weights / weights.sum(dtype=float))


def _principal_axes(vectors: np.ndarray) -> np.ndarray:
    """A projection under which the vectors' variances sum to `WIDTH`.

    It is turned at random. Adam moves every weight as far, so along the axes themselves it would
    trust the faintest as much as the strongest.
    """
    centred = vectors - vectors.mean(axis=0)
    width = min(WIDTH, vectors.shape[1])
    _, lengths, axes = randomized_svd(centred, width, n_iter=2, random_state=0)
    variances = lengths**2 / len(vectors)
    turned = axes.T @ ortho_group.rvs(width, random_state=0)[: len(axes)]
    return (turned * np.sqrt(WIDTH / max(variances.sum(), 1e-9))).astype(np.float32)


def class_centre(vectors: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Between the classes. The pool's mean lies in the largest, whose texts would have no side."""
    weights = y @ (1 / np.maximum(y.sum(axis=0), 1))
    # A class with no labels is taken to lie at the mean.
    missing = np.sum(~y.any(axis=0))
    total = weights @ vectors[: len(y)] + missing * vectors.mean(axis=0)
    return (total / y.shape[1]).astype(np.float32)
