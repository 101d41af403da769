"""An encoder's transformer as an ONNX graph, in float32 or in int8.

It takes the `embeddings` of texts of one length, `(texts, length, width)`, and gives their
`states`. It is written with ONNX Runtime's fused operators, so that loading has little to optimise.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import keras
import numpy as np
from onnx import TensorProto, helper, numpy_helper

from keras_models.sentence_encoder import SentenceEncoder
from keras_models.transformer_block import TransformerBlock
from ssvae.runtime.encoder import quiet_onnx_runtime

_FUSED = "com.microsoft"
_OPSET, _IR_VERSION = 17, 8
# GELU never falls below -0.17, so its output needs few of a byte's values for negative numbers.
_GELU_ZERO, _GELU_MIN_PEAK = 32, 1.2
_MIN_PEAK = 1e-2

# By the name of a matrix product's input, the largest size that each of its channels was seen at.
Peaks = Mapping[str, np.ndarray]


def transformer_graph(network: SentenceEncoder, peaks: Peaks | None = None) -> bytes:
    """In int8, given `peaks`."""
    graph = _Graph(peaks)
    return graph.serialized({"states": _states(graph, network)})


def measure_peaks(network: SentenceEncoder, batches: Iterable[dict[str, np.ndarray]]) -> Peaks:
    """Runs the graph in float32 on some of its inputs."""
    graph = _Graph(None)
    _states(graph, network)
    content = graph.serialized(graph.smoothed)
    session = quiet_onnx_runtime().InferenceSession(content, providers=["CPUExecutionProvider"])
    seen = [[np.abs(each).max(axis=(0, 1)) for each in session.run(None, one)] for one in batches]
    return dict(zip(graph.smoothed, np.max(seen, axis=0), strict=True))


def _states(graph: "_Graph", network: SentenceEncoder) -> str:
    embeddings, norm = graph.take("embeddings", 3), network.norm
    bias = [] if network.relative_bias is None else [graph.take("bias", 4)]
    states = graph.add("LayerNormalization", embeddings, *norm.get_weights(), epsilon=norm.epsilon)
    for index, block in enumerate(network.blocks):
        states = _block(graph, block, states, bias, f"block_{index}")
    return states


def _block(
    graph: "_Graph", block: TransformerBlock, states: str, bias: list[str], name: str
) -> str:
    def added(change: str, before: str, layer: keras.Layer, norm: keras.Layer) -> str:
        weights = *norm.get_weights(), layer.bias.numpy()
        return graph.fused("SkipLayerNormalization", change, before, *weights, epsilon=norm.epsilon)

    layers = block.query, block.key, block.value
    context = graph.fused(
        "MultiHeadAttention",
        *graph.products(states, *layers, name=f"{name}_attention"),
        np.concatenate([layer.bias.numpy() for layer in layers]),
        *(["", *bias] if bias else []),
        num_heads=block.heads,
    )
    (mixed,) = graph.products(context, block.mixed)
    states = added(mixed, states, block.mixed, block.attention_norm)
    (widened,) = graph.products(states, block.widened, name=f"{name}_widened")
    inner = graph.fused(graph.gelu, widened, block.widened.bias.numpy())
    (narrowed,) = graph.products(inner, block.narrowed, after_gelu=True)
    return added(narrowed, states, block.narrowed, block.output_norm)


class _Graph:
    def __init__(self, peaks: Peaks | None) -> None:
        self._peaks = peaks
        # Beside int8's error, that of the approximation is nothing.
        self.gelu = "BiasGelu" if peaks is None else "FastGelu"
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []
        self.smoothed: dict[str, str] = {}  # the values that `peaks` names

    def take(self, name: str, rank: int) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * rank))
        return name

    def add(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Inputs are names or arrays. Returns the name of the result."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self._nodes.append(helper.make_node(kind, names, [f"v{len(self._nodes)}"], **attributes))
        return self._nodes[-1].output[0]

    def fused(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        return self.add(kind, *inputs, domain=_FUSED, **attributes)

    def products(
        self, inputs: str, *layers: keras.Layer, name: str | None = None, after_gelu: bool = False
    ) -> list[str]:
        """`inputs` times each layer's kernel. Inputs with a `name` are smoothed for int8."""
        kernels = [layer.kernel.numpy() for layer in layers]
        if name is not None:
            self.smoothed[name] = inputs
        if self._peaks is None:
            return [self.add("MatMul", inputs, kernel) for kernel in kernels]
        if name is not None:
            # A few channels are ten times the rest. They and their weights meet halfway.
            sizes = np.sqrt(np.square(np.hstack(kernels)).mean(axis=1)) + 1e-6
            smoothing = np.sqrt((self._peaks[name] + _MIN_PEAK) / sizes)
            inputs = self.add("Mul", inputs, 1 / smoothing)
            kernels = [kernel * smoothing[:, None] for kernel in kernels]
        rounded, zero, scales = self._in_bytes(inputs, len(kernels[0]), after_gelu)
        one, results = np.float32(1), []
        for whole, columns in map(_rounded_kernel, kernels):
            product = self.fused("MatMulIntegerToFloat", rounded, whole, one, columns, zero)
            results.append(self.add("Mul", product, scales))
        return results

    def _in_bytes(self, inputs: str, width: int, after_gelu: bool) -> tuple[str, np.uint8, str]:
        """Each token has its own scale, so a text's answer does not depend on its batch."""
        zero, least = (_GELU_ZERO, _GELU_MIN_PEAK) if after_gelu else (128, 1e-6)
        peaks = self.add("ReduceMax", inputs if after_gelu else self.add("Abs", inputs), axes=[2])
        peaks = self.add("Max", peaks, np.float32(least))
        scales = self.add("Mul", peaks, np.float32(1 / (255 - zero)))
        flat = self.add("Reshape", scales, np.array([-1], np.int64))
        zeros = self.add("Expand", np.uint8(zero), self.add("Shape", flat))
        tokens = self.add("Reshape", inputs, np.array([-1, width], np.int64))
        rounded = self.add("QuantizeLinear", tokens, flat, zeros, axis=0)
        return self.add("Reshape", rounded, self.add("Shape", inputs)), np.uint8(zero), scales

    def serialized(self, outputs: Mapping[str, str]) -> bytes:
        """`outputs` gives names to values."""
        nodes = [helper.make_node("Identity", [value], [name]) for name, value in outputs.items()]
        given = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        return helper.make_model(
            helper.make_graph(self._nodes + nodes, "encoder", self._inputs, given, self._constants),
            opset_imports=[helper.make_opsetid("", _OPSET), helper.make_opsetid(_FUSED, 1)],
            ir_version=_IR_VERSION,
        ).SerializeToString()

    def _constant(self, value: Any) -> str:
        name = f"c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name


def _rounded_kernel(kernel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whole numbers, and each column's scale.

    An x86 processor without VNNI adds two neighbouring products in 16 bits, so each two
    neighbouring weights must also sum to a byte.
    """
    pairs = np.add.reduceat(kernel, np.arange(0, len(kernel), 2))
    scales = np.maximum(np.abs(np.vstack([kernel, pairs])).max(axis=0), 1e-12) / np.float32(127)
    return np.round(kernel / scales).astype(np.int8), scales
