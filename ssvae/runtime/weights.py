"""A base model's arrays."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

INDEX_NAME = "model.json"
SCALES = ".scales"


class Weights(dict[str, np.ndarray]):
    @classmethod
    def mapped(cls, folder: Path, names: Iterable[str]) -> "Weights":
        """They are not read: loading takes no time, and processes share the memory."""
        return cls({name: np.asarray(np.load(folder / f"{name}.npy", "r")) for name in names})

    def rows(self, name: str, indices: np.ndarray) -> np.ndarray:
        """In float32. A table in int8 has a scale for each row."""
        rows = self[name][indices]
        return rows * self[name + SCALES][indices] if rows.dtype == np.int8 else rows

    def dense(self, name: str, inputs: np.ndarray) -> np.ndarray:
        return inputs @ self[f"{name}.kernel"] + self[f"{name}.bias"]


def in_int8(name: str, table: np.ndarray) -> Weights:
    """For `Weights.rows`."""
    scales = np.maximum(np.abs(table).max(axis=1, keepdims=True), 1e-12) / np.float32(127)
    return Weights({name: np.round(table / scales).astype(np.int8), name + SCALES: scales})
