"""What the server needs of a version of the model, and how it says no to a request."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

import numpy as np

# Named tensors with the same number of rows. Strings are `bytes`, in arrays of objects.
Columns = dict[str, np.ndarray]


class Tensor(NamedTuple):
    name: str  # in the graph
    dtype: str  # as TF Serving spells it: DT_STRING
    shape: tuple[int, ...]  # -1 for any size


class Signature(NamedTuple):
    inputs: Mapping[str, Tensor]
    outputs: Mapping[str, Tensor]


class Servable(Protocol):
    signatures: Mapping[str, Signature]

    def run(self, signature: str, inputs: Columns) -> Columns:
        """Raises `Refusal` if the inputs are at fault."""


class Refusal(Exception):
    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status
