"""One more base model: a small encoder, trained end to end on SSVAE's objective.

It is too slow to fit for each fold. So it never sees the first, and from here on that fold alone
weighs the base models and gives the estimate.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf
from scipy.special import softmax

from keras_models.encoder_ssvae import PADDING, EncoderSSVAE
from keras_models.objective_model import UNLABELED
from ssvae.features.encoder.cache import CachedEncoder
from ssvae.features.encoder.choice import encoder_to_fine_tune
from ssvae.features.encoder.download import DownloadError
from ssvae.features.encoder.engines import fastest_engine
from ssvae.features.encoder.text_encoder import TextEncoder
from ssvae.features.masks import masks
from ssvae.features.network_inputs import compiled
from ssvae.models.model import as_tensor
from ssvae.models.record import FineTuningRecord
from ssvae.settings.tree import resolved
from ssvae.training.auto.cross_fit import CrossFit, Scores, Split
from ssvae.training.auto.pool import texts_at
from ssvae.training.auto.ridge import SCORES_A_LOGIT, Linear
from ssvae.training.auto.stacking import FINE_TUNED, Base, Stack
from ssvae.training.checkpoints import FINE_TUNING, State
from ssvae.training.devices import agreed, now
from ssvae.training.encoder_choice import obtain, warn
from ssvae.training.fused_adam import FusedAdam
from ssvae.training.progress_bar import ProgressBar
from ssvae.training.schedule import part_way

# `"auto"` wants enough labels to train an encoder, and errors left to mend.
MIN_LABELS, MIN_LABELS_A_CLASS, MIN_ERROR = 600, 50, 0.15
# A step's memory grows with its tokens, padding included, so long texts get smaller batches.
BATCH, MAX_TOKENS_A_STEP = 16, 2048
# Rows are sorted by length within so many batches, which saves most of the padding.
BATCHES_SORTED = 8
# What training on a text costs, in readings of it in int8.
READINGS_A_STEP = 9
DEFAULT_WEIGHT = 2.0
FINE_TUNING_AT_MOST = 0.8  # of the time that is left


class FineTuned(NamedTuple):
    stack: Stack  # with the new base model, and the first fold alone
    encoder: TextEncoder
    record: FineTuningRecord


def fine_tune(cross_fit: CrossFit, stack: Stack, frozen: CachedEncoder) -> FineTuned | None:
    """None where it is not asked for, or would not pay."""
    context, settings = stack.context, stack.context.settings
    name, cost = encoder_to_fine_tune(resolved(settings.named_encoder))
    labeled = context.task.corpus.clean_labeled_texts
    if not (settings.auto.fine_tune and len(context.scored)):
        return None
    is_asked = settings.auto.fine_tune is True or FINE_TUNING in context.checkpoints.found
    if not (is_asked or _pays(stack, cost * frozen.seconds_a_text(labeled))):
        return None
    started = now()
    try:
        obtain(name, settings, f"Fine-tuning {name}.", context.stream)
    except DownloadError as error:
        if is_asked:
            raise
        warn(f"Going on without fine-tuning, which may cost accuracy: {error}", context.stream)
        return None
    # A slow download must not use up the minutes.
    stack = replace(stack, context=replace(context, deadline=context.deadline + now() - started))
    prefix = settings.auto.prefix if name == settings.named_encoder else None
    encoder, stack = TextEncoder.pretrained(name, prefix), stack.on_first_fold()
    positions = context.pool.positions[: stack.pool_rows]
    texts = labeled + texts_at(resolved(context.task.corpus.unlabeled_texts), positions)
    training = _Training(encoder, texts, cross_fit.split(0, stack.pool_rows), stack)
    record = FineTuningRecord(encoder=name, epochs=training.run())
    if record.epochs < 1:
        warn("Going on without fine-tuning, which needs more --minutes.", context.stream)
        return None

    linear = training.linear()
    scores = fastest_engine(encoder, settings.auto.int8)(texts)[:, -1] @ linear.kernel + linear.bias
    of_pool = np.stack([scores[len(labeled) :]] * 2)
    scores = Scores(scores[stack.context.folds.scored], of_pool, linear)
    base = Base(FINE_TUNED, scores, DEFAULT_WEIGHT)
    stack = stack.with_base(FINE_TUNED, base, 1 - context.task.inherited_share)
    return FineTuned(stack, encoder, record)


def _pays(stack: Stack, seconds_a_text: float) -> bool:
    context, labels = stack.context, len(stack.context.y)
    if context.multi_label or labels < max(MIN_LABELS, MIN_LABELS_A_CLASS * context.y.shape[1]):
        return False
    error = np.mean(stack.held_out.argmax(axis=1) != context.scored.argmax(axis=1))
    settings = context.settings.auto.fine_tuning
    trained = (labels - len(context.folds.held_out[0])) * (
        settings.epochs + settings.unlabeled_epochs
    )
    seconds = agreed(seconds_a_text * (READINGS_A_STEP * trained + labels + stack.pool_rows))
    return error >= MIN_ERROR and now() + seconds < part_way(context.deadline, FINE_TUNING_AT_MOST)


def _masked(texts: tf.Tensor) -> tf.Tensor:
    """The weights go wherever the model does, so they learn no address and no long number."""
    for mask in masks():
        texts = tf.strings.regex_replace(texts, f"(?i){mask.pattern}", mask.sign)
    return texts


class _Training:
    """The first epochs have only the labels, so that the decoder starts from classes.

    One decoder is the model's own, of the encoder's vector. The other is the stack so far: by
    Bayes's rule its scores, without the prior, are `log p(text|y)` up to a constant.
    """

    def __init__(self, encoder: TextEncoder, texts: list[str], split: Split, stack: Stack) -> None:
        self.encoder, self.texts, self.stack = encoder, texts, stack
        self.context, self.settings = stack.context, stack.context.settings.auto.fine_tuning
        start, classes = self.context.y.shape
        self.labeled = split.labeled.before(start)
        self.pool = start + split.pool
        self.token_ids = encoder.word_pieces(_masked(as_tensor(texts)))
        self.lengths = self.token_ids.row_lengths().numpy()
        self.labels = np.pad(self.context.y.argmax(axis=1), (0, len(texts) - start))
        self.labels[start:] = UNLABELED
        self.evidence = np.pad(self.settings.stack_weight * stack.scores(0), [(start, 0), (0, 0)])
        self.model = model = EncoderSSVAE(
            encoder.network,
            classes,
            labeled_share=0.5,
            alpha=self.settings.alpha,
            variance=self.settings.variance * encoder.network.width,
            noise=self.settings.noise,
            seed=self.context.settings.seed,
            clip_norm=1.0,
        )
        model.compile(FusedAdam())
        model.optimizer.build(model.trainable_weights)

        def step(ids: tf.Tensor, evidence: tf.Tensor, labels: tf.Tensor, rate: tf.Tensor) -> None:
            model.optimizer.learning_rate = rate
            model.train_step(((ids, evidence), labels))

        ids, labels = tf.TensorSpec([None, None], tf.int32), tf.TensorSpec([None], tf.int32)
        self.step = compiled(step, ids, tf.TensorSpec([None, classes]), labels, tf.TensorSpec([]))

    def run(self) -> float:
        """The epochs that there was time for."""
        model, checkpoints, epochs = self.model, self.context.checkpoints, self.settings.epochs
        variables: list[keras.Variable] = [*model.variables, *model.optimizer.variables]

        def state(done: int) -> State:
            return State({"epochs": done}, {"variables": [each.numpy() for each in variables]})

        first, deadline = 0, part_way(self.context.deadline, FINE_TUNING_AT_MOST)
        seconds = deadline - now()
        if found := checkpoints.found.pop(FINE_TUNING, None):
            first = found.facts["epochs"]
            for variable, value in zip(variables, found.arrays["variables"], strict=True):
                variable.assign(value)
        else:
            model.standardise(self._read(self.labeled.indices[:256]))
        with ProgressBar(FINE_TUNING, self.context.stream) as bar:
            for epoch in range(first, epochs):
                batches = list(self._batches(epoch))
                for number, rows in enumerate(batches):
                    progress = (epoch + (number + 0.5) / len(batches)) / epochs
                    if (left := deadline - now()) <= 0:
                        return progress * epochs
                    # The rate falls to 0 by the last step or by the deadline.
                    share = min(progress / 0.1, (1 - progress) / 0.9, 2 * left / seconds)
                    rate = self.settings.learning_rate * share
                    ids = tf.gather(self.token_ids, rows).to_tensor(PADDING)
                    labels = self.labels[rows].astype(np.int32)
                    self.step(ids, self.evidence[rows], labels, np.float32(rate))
                    bar.move_to(progress)
                checkpoints.offer(FINE_TUNING, partial(state, epoch + 1), epoch + 1 == epochs)
            bar.move_to(1.0)
        return epochs

    def linear(self) -> Linear:
        """The classifier, on the encoder's own vectors."""
        kernel, bias = self.model.classifier.get_weights()
        kernel = kernel * self.model.scale.numpy()
        bias = bias - self.model.centre.numpy() @ kernel
        return Linear(SCORES_A_LOGIT * kernel, SCORES_A_LOGIT * bias)

    def _batches(self, epoch: int) -> Iterator[np.ndarray]:
        random = np.random.default_rng([self.context.settings.seed, epoch])
        # Every class as often, since the cross-entropy leaves the prior out.
        chances = self.labeled.balanced().weights
        ends = np.floor(np.cumsum(chances) * len(chances) / chances.sum() + random.random())
        rows = np.repeat(self.labeled.indices, np.diff(ends, prepend=0).astype(int))
        size = BATCH
        if epoch >= self.settings.epochs - self.settings.unlabeled_epochs and len(self.pool):
            inliers = self.stack.inlier_weights(0)[self.pool - len(self.context.y)].astype(float)
            count = min(len(rows), len(self.pool))
            unlabeled = random.choice(self.pool, count, replace=False, p=inliers / inliers.sum())
            self._adapt_decoder(unlabeled)
            rows, size = np.concatenate([rows, unlabeled]), 2 * BATCH
        rows = random.permutation(rows)
        for start in range(0, len(rows), size * BATCHES_SORTED):
            some = rows[start : start + size * BATCHES_SORTED]
            batches = np.array_split(some[np.argsort(self.lengths[some])], -(-len(some) // size))
            for batch in map(batches.__getitem__, random.permutation(len(batches))):
                fitting = max(MAX_TOKENS_A_STEP // self.lengths[batch].max(), 1)
                yield from np.array_split(batch, -(-len(batch) // fitting))

    def _adapt_decoder(self, rows: np.ndarray) -> None:
        model, prior = self.model, self.stack.pool_prior
        vectors = (self._read(rows) - model.centre.numpy()) * model.scale.numpy()
        kernel, bias = model.classifier.get_weights()
        model.decoder.adapt(vectors, softmax(vectors @ kernel + bias + np.log(prior), axis=1))
        model.set_prior(prior, vectors, self.evidence[rows], np.ones(len(rows)))

    def _read(self, rows: np.ndarray) -> np.ndarray:
        return fastest_engine(self.encoder)([self.texts[row] for row in rows])[:, -1]
