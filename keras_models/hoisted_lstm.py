"""An LSTM for training, with the products of its inputs outside the loop, and its own gradient.

Keras's loop multiplies the input a time step at a time, and once for each label. One large product
is faster. The weights and the results are the same. On a GPU, cuDNN takes the cells that are
ordinary LSTMs.
"""

from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any, NamedTuple

import keras
from keras import ops

from keras_models.backend import ON_TENSORFLOW, tf
from keras_models.tokens import Tensor, as_float32
from keras_models.unrolled_gru import unrolled_states


def runs_own_loops() -> bool:
    """Elsewhere Keras's own loop runs, which on a GPU may be cuDNN's."""
    return ON_TENSORFLOW and not tf.config.get_visible_devices("GPU")


class Step(NamedTuple):
    """One time step's gates and states, each `(rows, units)`."""

    input_gate: Tensor
    forget_gate: Tensor
    candidate: Tensor
    output_gate: Tensor
    hidden_before: Tensor
    cell_before: Tensor
    cell: Tensor
    squashed_cell: Tensor
    hidden: Tensor


class Rows(NamedTuple):
    """What sets apart the rows that read one text, which are a decoder's candidate labels."""

    texts: Tensor | None = None  # (rows,): the text that each one reads
    gate_shift: Tensor | None = None  # (rows, 4 · units), added to the gates by CLSTM-I
    cell_shift: Tensor | None = None  # (rows, units), added to the cell by CLSTM-II
    clip: float | None = None  # of a shifted cell


class Gradients(NamedTuple):
    """Going back in time. The last three are sums over the steps, in float32."""

    hidden: Tensor
    cell: Tensor
    gates: Any  # a `TensorArray` of `(texts, 4 · units)`
    recurrent: Tensor
    gate_shift: Tensor
    cell_shift: Tensor


_ONE_FOR_EACH_TEXT = Rows()
_LEARNT = ("gate_shift", "cell_shift")
_PLAIN = {
    "activation": keras.activations.tanh,
    "recurrent_activation": keras.activations.sigmoid,
    "use_bias": True,
    "reset_after": True,
    "dropout": 0,
    "recurrent_dropout": 0,
    "go_backwards": False,
    "stateful": False,
}


def lstm_step(
    read: Tensor, recurrent: Tensor, hidden_before: Tensor, cell_before: Tensor, rows: Rows
) -> Step:
    """`read` is the input's part of the gates, with their bias."""
    gates = ops.matmul(hidden_before, recurrent) + read
    if rows.gate_shift is not None:
        gates += rows.gate_shift
    i, f, u, o = ops.split(gates, 4, axis=-1)
    i, f, u, o = ops.sigmoid(i), ops.sigmoid(f), ops.tanh(u), ops.sigmoid(o)
    cell = f * cell_before + i * u
    if rows.clip is not None:
        cell = ops.clip(cell + rows.cell_shift, -rows.clip, rows.clip)
    squashed = ops.tanh(cell)
    return Step(i, f, u, o, hidden_before, cell_before, cell, squashed, o * squashed)


def states_of(rnn: keras.layers.RNN, inputs: Tensor, training: bool) -> Tensor:
    """`rnn(inputs)`, for a layer that returns sequences."""
    # An export turns cuDNN off, and should get the same loop wherever it is made.
    if (
        _is_plain(rnn, keras.layers.GRU)
        and ON_TENSORFLOW
        and not training
        and (runs_own_loops() or not rnn.use_cudnn)
    ):
        return unrolled_states(rnn.cell, inputs)
    if not (
        _is_plain(rnn, keras.layers.LSTM) and training and (runs_own_loops() or not ON_TENSORFLOW)
    ):
        return rnn(inputs)
    cell, hidden = rnn.cell, ops.zeros((ops.shape(inputs)[0], rnn.units), inputs.dtype)
    return hoisted_states(inputs, cell.kernel, cell.bias, cell.recurrent_kernel, hidden)


def _is_plain(rnn: keras.layers.RNN, kind: type[keras.layers.RNN]) -> bool:
    """Whether it computes what our loops do. A user's own classifier may have any layer."""
    return type(rnn) is kind and all(
        getattr(rnn, name, usual) == usual for name, usual in _PLAIN.items()
    )


def hoisted_states(
    inputs: Tensor,
    kernel: Tensor,
    bias: Tensor,
    recurrent_kernel: Tensor,
    first_hidden: Tensor,
    rows: Rows = _ONE_FOR_EACH_TEXT,
) -> Tensor:
    """Every `h`, `(rows, length, units)`, from `inputs`, `(texts, length, width)`, and `c = 0`."""
    kernel, bias, recurrent_kernel = (
        ops.cast(ops.convert_to_tensor(weight), inputs.dtype)
        for weight in (kernel, bias, recurrent_kernel)
    )
    learnt = {name: term for name in _LEARNT if (term := getattr(rows, name)) is not None}
    # JAX hands cuDNN any type as if it were float32.
    if not learnt and not runs_own_loops() and (ON_TENSORFLOW or inputs.dtype == "float32"):
        read = inputs if rows.texts is None else ops.take(inputs, rows.texts, axis=0)
        with suppress(NotImplementedError):
            return _fused_states(read, kernel, bias, recurrent_kernel, first_hidden)
    if not ON_TENSORFLOW:
        return _scanned_states(
            ops.matmul(inputs, kernel) + bias, recurrent_kernel, first_hidden, rows
        )
    texts, length, _ = ops.shape(inputs)

    @tf.custom_gradient
    def recur(
        gates: Tensor, recurrent: Tensor, hidden: Tensor, *terms: Tensor
    ) -> tuple[Tensor, Callable[[Tensor], Any]]:
        given = rows._replace(**dict(zip(learnt, terms, strict=True)))
        steps = _forward(gates, recurrent, hidden, given)

        def gradients(d_states: Tensor) -> tuple[Tensor, ...]:
            d = _backward(steps, d_states, recurrent, given, texts)
            found = (getattr(d, name) for name in ("recurrent", "hidden", *learnt))
            return d.gates.stack(), *(tf.cast(each, gates.dtype) for each in found)

        return steps.hidden.stack(), gradients

    # In bfloat16, the gradient of `bias_add` stops growing after 256 rows.
    gates = ops.matmul(_flat(tf.transpose(inputs, (1, 0, 2))), kernel) + bias
    gates = tf.reshape(gates, (length, texts, gates.shape[-1]))
    states = recur(gates, recurrent_kernel, first_hidden, *learnt.values())
    return tf.transpose(states, (1, 0, 2))


def _fused_states(
    inputs: Tensor, kernel: Tensor, bias: Tensor, recurrent: Tensor, hidden: Tensor
) -> Tensor:
    """What `keras.layers.LSTM` calls. It raises `NotImplementedError` where cuDNN cannot run."""
    lstm = import_module(f"keras.src.backend.{keras.backend.backend()}.rnn").lstm
    start, activations = (hidden, ops.zeros_like(hidden)), (ops.tanh, ops.sigmoid)
    return lstm(inputs, *start, None, kernel, recurrent, bias, *activations, True)[1]


def _scanned_states(gates: Tensor, recurrent: Tensor, hidden: Tensor, rows: Rows) -> Tensor:
    """For JAX, which differentiates the loop itself."""

    def advance(state: tuple[Tensor, Tensor], read: Tensor) -> tuple[Any, Tensor]:
        step = lstm_step(read, recurrent, *state, rows)
        return (step.hidden, step.cell), step.hidden

    gates = gates if rows.texts is None else ops.take(gates, rows.texts, axis=0)
    _, states = ops.scan(advance, (hidden, ops.zeros_like(hidden)), ops.swapaxes(gates, 0, 1))
    return ops.swapaxes(states, 0, 1)


def _flat(values: Tensor) -> Tensor:
    return tf.reshape(values, (-1, values.shape[-1]))


def _forward(gates: Tensor, recurrent: Tensor, hidden: Tensor, rows: Rows) -> Step:
    """A `TensorArray` of each part of a step. Time is the first axis of `gates`."""

    def advance(time: Tensor, hidden: Tensor, cell: Tensor, steps: Step) -> tuple[Any, ...]:
        read = gates[time] if rows.texts is None else tf.gather(gates[time], rows.texts)
        step = lstm_step(read, recurrent, hidden, cell, rows)
        written = (array.write(time, part) for array, part in zip(steps, step, strict=True))
        return time + 1, step.hidden, step.cell, Step(*written)

    length = tf.shape(gates)[0]
    steps = Step(*(_array(length, hidden) for _ in Step._fields))
    start = (0, hidden, tf.zeros_like(hidden), steps)
    return _loop(lambda time, *_: time < length, advance, start)[-1]


def _backward(
    steps: Step, d_states: Tensor, recurrent: Tensor, rows: Rows, texts: Tensor
) -> Gradients:
    """A step's gates are summed while they are in the processor's cache. No row's are kept."""
    sigmoid_slope, tanh_slope = tf.raw_ops.SigmoidGrad, tf.raw_ops.TanhGrad
    transposed = tf.transpose(recurrent)

    def retreat(time: Tensor, d: Gradients) -> tuple[Tensor, Gradients]:
        step = Step(*(array.read(time) for array in steps))
        d_hidden = d.hidden + d_states[time]
        d_cell = d.cell + tanh_slope(y=step.squashed_cell, dy=d_hidden * step.output_gate)
        if rows.clip is not None:
            d_cell *= tf.sign(rows.clip - tf.abs(step.cell))  # 0 where it was clipped
            d = d._replace(cell_shift=d.cell_shift + as_float32(d_cell))
        parts = [
            sigmoid_slope(y=step.input_gate, dy=d_cell * step.candidate),
            sigmoid_slope(y=step.forget_gate, dy=d_cell * step.cell_before),
            tanh_slope(y=step.candidate, dy=d_cell * step.input_gate),
            sigmoid_slope(y=step.output_gate, dy=d_hidden * step.squashed_cell),
        ]
        by_text = d_gates = tf.concat(parts, axis=1)
        if rows.gate_shift is not None:
            d = d._replace(gate_shift=d.gate_shift + as_float32(d_gates))
        if rows.texts is not None:
            by_text = tf.math.unsorted_segment_sum(d_gates, rows.texts, texts)
        d_recurrent = tf.matmul(step.hidden_before, d_gates, transpose_a=True)
        return time - 1, d._replace(
            hidden=tf.matmul(d_gates, transposed),
            cell=d_cell * step.forget_gate,
            gates=d.gates.write(time, by_text),
            recurrent=d.recurrent + as_float32(d_recurrent),
        )

    length, zeros = tf.shape(d_states)[0], tf.zeros_like(steps.hidden.read(0))
    gates = tf.TensorArray(zeros.dtype, length, element_shape=(None, recurrent.shape[1]))
    sums = (tf.zeros_like(each, tf.float32) for each in (recurrent, tf.tile(zeros, (1, 4)), zeros))
    start = (length - 1, Gradients(zeros, zeros, gates, *sums))
    return _loop(lambda time, _: time >= 0, retreat, start)[1]


def _loop(condition: Callable[..., Tensor], body: Callable[..., Any], start: Any) -> Any:
    """A loop whose tensors may differ in whether their number of rows is known when tracing."""

    def any_rows(value: Any) -> Any:
        is_matrix = isinstance(value, tf.Tensor) and value.shape.rank == 2
        return tf.TensorShape([None, value.shape[1]]) if is_matrix else None

    return tf.while_loop(condition, body, start, tf.nest.map_structure(any_rows, start))


def _array(length: Tensor, like: Tensor) -> Any:
    return tf.TensorArray(like.dtype, length, element_shape=like.shape, clear_after_read=False)
