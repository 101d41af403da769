"""The decoder's cells: two that see the label at every step, and one that does not."""

from typing import Any

import keras
from keras import ops

from keras_models.hoisted_lstm import Rows, hoisted_states, lstm_step, runs_own_loops
from keras_models.tokens import Tensor


def with_labels(words: Tensor, labels: Tensor) -> Tensor:
    """`[x : y]` at every step."""
    return ops.concatenate([words, labels[:, None, :] + ops.zeros_like(words[:, :, :1])], axis=-1)


@keras.saving.register_keras_serializable("ssvae")
class VanillaLSTMCell(keras.layers.Layer):
    """An LSTM cell that is handed the label and ignores it.

    All three cells work in `keras.layers.RNN`. Their input is `[x : y]`, a word's embedding and
    then a one-hot label, of shape `(batch, embedding_dim + class_count)`. Their states are `h` and
    `c`. The kernels hold the gates in Keras's order: input, forget, candidate, output.
    """

    def __init__(self, units: int, class_count: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.class_count = class_count
        self.state_size = [units, units]
        self.output_size = units

    def build(self, input_shape: tuple[int, ...]) -> None:
        gates = 4 * self.units
        self.kernel = self.add_weight((input_shape[-1] - self.class_count, gates), name="kernel")
        self.recurrent_kernel = self.add_weight(
            (self.units, gates), "orthogonal", name="recurrent_kernel"
        )
        self.bias = self.add_weight((gates,), "zeros", name="bias")
        self.bias.assign(ops.repeat([0.0, 1.0, 0.0, 0.0], self.units))

    def call(self, inputs: Tensor, states: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        words, labels = inputs[:, : -self.class_count], inputs[:, -self.class_count :]
        read, (hidden, cell) = ops.matmul(words, self.kernel) + self.bias, states
        step = lstm_step(read, self.recurrent_kernel, hidden, cell, self._rows_of(labels))
        return step.hidden, [step.hidden, step.cell]

    def hoisted_states(
        self, words: Tensor, labels: Tensor, hidden: Tensor, texts: Tensor | None = None
    ) -> Tensor:
        """Every `h`, as an RNN of this cell gives them from `hidden` and `c = 0`.

        `texts` has each row's place in `words`, where several rows read the same ones.
        """
        rows = self._rows_of(labels)._replace(texts=texts)
        return hoisted_states(words, self.kernel, self.bias, self.recurrent_kernel, hidden, rows)

    def _rows_of(self, labels: Tensor) -> Rows:
        return Rows()

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units, "class_count": self.class_count}


@keras.saving.register_keras_serializable("ssvae")
class CLSTM1Cell(VanillaLSTMCell):
    """CLSTM-I (eq. 14): `h = LSTM([x : y], h)`, so the label drives every gate."""

    def build(self, input_shape: tuple[int, ...]) -> None:
        super().build(input_shape)
        self.label_kernel = self.add_weight((self.class_count, 4 * self.units), name="label_kernel")

    def hoisted_states(
        self, words: Tensor, labels: Tensor, hidden: Tensor, texts: Tensor | None = None
    ) -> Tensor:
        if runs_own_loops():
            return super().hoisted_states(words, labels, hidden, texts)
        # An ordinary LSTM, which cuDNN can run.
        inputs = with_labels(words if texts is None else ops.take(words, texts, axis=0), labels)
        kernel = ops.concatenate([self.kernel, self.label_kernel], axis=0)
        return hoisted_states(inputs, kernel, self.bias, self.recurrent_kernel, hidden)

    def _rows_of(self, labels: Tensor) -> Rows:
        return Rows(gate_shift=ops.matmul(labels, self.label_kernel))


@keras.saving.register_keras_serializable("ssvae")
class CLSTM2Cell(VanillaLSTMCell):
    """CLSTM-II (eqs. 15 to 20): `c = f * c + i * ĉ + tanh(W y)`.

    The label's term is added at every step and no gate holds it back, so `c` is clipped to
    `[-cell_clip, cell_clip]`.
    """

    def __init__(self, units: int, class_count: int, cell_clip: float = 5.0, **kwargs: Any) -> None:
        super().__init__(units, class_count, **kwargs)
        self.cell_clip = cell_clip

    def build(self, input_shape: tuple[int, ...]) -> None:
        super().build(input_shape)
        self.label_kernel = self.add_weight((self.class_count, self.units), name="label_kernel")

    def _rows_of(self, labels: Tensor) -> Rows:
        return Rows(cell_shift=ops.tanh(ops.matmul(labels, self.label_kernel)), clip=self.cell_clip)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "cell_clip": self.cell_clip}
