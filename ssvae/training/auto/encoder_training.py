"""Training an `EncoderSSVAE`: on the labels first, and then with the unlabelled term."""

import time
from collections.abc import Iterator
from functools import partial

import keras
import numpy as np
import tensorflow as tf
import tensorflow_text as tf_text
from sklearn.linear_model import LogisticRegression

from keras_models.encoder_ssvae import PADDING, EncoderSSVAE
from keras_models.objective_model import UNLABELED
from ssvae.features.encoder.engines import fastest_engine
from ssvae.features.encoder.text_encoder import TextEncoder
from ssvae.features.mark_runs import cut_mark_runs
from ssvae.features.masks import masks
from ssvae.features.network_inputs import compiled
from ssvae.features.tokenizer import with_plain_spaces
from ssvae.models.model import as_tensor
from ssvae.training.auto.cross_fit import Split
from ssvae.training.auto.ridge import SCORES_A_LOGIT, Linear
from ssvae.training.auto.stacking import Stack
from ssvae.training.checkpoints import FINE_TUNING, State
from ssvae.training.devices import now
from ssvae.training.fused_adam import FusedAdam
from ssvae.training.progress_bar import ProgressBar

# A step's memory grows with its tokens, padding included, so long texts get smaller batches.
BATCH, MAX_TOKENS_A_STEP = 16, 2048
# Rows are sorted by length within so many batches, which saves most of the padding.
BATCHES_SORTED = 8
UNLABELED_A_LABELED, MAX_POOL_PASSES = 3, 2
# The probe's C, times the labels a class: more labels must not leave the encoder less to learn.
PROBE_STRENGTH, MAX_PROBE_ROWS = 0.25, 2000
STEPS_A_CHECKPOINT = 50


class EncoderTraining:
    """`texts` are the labelled ones and then the pool's. The term reads `unlabeled` of the pool."""

    def __init__(
        self,
        encoder: TextEncoder,
        texts: list[str],
        split: Split,
        stack: Stack,
        unlabeled: int,
        deadline: float,
    ) -> None:
        self.encoder, self.stack, self.context = encoder, stack, stack.context
        self.settings, seed = self.context.settings.auto.fine_tuning, self.context.settings.seed
        self.deadline, self.seconds = deadline, deadline - now()
        start, classes = self.context.y.shape
        self.labeled = split.labeled.before(start)
        safe = masked(as_tensor(texts))
        self.texts = [text.decode() for text in safe.numpy()]
        self.token_ids = list(encoder.word_pieces(safe).numpy())
        self.lengths = np.array([len(each) for each in self.token_ids])
        self.labels = np.full(len(texts), UNLABELED, np.int32)
        self.labels[:start] = self.context.y.argmax(axis=1)
        self.evidence = np.zeros((len(texts), classes), np.float32)

        random = np.random.default_rng(seed)
        self.labeled_batches = [
            batch
            for _ in range(self.settings.epochs)
            for batch in self._batches(
                self._draw_labeled(len(self.labeled.y), random), BATCH, random
            )
        ]
        rows = start + self._draw_pool(split.pool, unlabeled, random)
        rows = np.concatenate([rows, self._draw_labeled(len(rows) // UNLABELED_A_LABELED, random)])
        self.mixed_batches = list(self._batches(rows, 2 * BATCH, random))
        self.model = model = EncoderSSVAE(
            encoder.network,
            classes,
            labeled_share=0.5,
            alpha=self.settings.alpha,
            noise=self.settings.noise,
            seed=seed,
            clip_norm=1.0,
        )
        model.compile(FusedAdam())
        model.optimizer.build(model.trainable_weights)

        def step(ids: tf.Tensor, evidence: tf.Tensor, labels: tf.Tensor, rate: tf.Tensor) -> None:
            model.optimizer.learning_rate = rate
            model.train_step(((ids, evidence), labels))

        ids, labels = tf.TensorSpec([None, None], tf.int32), tf.TensorSpec([None], tf.int32)
        self.step = compiled(step, ids, tf.TensorSpec([None, classes]), labels, tf.TensorSpec([]))

    def fit_labels(self) -> float:
        """The epochs that there was time for."""
        checkpoints, batches, done = self.context.checkpoints, self.labeled_batches, 0
        variables: list[keras.Variable] = [*self.model.variables, *self.model.optimizer.variables]

        def state(done: int) -> State:
            return State({"steps": done}, {"variables": [each.numpy() for each in variables]})

        if found := checkpoints.found.pop(FINE_TUNING, None):
            done = found.facts["steps"]
            for variable, value in zip(variables, found.arrays["variables"], strict=True):
                variable.assign(value)
        else:
            self._probe()
        with ProgressBar(FINE_TUNING, self.context.stream) as bar:
            while done < len(batches) and self._step(batches, done, self.deadline - now()):
                done += 1
                bar.move_to(done / len(batches))
                if (is_last := done == len(batches)) or not done % STEPS_A_CHECKPOINT:
                    checkpoints.offer(FINE_TUNING, partial(state, done), is_last)
        return self.settings.epochs * done / len(batches)

    def fit_term(self, vectors: np.ndarray) -> int:
        """The unlabelled texts that there was time for. `vectors` are the encoder's, of `texts`.

        The decoder is the model so far: the stack, and this encoder as the labels left it. By
        Bayes's rule their scores, without the prior, are `log p(text|y)` up to a constant.

        The pool depends on a worker's clock and cache, so this stage has no checkpoint, and
        does not keep in step with other workers.
        """
        deadline, batches = self.deadline - now() + time.monotonic(), self.mixed_batches
        if not batches:
            return 0
        model, pool, read = self.model, slice(len(self.context.y), None), 0
        vectors = np.asarray(model.standardised(vectors[pool]))
        own = self.settings.own_weight * np.asarray(model.classifier(vectors))
        self.evidence[pool] = evidence = self.stack.scores(0) + own
        model.set_prior(self.stack.pool_prior, vectors, evidence, self.stack.inlier_weights(0))
        with ProgressBar("unlabelled term", self.context.stream) as bar:
            for number, rows in enumerate(batches):
                if not self._step(batches, number, deadline - time.monotonic()):
                    break
                read += int(np.sum(self.labels[rows] == UNLABELED))
                bar.move_to((number + 1) / len(batches))
        return read

    def _step(self, batches: list[np.ndarray], number: int, seconds_left: float) -> bool:
        """False if the time is up. The rate falls to 0 by the last batch, and by the deadline."""
        if seconds_left <= 0:
            return False
        rows, progress = batches[number], (number + 0.5) / len(batches)
        share = min(progress / 0.1, (1 - progress) / 0.9, 2 * seconds_left / self.seconds)
        rate = np.float32(self.settings.learning_rate * share)
        self.step(self._ids(rows, number), self.evidence[rows], self.labels[rows], rate)
        return True

    def linear(self) -> Linear:
        """The classifier, on the encoder's own vectors."""
        kernel, bias = self.model.classifier.get_weights()
        kernel = kernel * self.model.scale.numpy()
        bias = bias - self.model.centre.numpy() @ kernel
        return Linear(SCORES_A_LOGIT * kernel, SCORES_A_LOGIT * bias)

    def _probe(self) -> None:
        """Fit the classifier alone first. From zero, with many classes, it would lag far behind."""
        some = np.random.default_rng(0).permutation(len(self.labeled.y))[:MAX_PROBE_ROWS]
        rows, weights = self.labeled.indices[some], self.labeled.balanced().weights[some]
        self.model.standardise(vectors := self._read(rows))
        if (classes := len(set(self.labels[rows]))) > 1:
            strength = PROBE_STRENGTH * classes / len(rows)
            probe = LogisticRegression(C=strength, max_iter=200)
            probe.fit(np.asarray(self.model.standardised(vectors)), self.labels[rows], weights)
            kernel, bias = self.model.classifier.get_weights()
            columns = probe.classes_[-len(probe.coef_) :]  # Two classes get one.
            kernel[:, columns], bias[columns] = probe.coef_.T, probe.intercept_
            self.model.classifier.set_weights([kernel, bias])

    def _ids(self, rows: np.ndarray, step: int) -> np.ndarray:
        """An unlabelled text loses some words, or the classifier could only repeat the decoder."""
        random = np.random.default_rng([self.context.settings.seed, step])
        ids = np.full((len(rows), self.lengths[rows].max()), PADDING, np.int32)
        for place, row in enumerate(rows):
            rate = self.settings.word_dropout * (self.labels[row] == UNLABELED)
            kept = random.random(self.lengths[row]) >= rate
            kept[[0, -1]] = True
            ids[place, : kept.sum()] = self.token_ids[row][kept]
        return ids

    def _draw_labeled(self, count: int, random: np.random.Generator) -> np.ndarray:
        """Every class as often, since the cross-entropy leaves the prior out."""
        return np.repeat(
            self.labeled.indices, _copies(self.labeled.balanced().weights, count, random)
        )

    def _draw_pool(self, pool: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
        if not (count := min(count, MAX_POOL_PASSES * len(pool))):
            return pool[:0]
        return np.repeat(pool, _copies(self.stack.inlier_weights(0)[pool], count, random))

    def _batches(
        self, rows: np.ndarray, size: int, random: np.random.Generator
    ) -> Iterator[np.ndarray]:
        rows = random.permutation(rows)
        for start in range(0, len(rows), size * BATCHES_SORTED):
            some = rows[start : start + size * BATCHES_SORTED]
            batches = np.array_split(some[np.argsort(self.lengths[some])], -(-len(some) // size))
            for batch in map(batches.__getitem__, random.permutation(len(batches))):
                fitting = max(MAX_TOKENS_A_STEP // self.lengths[batch].max(), 1)
                yield from np.array_split(batch, -(-len(batch) // fitting))

    def _read(self, rows: np.ndarray) -> np.ndarray:
        engine = fastest_engine(self.encoder, self.context.settings.auto.int8)
        return engine([self.texts[row] for row in rows])[:, -1]


def _copies(weights: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Systematic sampling: `count` in all, and each within one of its share."""
    ends = np.cumsum(weights, dtype=float)
    return np.diff(np.floor(ends / ends[-1] * count + random.random()), prepend=0).astype(int)


def masked(texts: tf.Tensor) -> tf.Tensor:
    """The weights go wherever the model does, so they learn no address and no long number."""
    texts = tf.strings.regex_replace(with_plain_spaces(texts), r"\p{Cf}", "")
    texts = tf_text.normalize_utf8(cut_mark_runs(texts), "NFKC")
    for mask in masks():
        texts = tf.strings.regex_replace(texts, f"(?i){mask.pattern}", mask.sign)
    return texts
