"""The classifiers of an SSVAE and of an NVDM. They are small enough for NumPy."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from .maths import sigmoid, softmax, unit_length
from .weights import Weights
from .words import RESERVED_TOKENS, UNKNOWN_ID, Text

Outputs = dict[str, np.ndarray]
_TEXTS_AT_ONCE = 64


class Network(ABC):
    def __init__(self, config: dict[str, Any], weights: Weights) -> None:
        self._config, self._weights = config, weights

    def __call__(self, texts: list[Text]) -> np.ndarray:
        """Its logits as an ensemble's base model."""
        chances, least = self.outputs(texts)["probabilities"], self._config["least_probability"]
        logits = np.log(chances + least)
        return logits - np.log(1 - chances + least) if self._config["multi_label"] else logits

    @abstractmethod
    def outputs(self, texts: list[Text]) -> Outputs:
        """`probabilities`, and a multi-label mask `selected`."""

    def _ids(self, text: Text) -> np.ndarray:
        """It may know only the commonest of the model's words."""
        ids = np.array(text.ids, np.int64)
        return np.where(ids < self._config["vocabulary_size"], ids, UNKNOWN_ID)


class SequenceNetwork(Network):
    def outputs(self, texts: list[Text]) -> Outputs:
        rows = [self._ids(text)[: self._config["max_length"]] for text in texts]
        order = np.argsort([len(row) for row in rows], kind="stable")
        batches = np.split(order, range(_TEXTS_AT_ONCE, len(order), _TEXTS_AT_ONCE))
        logits = np.concatenate([self._logits([rows[i] for i in batch]) for batch in batches])
        return {"probabilities": softmax(logits)[np.argsort(order)]}

    def _logits(self, rows: list[np.ndarray]) -> np.ndarray:
        weights, lengths = self._weights, np.array([[len(row)] for row in rows])
        places = np.arange(max(lengths.max(), 1))
        mask = places < lengths
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = np.concatenate(rows)
        states = self._states(weights["embeddings"][ids])
        if self._config["pooling"] == "attention":
            scores = np.tanh(weights.dense("query", states)) @ weights["score"]
            shares = softmax(np.where(mask, scores, -1e9)) * mask
            return weights.dense("logits", _weighted(shares, states))
        is_mean = self._config["pooling"] == "mean"
        shares = mask / np.maximum(lengths, 1) if is_mean else places == lengths - 1
        return weights.dense("logits", np.tanh(weights.dense("hidden", _weighted(shares, states))))

    def _states(self, embeddings: np.ndarray) -> np.ndarray:
        """Keras's LSTM or GRU, `(texts, length, units)`."""
        recurrent = self._weights["recurrent.kernel"]
        hidden = cell = np.zeros((len(embeddings), len(recurrent)), np.float32)
        states = []
        for step in embeddings.swapaxes(0, 1):
            given = self._weights.dense("input", step)
            if self._config["cell"] == "lstm":
                enter, forget, candidate, leave = np.split(given + hidden @ recurrent, 4, axis=1)
                cell = sigmoid(forget) * cell + sigmoid(enter) * np.tanh(candidate)
                hidden = sigmoid(leave) * np.tanh(cell)
            else:
                outer = np.split(given, 3, axis=1)
                inner = np.split(self._weights.dense("recurrent", hidden), 3, axis=1)
                update, reset = sigmoid(outer[0] + inner[0]), sigmoid(outer[1] + inner[1])
                candidate = np.tanh(outer[2] + reset * inner[2])
                hidden = candidate + update * (hidden - candidate)
            states.append(hidden)
        return np.stack(states, axis=1)


def _weighted(shares: np.ndarray, states: np.ndarray) -> np.ndarray:
    return np.einsum("tl,tlu->tu", shares.astype(np.float32), states)


class BagNetwork(Network):
    def outputs(self, texts: list[Text]) -> Outputs:
        config, weights = self._config, self._weights
        hidden = latent = weights.dense("mean", np.array([self._features(text) for text in texts]))
        if config["has_hidden_layer"]:
            hidden = np.maximum(weights.dense("classifier", latent), 0)
        scores = (sigmoid if config["independent"] else softmax)(weights.dense("logits", hidden))
        if not config["multi_label"]:
            return {"probabilities": scores}
        selected = scores > weights.dense("threshold", latent)[:, None]
        return {"probabilities": scores, "selected": selected}

    def _features(self, text: Text) -> np.ndarray:
        """What the mean of z is linear in. Only the rows of the text's own words are read."""
        config, weights, ids = self._config, self._weights, self._ids(text)
        words, counts = np.unique(ids[ids != UNKNOWN_ID] - RESERVED_TOKENS, return_counts=True)
        counts = counts.astype(np.float32)
        length = counts.sum(keepdims=True)
        log_length = np.log1p(length) - 4
        tfidf = config["input_norm"] * unit_length(np.log1p(counts) * weights["idf"][words])
        kernel = weights["hidden.kernel"]
        hidden = tfidf @ kernel[words] + log_length * kernel[-1] + weights["hidden.bias"]
        slope = counts @ weights["decoder"][words] - length * weights["usual_slope"]
        gain, prior_words, limit = config["evidence"]
        evidence = limit * np.tanh(gain * slope / (length + prior_words) / limit)
        return np.concatenate([np.maximum(hidden, 0), log_length, evidence])
