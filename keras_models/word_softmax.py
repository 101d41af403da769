"""The output layer over the vocabulary, and its fast estimate for training."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_models.tokens import Tensor, as_float32


@keras.saving.register_keras_serializable("ssvae")
class WordSoftmax(keras.layers.Layer):
    """`log p(word | state)` (eq. 13), by the full softmax or a sampled one.

    Takes `states` of shape `(rows, length, units)` and `target_ids` of shape `(rows, length)`,
    and returns the targets' log probabilities. With `class_count`, it also takes `labels` of
    shape `(rows,)`, and each label adds a bias of its own to every word's logit.

    While training with `negatives`, the softmax's denominator is the target's term plus an
    unbiased importance-sampled estimate of all the others. The whole batch shares one
    stratified draw, so that little of its noise tells a text's candidate labels apart.
    """

    def __init__(
        self, vocabulary_size: int, negatives: int = 256, class_count: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size = vocabulary_size
        self.negatives = negatives
        self.class_count = class_count
        self.seed_generator = keras.random.SeedGenerator()

    def build(self, states_shape: tuple[int | None, ...]) -> None:
        size = self.vocabulary_size
        self.kernel = self.add_weight((size, states_shape[-1]), name="kernel")
        self.bias = self.add_weight((size,), "zeros", autocast=False, name="bias")
        uniform = keras.initializers.Constant(-np.log(size))
        self.log_proposal = self.add_weight(
            (size,), uniform, trainable=False, autocast=False, name="log_proposal"
        )
        if self.class_count:
            self.label_bias = self.add_weight(
                (size, self.class_count), "zeros", autocast=False, name="label_bias"
            )

    def adapt(self, token_counts: np.ndarray) -> None:
        """Start as the unigram model, and draw negatives by frequency to the power 3/4."""
        counts = token_counts + 1.0
        self.bias.assign(np.log(counts / counts.sum()))
        self.log_proposal.assign(np.log(counts**0.75 / (counts**0.75).sum()))

    def logits(self, states: Tensor, labels: Tensor) -> Tensor:
        """Of every word: `(rows, length, words)`."""
        return _products(states, self.kernel) + self._biases(labels)[:, None, :]

    def _biases(self, labels: Tensor, word_ids: Tensor | None = None) -> Tensor:
        """Of `word_ids`, or of every word: `(rows, words)`, or one row that serves all."""

        def of_words(table: Tensor) -> Tensor:
            return table if word_ids is None else ops.take(table, word_ids, axis=0)

        bias = ops.expand_dims(of_words(self.bias), 0)
        if not self.class_count:
            return bias
        return ops.take(ops.transpose(of_words(self.label_bias)) + bias, labels, axis=0)

    def call(
        self,
        states: Tensor,
        target_ids: Tensor,
        labels: Tensor | None = None,
        training: bool = False,
    ) -> Tensor:
        if not (training and 0 < self.negatives < self.vocabulary_size):
            logits = self.logits(states, labels)
            return -ops.sparse_categorical_crossentropy(target_ids, logits, from_logits=True)
        return self.sampled_log_probabilities(states, target_ids, labels, self.draw_negatives())

    def draw_negatives(self) -> Tensor:
        """One word from each of `negatives` equal parts of the proposal's mass.

        A word's expected count is that of independent draws, but a common word is never missed.
        """
        ends = ops.cumsum(ops.exp(self.log_proposal))
        chances = keras.random.uniform((self.negatives,), dtype="float32", seed=self.seed_generator)
        places = (ops.arange(self.negatives, dtype="float32") + chances) / self.negatives
        return ops.cast(ops.searchsorted(ends[:-1], places * ends[-1]), "int32")

    def sampled_log_probabilities(
        self, states: Tensor, target_ids: Tensor, labels: Tensor, negative_ids: Tensor
    ) -> Tensor:
        target_logits = ops.sum(as_float32(states * ops.take(self.kernel, target_ids, 0)), axis=-1)
        target_logits += ops.take(self.bias, target_ids)
        if self.class_count:
            cells = target_ids * self.class_count + labels[:, None]
            target_logits += ops.take(ops.reshape(self.label_bias, (-1,)), cells)

        # Each draw stands for 1 / (its expected count) words.
        log_weights = ops.stop_gradient(-self.log_proposal - np.log(self.negatives))
        biases = self._biases(labels, negative_ids) + ops.take(log_weights, negative_ids)
        biases += ops.zeros_like(target_logits[:, :1])
        log_drawn = _log_sum_exp(states, ops.take(self.kernel, negative_ids, axis=0), biases)
        peak = ops.stop_gradient(ops.maximum(log_drawn, target_logits))
        drawn, own = ops.exp(log_drawn - peak), ops.exp(target_logits - peak)
        # A draw of the target stands for none. Taking it out again is cheaper than a mask.
        draws = ops.segment_sum(
            ops.ones_like(negative_ids, "float32"), negative_ids, self.vocabulary_size
        )
        others = drawn - own * ops.take(draws * ops.exp(log_weights), target_ids)
        return target_logits - peak - ops.log(own + ops.relu(others))

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "vocabulary_size": self.vocabulary_size,
            "negatives": self.negatives,
            "class_count": self.class_count,
        }


@ops.custom_gradient
def _log_sum_exp(
    states: Tensor, kernel: Tensor, biases: Tensor
) -> tuple[Tensor, Callable[..., tuple[Tensor, ...]]]:
    """Over the words, of `states · kernel + biases`: `(rows, length)`.

    The logits are a step's largest tensor, and this gradient makes no second one of their size.
    """
    logits = _products(states, kernel) + biases[:, None, :]
    peak = ops.max(logits, axis=-1)
    odds = ops.exp(logits - peak[:, :, None])
    total = ops.sum(odds, axis=-1)

    def gradients(*given: Tensor, upstream: Tensor | None = None) -> tuple[Tensor, ...]:
        scale = (given[0] if upstream is None else upstream) / total
        d_biases = ops.matmul(scale[:, None, :], odds)[:, 0]
        scale, flat_odds = (
            ops.cast(each, states.dtype) for each in (scale[:, :, None], _flat(odds))
        )
        d_states = scale * ops.reshape(ops.matmul(flat_odds, kernel), ops.shape(states))
        d_kernel = ops.transpose(ops.matmul(ops.transpose(_flat(scale * states)), flat_odds))
        return d_states, d_kernel, d_biases

    return peak + ops.log(total), gradients


def _products(states: Tensor, kernel: Tensor) -> Tensor:
    """`(rows, length, words)`, by one product. One for each row would pack the kernel each time."""
    rows, length, _ = ops.shape(states)
    flat = as_float32(ops.matmul(_flat(states), ops.transpose(kernel)))
    return ops.reshape(flat, (rows, length, ops.shape(kernel)[0]))


def _flat(values: Tensor) -> Tensor:
    return ops.reshape(values, (-1, ops.shape(values)[-1]))
