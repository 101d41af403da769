"""SelfAtt, the classifier whose attention drives reweighting."""

from typing import Any

import keras
from keras import ops

from keras_models.hoisted_lstm import states_of
from keras_models.tokens import Tensor, as_float32


@keras.saving.register_keras_serializable("ssvae")
class SelfAttentionClassifier(keras.Model):
    """A GRU whose states are averaged by attention (appendix C, eqs. 36 to 38).

    A state's score is `v · tanh(W h + q)`, where the bias `q` is the learnt query. Takes
    `[embeddings, padding_mask]` like `RecurrentClassifier`. Returns a dict: `logits` of shape
    `(batch, class_count)`, and `attention` of shape `(batch, length)`, which is 0 at padding.
    """

    def __init__(
        self, class_count: int, units: int = 64, dropout: float = 0.5, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.class_count = class_count
        self.units = units
        self.rnn = keras.layers.GRU(units, return_sequences=True)
        # The query's gradient is a sum over every word, which half precision cannot hold.
        self.query = keras.layers.Dense(units, activation="tanh", dtype="float32")
        self.score = keras.layers.Dense(1, use_bias=False, dtype="float32")
        self.dropout = keras.layers.Dropout(dropout)
        self.logits = keras.layers.Dense(class_count)

    def build(self, input_shape: list[tuple[int | None, ...]]) -> None:
        self.rnn.build(input_shape[0])
        for layer in (self.query, self.score, self.logits):
            layer.build((None, self.units))

    def call(self, inputs: list[Tensor], training: bool = False) -> dict[str, Tensor]:
        embeddings, padding_mask = inputs
        padding_mask = ops.cast(padding_mask, "bool")
        states = states_of(self.rnn, embeddings, training)
        scores = ops.where(padding_mask, self.score(self.query(states))[:, :, 0], -1e9)
        attention = ops.softmax(scores) * ops.cast(padding_mask, scores.dtype)
        context = ops.sum(as_float32(states) * attention[:, :, None], axis=1)
        logits = self.logits(self.dropout(context, training=training))
        return {"logits": logits, "attention": attention}

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "class_count": self.class_count,
            "units": self.units,
            "dropout": self.dropout.rate,
        }
