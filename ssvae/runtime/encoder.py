"""The pretrained encoder, on ONNX Runtime, and its linear head."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

import numpy as np

from .maths import unit_length
from .pieces import BytePairs, SentencePieces, WordPieces
from .weights import Weights
from .words import Text

# Arrays of bytes: the serialised ONNX graph, and SentencePiece's model.
GRAPH, PIECES = "graph", "pieces"
# Batches are cut to this many tokens, so that their tensors stay in the processor's cache.
_TOKENS_AT_ONCE = 256


def quiet_onnx_runtime() -> Any:
    """The module, with its telemetry off. Import it in no other way."""
    # It reads this as it starts. A call could turn telemetry off only after some was sent.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime  # Only a model with an encoder installs it.

    onnxruntime.disable_telemetry_events()  # for Windows, or a program that had started it
    return onnxruntime


def open_session(weights: Weights) -> Any:
    onnxruntime = quiet_onnx_runtime()
    options = onnxruntime.SessionOptions()
    # A batch to each thread is faster than threads that share one, and it survives a fork.
    options.intra_op_num_threads = 1
    # The graph is fused already, and looking for more would copy every weight.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    names = [name for name in weights if name.startswith(f"{GRAPH}.")]
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(weights[name]) for name in names]
    options.add_external_initializers(names, values)
    graph = weights[GRAPH].tobytes()
    try:
        return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    except Exception as error:  # Its errors have no narrower base.
        raise ValueError(str(error)) from error


class Encoder(Protocol):
    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """`(texts, layers, width)`, for one text or more. The last layer is the sentence vector."""


class EncoderHead:
    def __init__(self, encoder: Encoder, weights: Weights) -> None:
        self.encoder, self._weights = encoder, weights

    def __call__(self, texts: list[Text]) -> np.ndarray:
        """Logits, `(texts, classes)`."""
        weights, vectors = self._weights, self.encoder([text.raw for text in texts])
        logits = weights.dense("head", vectors.reshape(len(texts), -1))
        if "prototypes" in weights:
            cosines = unit_length(vectors[:, -1] - weights["centre"]) @ weights["prototypes"]
            logits += cosines.max(axis=1, keepdims=True)
        return logits


class OnnxEncoder:
    def __init__(self, config: dict[str, Any], weights: Weights) -> None:
        self._tokenizer, self._session = Tokenizer(config, weights), open_session(weights)
        self._weights = weights

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        rows = list(map(self._tokenizer, texts))
        batches = _of_equal_lengths(rows)
        with ThreadPoolExecutor(_thread_count()) as threads:
            found = list(threads.map(self._run, ([rows[i] for i in each] for each in batches)))
        return np.concatenate(found)[np.argsort(np.concatenate(batches))]

    def _run(self, rows: list[list[int]]) -> np.ndarray:
        return self._session.run(None, graph_inputs(self._weights, np.array(rows)))[0]


class Tokenizer:
    def __init__(self, config: dict[str, Any], weights: Weights) -> None:
        self._config, rules = config, config["tokenizer"]
        self._split: Callable[[str], list[int]]
        if PIECES in weights:
            self._split = SentencePieces(rules, weights[PIECES].tobytes())
        elif "merges" in weights:
            self._split = BytePairs(rules, weights["byte_ids"], weights["merges"])
        else:
            self._split = WordPieces(rules)

    def __call__(self, text: str) -> list[int]:
        config = self._config
        return [config["first"], *self._split(config["prefix"] + text), config["last"]]


def graph_inputs(weights: Weights, ids: np.ndarray) -> dict[str, np.ndarray]:
    """For token ids of shape `(texts, length)`."""
    places = np.arange(ids.shape[1])
    tables, rows = np.divmod(ids, len(weights["words.0"]))
    embeddings = np.empty((*ids.shape, weights["words.0"].shape[1]), np.float32)
    for table in np.unique(tables):
        embeddings[tables == table] = weights.rows(f"words.{table}", rows[tables == table])
    if "positions" in weights:
        embeddings += weights["positions"][places]
    if "by_offset" not in weights:
        return {"embeddings": embeddings}
    # Negative offsets count from the end of the table.
    bias = weights["by_offset"].take(places - places[:, None], axis=1)
    return {"embeddings": embeddings, "bias": bias[None]}


def _of_equal_lengths(rows: list[list[int]]) -> list[list[int]]:
    """Batches of indices, the longest texts first. They need no padding and no mask."""
    by_length = defaultdict(list)
    for index, row in enumerate(rows):
        by_length[len(row)].append(index)
    batches = []
    for length, indices in sorted(by_length.items(), reverse=True):
        size = max(_TOKENS_AT_ONCE // length, 1)
        batches += [indices[start : start + size] for start in range(0, len(indices), size)]
    return batches


def _thread_count() -> int:
    if (chosen := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(chosen):
        return int(chosen)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
