"""SSVAE's decoder p(x|y,z)."""

from typing import Any

import keras
from keras import ops

from keras_models.candidates import Candidates
from keras_models.conditional_lstm_cells import (
    CLSTM1Cell,
    CLSTM2Cell,
    VanillaLSTMCell,
    with_labels,
)
from keras_models.recurrent_classifier import normalisation
from keras_models.tokens import Tensor
from keras_models.word_softmax import WordSoftmax


@keras.saving.register_keras_serializable("ssvae")
class SequenceDecoder(keras.layers.Layer):
    """A conditional LSTM that starts from `tanh(W [y : z])` and predicts each word (eqs. 10 to 13).

    Takes, per text, the `embeddings` of the previous words, `(texts, length, embedding_dim)`, and
    `target_ids`, `(texts, length)`; and per candidate, `latent`, `(candidates, latent_dim)`.
    Returns each target's log probability, `(candidates, length)`, padding's included. A text's
    candidates lose the same words to `word_dropout`.

    `cell` is `"clstm1"`, `"clstm2"` or `"vanilla"`. For `negatives` and `label_bias`, see
    `WordSoftmax`.
    """

    def __init__(
        self,
        vocabulary_size: int,
        class_count: int,
        units: int = 64,
        latent_dim: int = 16,
        cell: str = "clstm2",
        cell_clip: float = 5.0,
        negatives: int = 256,
        label_bias: bool = False,
        word_dropout: float = 0.5,
        batch_norm: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.class_count = class_count
        self.units = units
        self.latent_dim = latent_dim
        self.cell = cell
        self.cell_clip = cell_clip
        self.batch_norm = batch_norm
        self.word_dropout = keras.layers.Dropout(word_dropout, noise_shape=(None, None, 1))
        self.start = keras.layers.Dense(units)
        self.normalisation = normalisation(batch_norm)
        self.rnn = keras.layers.RNN(self._make_cell(), return_sequences=True)
        self.softmax = WordSoftmax(vocabulary_size, negatives, class_count if label_bias else 0)

    def _make_cell(self) -> VanillaLSTMCell:
        if self.cell == "clstm1":
            return CLSTM1Cell(self.units, self.class_count)
        if self.cell == "clstm2":
            return CLSTM2Cell(self.units, self.class_count, self.cell_clip)
        if self.cell == "vanilla":
            return VanillaLSTMCell(self.units, self.class_count)
        raise ValueError(f"cell must be 'clstm1', 'clstm2' or 'vanilla', not {self.cell!r}")

    def build(self, embeddings_shape: tuple[Any, ...]) -> None:
        self.start.build((None, self.class_count + self.latent_dim))
        self.normalisation.build((None, self.units))
        self.rnn.build((None, None, embeddings_shape[-1] + self.class_count))
        self.softmax.build((None, None, self.units))

    def call(
        self,
        embeddings: Tensor,
        target_ids: Tensor,
        candidates: Candidates,
        latent: Tensor,
        training: bool = False,
    ) -> Tensor:
        words = self.word_dropout(embeddings, training=training)
        labels = ops.one_hot(candidates.labels, self.class_count, dtype=self.compute_dtype)
        state = self.initial_state(candidates.labels, latent, training)
        if training:
            states = self.rnn.cell.hoisted_states(words, labels, state[0], candidates.texts)
        else:
            words = candidates.spread(words)
            inputs = with_labels(words, labels)
            states = self.rnn(inputs, initial_state=state)
        return self.softmax(
            states, candidates.spread(target_ids), candidates.labels, training=training
        )

    def initial_state(self, labels: Tensor, latent: Tensor, training: bool = False) -> list[Tensor]:
        joined = ops.concatenate([ops.one_hot(labels, self.class_count), latent], axis=-1)
        hidden = ops.tanh(self.normalisation(self.start(joined), training=training))
        return [hidden, ops.zeros_like(hidden)]

    def step(
        self, embedding: Tensor, labels: Tensor, state: list[Tensor]
    ) -> tuple[Tensor, list[Tensor]]:
        """Read one word per row. Return the next word's logits, and the new state."""
        joined = ops.concatenate([embedding, ops.one_hot(labels, self.class_count)], axis=-1)
        hidden, state = self.rnn.cell(joined, state)
        return self.softmax.logits(hidden[:, None, :], labels)[:, 0], state

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "vocabulary_size": self.softmax.vocabulary_size,
            "class_count": self.class_count,
            "units": self.units,
            "latent_dim": self.latent_dim,
            "cell": self.cell,
            "cell_clip": self.cell_clip,
            "negatives": self.softmax.negatives,
            "label_bias": bool(self.softmax.class_count),
            "word_dropout": self.word_dropout.rate,
            "batch_norm": self.batch_norm,
        }
