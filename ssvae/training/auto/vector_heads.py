"""Fitting a `VectorSSVAE` on an encoder's vectors, once for each fold."""

from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf
from scipy import sparse
from scipy.stats import ortho_group

from keras_models.objective_model import UNLABELED
from keras_models.vector_ssvae import VectorSSVAE
from ssvae.features.network_inputs import compiled
from ssvae.training.auto.ridge import Linear
from ssvae.training.auto.self_training import Fits, SelfTraining
from ssvae.training.auto.shares import Mixture, ShareJudge, Shares
from ssvae.training.auto.strays import Strays, find_strays
from ssvae.training.auto.word_evidence import word_evidence

# The principal components that the model reads. Its variance and noise are for this many.
WIDTH = 128
LABELED_BATCH, UNLABELED_BATCH = 128, 384
LEARNING_RATE = 0.02
# The decoders and p(y) are set once a round.
STEPS_A_ROUND = 12
ROUNDS_ON_LABELS, ROUNDS = 3, 15
# Until this round p(y) follows the pool alone. Held to the labels sooner, it would not show a skew.
FIRST_RECONCILED_ROUND = 9
# To the decoders a labelled text is this many unlabelled ones, which keeps a small class at home.
LABEL_WEIGHT = 5.0
NAME_WEIGHT = 2.0
# It puts the logits on the scale of a ridge regression's scores.
SCORES_A_LOGIT = 0.25


class Heads(NamedTuple):
    fits: Fits  # for texts that are chosen as the labelled ones were
    mixture: Mixture


class VectorHeads:
    """The rows of `features` and of `words` are as `training` has them."""

    def __init__(
        self,
        training: SelfTraining,
        features: np.ndarray,
        words: sparse.csr_matrix,
        links: np.ndarray,
        seed: int,
    ) -> None:
        self.training, self.features, self.words, self.seed = training, features, words, seed
        (labeled, self.classes), self.pool = training.members.shape, training.pool_rows(features)
        self.axes = _principal_axes(features[: self.pool.stop])
        self.mean = _centre(features[: self.pool.stop], training.members)
        self.inputs = (features - self.mean) @ self.axes
        given, pool = self.inputs[:labeled], self.inputs[self.pool]
        self.strays = Strays()
        if training.members.any(axis=0).all():  # The texts of any other class would seem strays.
            self.strays = find_strays(given, links, pool, self.classes, seed)

        outputs = self.classes + self.strays.group_count
        self.model = VectorSSVAE(
            outputs, labeled_share=max(labeled, 1) / (self.pool.stop + 1), seed=seed
        )
        self.model.build(self.inputs.shape)
        self.model.compile(keras.optimizers.Adam(LEARNING_RATE, beta_2=0.99))
        self.model.optimizer.build(self.model.trainable_weights)
        self._state = [*self.model.variables, *self.model.optimizer.variables]
        self._start = [each.numpy() for each in self._state]
        self._step = compiled(
            lambda vectors, evidence, labels: self.model.train_step(((vectors, evidence), labels)),
            tf.TensorSpec([None, self.axes.shape[1]]),
            tf.TensorSpec([None, outputs]),
            tf.TensorSpec([None], tf.int32),
        )

    def fit(self, use_pool: bool) -> Heads:
        mixture = Mixture([], self.strays.share, [])

        def fit_one(_: int, rows: np.ndarray, members: np.ndarray, weights: np.ndarray) -> Linear:
            shares = self._train(rows, members.argmax(axis=1), weights, use_pool)
            # The classes are drawn evenly, so only the bias can favour one whose rows weigh more.
            given = members[rows < self.pool.stop]
            leanings = (weights[: len(given)] @ given + 1) / (given.sum(axis=0) + 1)
            mixture.shares.append(shares)
            mixture.belonging.append(self._guesses(False)[:, : self.classes].sum(axis=1))
            kernel, bias = (
                each[..., : self.classes] for each in self.model.classifier.get_weights()
            )
            kernel = self.axes @ kernel
            bias = bias - self.mean @ kernel + np.log(self.classes * shares.of_labels * leanings)
            return Linear(SCORES_A_LOGIT * kernel, SCORES_A_LOGIT * bias.astype(np.float32))

        return Heads(self.training.cross_fit(self.features, fit_one, threads=1), mixture)

    def _train(
        self, rows: np.ndarray, labels: np.ndarray, weights: np.ndarray, use_pool: bool
    ) -> Shares:
        model, random, is_name = (
            self.model,
            np.random.default_rng(self.seed),
            rows >= self.pool.stop,
        )
        for variable, value in zip(self._state, self._start, strict=True):
            variable.assign(value)
        counts = np.bincount(labels, ~is_name, self.classes)
        weights = weights * np.where(is_name, NAME_WEIGHT, 1)
        chances = weights / np.maximum(np.bincount(labels, weights), 1e-9)[labels]
        memberships = np.zeros((len(self.inputs), model.class_count), np.float32)
        memberships[rows, labels] = LABEL_WEIGHT * weights
        evidence = np.zeros_like(memberships)
        judge = ShareJudge.of(counts, self.inputs[rows], labels, is_name, self.inputs[self.pool])
        shares = Shares(judge.usual, judge.usual)

        for number in range(ROUNDS):
            unlabeled = UNLABELED_BATCH if use_pool and number >= ROUNDS_ON_LABELS else 0
            if unlabeled:
                memberships[self.pool] = self._guesses(number == ROUNDS_ON_LABELS)
                model.decoder.adapt(self.inputs, memberships)
                evidence = word_evidence(self.words, memberships)
                shares = self._adapt_prior(evidence, judge, number >= FIRST_RECONCILED_ROUND)
            model.optimizer.learning_rate = LEARNING_RATE * min(
                1, 2 * (1 - (number + 0.5) / ROUNDS)
            )
            shape = STEPS_A_ROUND, LABELED_BATCH
            for given in random.choice(len(rows), shape, p=chances / chances.sum()):
                others = self.pool.start + random.choice(
                    self.pool.stop - self.pool.start, unlabeled
                )
                batch = np.concatenate([rows[given], others])
                targets = np.pad(labels[given], (0, unlabeled), constant_values=UNLABELED)
                self._step(self.inputs[batch], evidence[batch], targets.astype(np.int32))
        return shares

    def _guesses(self, are_first: bool) -> np.ndarray:
        """q(y|x) for the pool. The background classes start from the likeliest strays."""
        guesses = self.model(self.inputs[self.pool]).numpy()
        if are_first and self.strays.share:
            guesses[:, self.classes :] = 0
            guesses /= guesses.sum(axis=1, keepdims=True) + 1e-9
            guesses[self.strays.rows] = 0
            guesses[self.strays.rows, self.classes + self.strays.groups] = 1
        return guesses

    def _adapt_prior(self, evidence: np.ndarray, judge: ShareJudge, reconcile: bool) -> Shares:
        model, stray_share = self.model, self.strays.share
        likelihoods = model.decoder(self.inputs[self.pool]).numpy() + evidence[self.pool]
        known, background = np.split(model.expected_counts(likelihoods) + 1, [self.classes])
        estimate = judge.estimate(known)
        shares = judge.reconciled(estimate) if reconcile else Shares(estimate, estimate)
        prior = np.append(
            (1 - stray_share) * shares.of_pool, stray_share * background / background.sum()
        )
        model.set_prior(prior, likelihoods)
        return shares


def _principal_axes(vectors: np.ndarray) -> np.ndarray:
    """A projection under which the vectors' variances sum to `WIDTH`.

    It is turned at random. Adam moves every weight as far, so along the axes themselves it would
    trust the faintest as much as the strongest.
    """
    centred = vectors - vectors.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(vectors))
    variances, axes = variances[-WIDTH:], axes[:, -WIDTH:]
    turned = axes @ ortho_group.rvs(len(variances), random_state=0)
    return (turned * np.sqrt(WIDTH / max(variances.sum(), 1e-9))).astype(np.float32)


def _centre(vectors: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Between the classes. The pool's mean lies in the largest, whose texts would seem strays."""
    if not len(members):
        return vectors.mean(axis=0)
    weights = 1 / members.sum(axis=0)[members.argmax(axis=1)]
    return np.average(vectors[: len(members)], 0, weights).astype(np.float32)
