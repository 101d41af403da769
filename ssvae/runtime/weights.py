"""A base model's files."""

from pathlib import Path

import numpy as np

INDEX_NAME = "model.json"
SCALES = ".scales"
GRAPH, PIECES = "transformer.onnx", "pieces.model"


class Weights:
    """Arrays are mapped, not read: loading takes no time, and processes share the memory."""

    def __init__(self, folder: Path, names: list[str]) -> None:
        self.folder = folder
        self._arrays = {name: _mapped(folder / f"{name}.npy") for name in names}

    def __getitem__(self, name: str) -> np.ndarray:
        return self._arrays[name]

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def rows(self, name: str, indices: np.ndarray) -> np.ndarray:
        """In float32. A table in int8 has a scale for each row."""
        rows = self[name][indices]
        return rows * self[name + SCALES][indices] if rows.dtype == np.int8 else rows

    def dense(self, name: str, inputs: np.ndarray) -> np.ndarray:
        return inputs @ self[f"{name}.kernel"] + self[f"{name}.bias"]


def _mapped(path: Path) -> np.ndarray:
    return np.asarray(np.load(path, mmap_mode="r"))
