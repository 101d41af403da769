"""Pre-training by next-word prediction (Dai and Le, 2015)."""

from typing import Any

import keras
from keras import ops

from keras_models.hoisted_lstm import states_of
from keras_models.objective_model import ObjectiveModel, mean_where
from keras_models.tokens import Tensor, padding_mask_of, shift_for_decoding
from keras_models.word_softmax import WordSoftmax


class LanguageModel(ObjectiveModel):
    """Trains a classifier's own `embedding` and `rnn`, in place, to predict each next word.

    Takes `token_ids` like `SequenceClassifier`, and ignores labels. Calling it returns the log
    probability of each word and of the text's end, `(batch, length + 1)`.
    """

    terms = ("loss", "word_loss")

    def __init__(
        self,
        embedding: keras.layers.Embedding,
        rnn: keras.layers.RNN,
        negatives: int = 256,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.embedding = embedding
        self.rnn = rnn
        self.softmax = WordSoftmax(embedding.input_dim, negatives)

    def build(self, input_shape: Any = None) -> None:
        states = self.rnn(self.embedding(keras.KerasTensor((None, None), "int32")))
        self.softmax.build(states.shape)

    def call(self, token_ids: Tensor, training: bool = False) -> Tensor:
        previous_ids, target_ids = shift_for_decoding(ops.cast(token_ids, "int32"))
        states = states_of(self.rnn, self.embedding(previous_ids), training)
        return self.softmax(states, target_ids, training=training)

    def objective(self, token_ids: Tensor, labels: Tensor, training: bool) -> dict[str, Tensor]:
        _, target_ids = shift_for_decoding(ops.cast(token_ids, "int32"))
        loss = -mean_where(self.call(token_ids, training), padding_mask_of(target_ids))
        return {"loss": loss, "word_loss": loss}
