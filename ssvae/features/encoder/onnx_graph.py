"""An encoder's transformer as an ONNX graph, in float32 or in int8. This needs no TensorFlow.

The graph takes the `embeddings` of texts of one length, `(texts, length, width)`, and gives their
`vectors`, `(texts, layers, width)`. It is written with ONNX Runtime's fused operators, so that
loading has little to optimise, and it only names its large weights, so that none is serialised.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from ssvae.features.encoder.spec import Architecture
from ssvae.runtime.encoder import GRAPH, OnnxEncoder, Tokenizer, graph_inputs, open_session
from ssvae.runtime.weights import Weights

_FUSED = "com.microsoft"
_OPSET, _IR_VERSION = 17, 8
_MAX_INLINE_SIZE = 4096
# GELU never falls below -0.17, so its output needs few of a byte's values for negative numbers.
_GELU_ZERO, _GELU_MIN_PEAK = 32, 1.2
_MIN_PEAK = 1e-2
# As a share of how far different texts' vectors are from each other. Ours reach 0.08.
MAX_INT8_ERROR = 0.15
# The channels that grow large are the same for any text, so a few texts show them.
_CALIBRATION_TEXTS = (
    "ok",
    "where is my order",
    "I was charged twice, and nobody answers. Why?!",
    "The board (which met on 3 May) said that rates would rise by 0.25%; shares fell.",
    "@sam lol that film was sooo good #weekend http://example.org/a_b",
    "How to parse JSON in C++ with std::map<int, string>",
    "No me llega el pedido. Das Paket fehlt. Где заказ? 我的订单在哪里",
)

# By the name of a matrix product's input, the largest size that each of its channels was seen at.
Peaks = Mapping[str, np.ndarray]


def open_encoder(config: dict[str, Any], weights: Weights, int8: bool = False) -> OnnxEncoder:
    """From what `TextEncoder.describe` gives. One that `int8` would spoil stays in float32."""
    if int8:
        peaks, exact = _calibrate(config, weights)
        rounded = OnnxEncoder(config, _Graph(config, weights, peaks).arrays())
        error = np.linalg.norm(rounded(_CALIBRATION_TEXTS) - exact, axis=(0, 2))
        if (error < MAX_INT8_ERROR * np.linalg.norm(exact - exact.mean(0), axis=(0, 2))).all():
            return rounded
    return OnnxEncoder(config, with_graph(config, weights))


def with_graph(config: dict[str, Any], weights: Weights, int8: bool = False) -> Weights:
    """The arrays that an `OnnxEncoder` takes."""
    return _Graph(config, weights, _calibrate(config, weights)[0] if int8 else None).arrays()


def _calibrate(config: dict[str, Any], weights: Weights) -> tuple[Peaks, np.ndarray]:
    """Also the texts' vectors in float32."""
    graph, tokenizer = _Graph(config, weights, None), Tokenizer(config, weights)
    session = open_session(graph.arrays(graph.smoothed))
    batches = (graph_inputs(weights, np.array([tokenizer(text)])) for text in _CALIBRATION_TEXTS)
    vectors, *seen = zip(*(session.run(None, batch) for batch in batches), strict=True)
    peaks = (np.abs(np.hstack(each)).max(axis=(0, 1)) for each in seen)
    return dict(zip(graph.smoothed, peaks, strict=True)), np.concatenate(vectors)


class _Graph:
    """In int8, given `peaks`."""

    def __init__(self, config: dict[str, Any], weights: Weights, peaks: Peaks | None) -> None:
        self._sizes, self._weights = Architecture(**config["architecture"]), weights
        self._peaks = peaks
        self._nodes: list[Any] = []
        self._inputs: list[Any] = []
        self._constants: dict[str, np.ndarray] = {}
        self.smoothed: dict[str, str] = {}  # the values that `peaks` names
        self._output = self._vectors()

    def _vectors(self) -> str:
        sizes, pooled = self._sizes, []
        bias = ["", self._take("bias", 4)] if "by_offset" in self._weights else []
        states = self._norm(self._take("embeddings", 3), "layers.norm")
        for index in range(sizes.depth):
            if index in sizes.inner_layers:
                pooled.append(self._pool(states, "mean", normalize=True))
            if sizes.rotary:
                states = self._rotary_block(states, bias, index)
            else:
                states = self._block(states, bias, f"layers.{index}")
        if sizes.rotary:
            states = self._norm(states, "layers.final_norm")
        last = self._pool(states, sizes.pooling, sizes.normalize)
        return self._add("Concat", *pooled, last, axis=1)

    def _block(self, states: str, bias: list[str], name: str) -> str:
        weights, epsilon = self._weights, self._sizes.epsilon

        def added(change: str, before: str, layer: str, norm: str) -> str:
            more = (weights[f"{name}.{each}"] for each in (f"{norm}.gamma", f"{norm}.beta", layer))
            return self._fused("SkipLayerNormalization", change, before, *more, epsilon=epsilon)

        layers = [f"{name}.{each}" for each in ("query", "key", "value")]
        context = self._fused(
            "MultiHeadAttention",
            *self._products(states, *layers, smooth=True),
            np.concatenate([weights[f"{layer}.bias"] for layer in layers]),
            *bias,
            num_heads=self._sizes.heads,
        )
        (mixed,) = self._products(context, f"{name}.mixed")
        states = added(mixed, states, "mixed.bias", "attention_norm")
        (widened,) = self._products(states, f"{name}.widened", smooth=True)
        # Beside int8's error, that of the approximation is nothing.
        gelu = "BiasGelu" if self._peaks is None else "FastGelu"
        inner = self._fused(gelu, widened, weights[f"{name}.widened.bias"])
        (narrowed,) = self._products(inner, f"{name}.narrowed", after_gelu=True)
        return added(narrowed, states, "narrowed.bias", "output_norm")

    def _rotary_block(self, states: str, bias: list[str], index: int) -> str:
        sizes, name, (theta, window) = self._sizes, f"layers.{index}", self._sizes.rotary[index]

        def dense(inputs: str, *layers: str) -> list[str]:
            names = [f"{name}.{layer}" for layer in layers]
            products = self._products(inputs, *names, smooth=True)
            biases = (self._weights[f"{each}.bias"] for each in names)
            pairs = zip(products, biases, strict=True)
            return [self._add("Add", each, shift) if shift.any() else each for each, shift in pairs]

        inputs = self._norm(states, f"{name}.attention_norm") if index else states
        query, key, value = dense(inputs, "query", "key", "value")
        rates = theta ** -np.arange(0, 1, 2 * sizes.heads / sizes.width, np.float32)
        angles = np.arange(sizes.max_tokens, dtype=np.float32)[:, None] * rates
        turn = np.zeros(1, np.int64), *map(self._constant, (np.cos(angles), np.sin(angles)))
        context = self._fused(
            "MultiHeadAttention",
            *(self._fused("RotaryEmbedding", each, *turn) for each in (query, key)),
            value,
            *([] if window is None else ["", *bias]),
            num_heads=sizes.heads,
        )
        states = self._add("Add", states, *dense(context, "mixed"))
        widened, gate = dense(self._norm(states, f"{name}.output_norm"), "widened", "gate")
        inner = self._add("Mul", self._fused("Gelu", widened), gate)
        return self._add("Add", states, *dense(inner, "narrowed"))

    def _norm(self, states: str, name: str) -> str:
        gamma, beta = self._weights[f"{name}.gamma"], self._weights[f"{name}.beta"]
        return self._add("LayerNormalization", states, gamma, beta, epsilon=self._sizes.epsilon)

    def _pool(self, states: str, pooling: str, normalize: bool) -> str:
        """`(texts, 1, width)`."""
        if pooling == "first":
            pooled = self._add("Gather", states, np.zeros(1, np.int64), axis=1)
        else:
            pooled = self._add("ReduceMean", states, axes=[1])
        return self._add("LpNormalization", pooled, axis=2) if normalize else pooled

    def _products(
        self, inputs: str, *layers: str, smooth: bool = False, after_gelu: bool = False
    ) -> list[str]:
        """`inputs` times each layer's kernel."""
        kernels = [self._weights[f"{layer}.kernel"] for layer in layers]
        if smooth:
            self.smoothed[layers[0]] = inputs
        if self._peaks is None:
            return [self._add("MatMul", inputs, kernel) for kernel in kernels]
        if smooth:
            # A few channels are ten times the rest. They and their weights meet halfway.
            sizes = np.sqrt(np.mean([np.square(each).mean(axis=1) for each in kernels], axis=0))
            smoothing = np.sqrt((self._peaks[layers[0]] + _MIN_PEAK) / (sizes + 1e-6))
            inputs = self._add("Mul", inputs, 1 / smoothing)
            kernels = [kernel * smoothing[:, None] for kernel in kernels]
        rounded, zero, scales = self._in_bytes(inputs, len(kernels[0]), after_gelu)
        one, results = np.float32(1), []
        for whole, columns in map(_rounded_kernel, kernels):
            product = self._fused("MatMulIntegerToFloat", rounded, whole, one, columns, zero)
            results.append(self._add("Mul", product, scales))
        return results

    def _in_bytes(self, inputs: str, width: int, after_gelu: bool) -> tuple[str, np.uint8, str]:
        """Each token has its own scale, so a text's answer does not depend on its batch."""
        add = self._add
        zero, least = (_GELU_ZERO, _GELU_MIN_PEAK) if after_gelu else (128, 1e-6)
        peaks = add("ReduceMax", inputs if after_gelu else add("Abs", inputs), axes=[2])
        scales = add("Mul", add("Max", peaks, np.float32(least)), np.float32(1 / (255 - zero)))
        flat = add("Reshape", scales, np.array([-1], np.int64))
        zeros = add("Expand", np.uint8(zero), add("Shape", flat))
        tokens = add("Reshape", inputs, np.array([-1, width], np.int64))
        rounded = add("QuantizeLinear", tokens, flat, zeros, axis=0)
        return add("Reshape", rounded, add("Shape", inputs)), np.uint8(zero), scales

    def arrays(self, more_outputs: Mapping[str, str] | None = None) -> Weights:
        """The serialised graph, the weights that it names, and those that are outside it."""
        outputs = {"vectors": self._output, **(more_outputs or {})}
        nodes = [helper.make_node("Identity", [value], [name]) for name, value in outputs.items()]
        given = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        large = {name: v for name, v in self._constants.items() if v.size > _MAX_INLINE_SIZE}
        constants = [
            _named_only(name, values) if name in large else numpy_helper.from_array(values, name)
            for name, values in self._constants.items()
        ]
        content = helper.make_model(
            helper.make_graph(self._nodes + nodes, "encoder", self._inputs, given, constants),
            opset_imports=[helper.make_opsetid("", _OPSET), helper.make_opsetid(_FUSED, 1)],
            ir_version=_IR_VERSION,
        ).SerializeToString()
        others = {name: v for name, v in self._weights.items() if not name.startswith("layers.")}
        return Weights(others | large | {GRAPH: np.frombuffer(content, np.uint8)})

    def _take(self, name: str, rank: int) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * rank))
        return name

    def _add(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Inputs are names or arrays. Returns the name of the result."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self._nodes.append(helper.make_node(kind, names, [f"v{len(self._nodes)}"], **attributes))
        return self._nodes[-1].output[0]

    def _fused(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        return self._add(kind, *inputs, domain=_FUSED, **attributes)

    def _constant(self, value: Any) -> str:
        name = f"{GRAPH}.{len(self._constants)}"
        self._constants[name] = np.asarray(value, order="C")
        return name


def _named_only(name: str, values: np.ndarray) -> TensorProto:
    kind = helper.np_dtype_to_tensor_dtype(values.dtype)
    tensor = TensorProto(name=name, dims=values.shape, data_type=kind)
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value=name)
    return tensor


def _rounded_kernel(kernel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whole numbers, and each column's scale.

    An x86 processor without VNNI adds two neighbouring products in 16 bits, so each two
    neighbouring weights must also sum to a byte.
    """
    pairs = kernel[:-1:2] + kernel[1::2]
    peaks = np.maximum(np.abs(kernel).max(axis=0), np.abs(pairs).max(axis=0))
    scales = np.maximum(peaks, 1e-12) / np.float32(127)
    return np.rint(kernel / scales).astype(np.int8), scales
