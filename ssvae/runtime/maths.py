"""Activations that cannot overflow."""

import numpy as np


def sigmoid(values: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -values))


def softmax(values: np.ndarray) -> np.ndarray:
    powers = np.exp(values - values.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def unit_length(values: np.ndarray) -> np.ndarray:
    """Along the last axis. Zeros stay zeros."""
    return values / np.maximum(np.sqrt((values * values).sum(axis=-1, keepdims=True)), 1e-12)
