"""The pretrained encoder, on ONNX Runtime, and its linear head."""

import os
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from .maths import unit_length
from .pieces import SentencePieces, WordPieces
from .weights import GRAPH, PIECES, Weights
from .words import Text

# Batches are cut to this many tokens, so that their tensors stay in the processor's cache.
_TOKENS_AT_ONCE = 256


def quiet_onnx_runtime() -> Any:
    """The module, with its telemetry off. Import it in no other way."""
    # It reads this as it starts. A call could turn telemetry off only after some was sent.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime  # Only a model with an encoder installs it.

    onnxruntime.disable_telemetry_events()  # for Windows, or a program that had started it
    return onnxruntime


class Encoder:
    def __init__(self, config: dict[str, Any], weights: Weights) -> None:
        self._config, self._weights = config, weights
        self._split: WordPieces | SentencePieces = (
            WordPieces(config["tokenizer"])
            if "vocabulary" in config["tokenizer"]
            else SentencePieces(config["tokenizer"], weights.folder / PIECES)
        )
        onnxruntime = quiet_onnx_runtime()
        options = onnxruntime.SessionOptions()
        # A batch to each thread is faster than threads that share one, and it survives a fork.
        options.intra_op_num_threads = 1
        graph = weights.folder / GRAPH
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # Its errors have no narrower base.
            raise ValueError(str(error)) from error

    def __call__(self, texts: list[Text]) -> np.ndarray:
        """Logits, `(texts, classes)`."""
        weights, vectors = self._weights, self.vectors([text.raw for text in texts])
        logits = weights.dense("head", vectors)
        if "prototypes" in weights:
            cosines = unit_length(vectors - weights["centre"]) @ weights["prototypes"]
            logits += cosines.max(axis=1, keepdims=True)
        return logits

    def token_ids(self, text: str) -> list[int]:
        config = self._config
        return [config["first"], *self._split(config["prefix"] + text), config["last"]]

    def vectors(self, texts: list[str]) -> np.ndarray:
        rows = [self.token_ids(text) for text in texts]
        batches = _of_equal_lengths(rows)
        with ThreadPoolExecutor(_thread_count()) as threads:
            found = list(threads.map(self._pooled, ([rows[i] for i in each] for each in batches)))
        vectors = np.concatenate(found)[np.argsort(np.concatenate(batches))]
        return unit_length(vectors) if self._config["normalize"] else vectors

    def _pooled(self, rows: list[list[int]]) -> np.ndarray:
        (states,) = self._session.run(["states"], graph_inputs(self._weights, np.array(rows)))
        return states[:, 0].copy() if self._config["pooling"] == "first" else states.mean(axis=1)


def graph_inputs(weights: Weights, ids: np.ndarray) -> dict[str, np.ndarray]:
    """For token ids of shape `(texts, length)`."""
    places = np.arange(ids.shape[1])
    inputs = {"embeddings": weights.rows("words", ids) + weights["positions"][places]}
    if "by_offset" in weights:
        # Negative offsets count from the end of the table.
        inputs["bias"] = weights["by_offset"].take(places - places[:, None], axis=1)[None]
    return inputs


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
