"""SSVAE as the paper reads, in plain Keras, for the fast path to be timed against.

Each label has an encoder pass and a decoder pass of its own, and the softmax is the full one.
"""

from typing import Any

import keras
import tensorflow as tf
from keras import ops

from keras_models import CLSTM2Cell
from keras_models.tokens import Tensor, padding_mask_of, shift_for_decoding
from ssvae.settings.tree import SsvaeSettings


class PlainSSVAE(keras.Model):
    def __init__(self, vocabulary_size: int, class_count: int, sizes: SsvaeSettings) -> None:
        super().__init__()
        self.class_count = class_count
        self.embedding = keras.layers.Embedding(vocabulary_size, sizes.embedding_dim)
        self.classifier = keras.layers.LSTM(sizes.units)
        self.logits = keras.layers.Dense(class_count)
        self.encoder = keras.layers.LSTM(sizes.units)
        self.posterior = keras.layers.Dense(2 * sizes.latent_dim)
        self.start = keras.layers.Dense(sizes.units, activation="tanh")
        self.decoder = keras.layers.RNN(CLSTM2Cell(sizes.units, class_count), return_sequences=True)
        self.words = keras.layers.Dense(vocabulary_size)
        self.optimizer = keras.optimizers.Adam()

    def log_q(self, token_ids: Tensor) -> Tensor:
        state = self.classifier(self.embedding(token_ids), mask=padding_mask_of(token_ids))
        return ops.log_softmax(self.logits(state))

    def bound(self, token_ids: Tensor, labels: Tensor) -> Tensor:
        """Eq. 1, for one-hot `labels`."""
        state = self.encoder(self.embedding(token_ids), mask=padding_mask_of(token_ids))
        mean, log_scale = ops.split(self.posterior(ops.concatenate([state, labels], 1)), 2, 1)
        latent = mean + ops.exp(log_scale) * tf.random.normal(tf.shape(mean))
        kl = ops.sum((mean**2 + ops.exp(2 * log_scale) - 1) / 2 - log_scale, axis=1)

        previous_ids, target_ids = shift_for_decoding(token_ids)
        words = self.embedding(previous_ids)
        inputs = ops.concatenate([words, labels[:, None] + ops.zeros_like(words[:, :, :1])], -1)
        hidden = self.start(ops.concatenate([labels, latent], axis=1))
        states = self.decoder(inputs, initial_state=[hidden, ops.zeros_like(hidden)])
        losses = ops.sparse_categorical_crossentropy(target_ids, self.words(states), True)
        return -ops.sum(ops.where(padding_mask_of(target_ids), losses, 0.0), axis=1) - kl

    def loss_of(self, labeled_ids: Tensor, labels: Tensor, unlabeled_ids: Tensor) -> Tensor:
        """Eq. 3."""
        given = ops.one_hot(labels, self.class_count)
        labeled = self.bound(labeled_ids, given) + ops.sum(given * self.log_q(labeled_ids), axis=1)
        log_q = self.log_q(unlabeled_ids)
        every = [ops.zeros_like(log_q) + row for row in ops.unstack(ops.eye(self.class_count))]
        bounds = ops.stack([self.bound(unlabeled_ids, label) for label in every], axis=1)
        return -ops.mean(labeled) - ops.mean(ops.sum(ops.exp(log_q) * (bounds - log_q), axis=1))

    def compiled_step(self) -> Any:
        def step(*batch: Tensor) -> None:
            with tf.GradientTape() as tape:
                loss = self.loss_of(*batch)
            self.optimizer.apply(
                tape.gradient(loss, self.trainable_weights), self.trainable_weights
            )

        ids, labels = tf.TensorSpec([None, None], tf.int32), tf.TensorSpec([None], tf.int32)
        self.loss_of(tf.ones((1, 1), tf.int32), tf.zeros((1,), tf.int32), tf.ones((1, 1), tf.int32))
        self.optimizer.build(self.trainable_weights)
        return tf.function(step, input_signature=[ids, labels, ids])
