"""Training an `EncoderSSVAE`: on the labels first, and then with the unlabelled term."""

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
    """`texts` are the labelled ones and then the pool's. The term reads `unlabeled` of the pool.

    Its decoder is the model so far: the stack, and this encoder as the labels left it. By Bayes's
    rule their scores, without the prior, are `log p(text|y)` up to a constant.
    """

    def __init__(
        self, encoder: TextEncoder, texts: list[str], split: Split, stack: Stack, unlabeled: int
    ) -> None:
        self.encoder, self.stack, self.context = encoder, stack, stack.context
        self.settings, seed = self.context.settings.auto.fine_tuning, self.context.settings.seed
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
        self.unlabeled = start + self._draw_pool(split.pool, unlabeled, random)
        epochs = (
            self._draw_labeled(len(self.labeled.y), random) for _ in range(self.settings.epochs)
        )
        beside = self._draw_labeled(len(self.unlabeled) // UNLABELED_A_LABELED, random)
        self.stages = [
            [batch for rows in epochs for batch in self._batches(rows, BATCH, random)],
            list(self._batches(np.concatenate([self.unlabeled, beside]), 2 * BATCH, random)),
        ]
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

    def run(self, deadline: float) -> float:
        """The epochs of the labels alone that there was time for."""
        checkpoints, seconds, done = self.context.checkpoints, deadline - now(), 0
        variables: list[keras.Variable] = [*self.model.variables, *self.model.optimizer.variables]

        def state(done: int) -> State:
            values = [each.numpy() for each in variables]
            return State({"steps": done}, {"variables": values, "evidence": [self.evidence]})

        if found := checkpoints.found.pop(FINE_TUNING, None):
            done, (self.evidence,) = found.facts["steps"], found.arrays["evidence"]
            for variable, value in zip(variables, found.arrays["variables"], strict=True):
                variable.assign(value)
        else:
            self._probe()
        steps = [
            (rows, (number + 0.5) / len(stage))
            for stage in self.stages
            for number, rows in enumerate(stage)
        ]
        with ProgressBar(FINE_TUNING, self.context.stream) as bar:
            while done < len(steps) and (left := deadline - now()) > 0:
                if done == len(self.stages[0]):
                    self._set_decoder()
                rows, progress = steps[done]
                # The rate falls to 0 by a stage's last step, and by the deadline.
                share = min(progress / 0.1, (1 - progress) / 0.9, 2 * left / seconds)
                rate = np.float32(self.settings.learning_rate * share)
                self.step(self._ids(rows, done), self.evidence[rows], self.labels[rows], rate)
                done += 1
                bar.move_to(done / len(steps))
                if (is_last := done == len(steps)) or not done % STEPS_A_CHECKPOINT:
                    checkpoints.offer(FINE_TUNING, partial(state, done), is_last)
        return self.settings.epochs * min(done / len(self.stages[0]), 1)

    def linear(self) -> Linear:
        """The classifier, on the encoder's own vectors."""
        kernel, bias = self.model.classifier.get_weights()
        kernel = kernel * self.model.scale.numpy()
        bias = bias - self.model.centre.numpy() @ kernel
        return Linear(SCORES_A_LOGIT * kernel, SCORES_A_LOGIT * bias)

    def _probe(self) -> None:
        """Fit the classifier alone first (Kumar et al., 2022), or with many classes it lags."""
        rows = np.random.default_rng(0).permutation(self.labeled.indices)[:MAX_PROBE_ROWS]
        self.model.standardise(vectors := self._read(rows))
        if (classes := len(set(self.labels[rows]))) > 1:
            strength = PROBE_STRENGTH * classes / len(rows)
            probe = LogisticRegression(C=strength, class_weight="balanced", max_iter=200)
            probe.fit(np.asarray(self.model.standardised(vectors)), self.labels[rows])
            kernel, bias = self.model.classifier.get_weights()
            columns = probe.classes_[-len(probe.coef_) :]  # Two classes get one.
            kernel[:, columns], bias[columns] = probe.coef_.T, probe.intercept_
            self.model.classifier.set_weights([kernel, bias])

    def _set_decoder(self) -> None:
        rows, model, settings = np.unique(self.unlabeled), self.model, self.settings
        vectors = np.asarray(model.standardised(self._read(rows)))
        of_stack = self.stack.scores(0)[rows - len(self.context.y)]
        evidence = of_stack + settings.own_weight * np.asarray(model.classifier(vectors))
        self.evidence[rows] = evidence
        model.set_prior(self.stack.pool_prior, vectors, evidence, np.ones(len(rows)))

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
    texts = tf_text.normalize_utf8(cut_mark_runs(with_plain_spaces(texts)), "NFKC")
    for mask in masks():
        texts = tf.strings.regex_replace(texts, f"(?i){mask.pattern}", mask.sign)
    return texts
