"""The one interface of an ensemble's base models."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from ssvae.models.model import Basis
from ssvae.models.network_model import NetworkModel


class Batch(NamedTuple):
    """Some texts, tokenised once for all the base models."""

    texts: tf.Tensor
    words: tf.RaggedTensor
    token_ids: tf.RaggedTensor


class BaseClassifier(ABC):
    kind: ClassVar[str]
    batch_size: ClassVar[int] = 4096  # the most texts that it should score at once
    is_slow: ClassVar[bool] = False
    embeds: ClassVar[bool] = False

    weights: keras.Model  # holds all of its variables but the frozen ones
    frozen: keras.Model | None = None  # holds those that no training changes
    neural: NetworkModel | None = None  # if it can do more than classify

    @abstractmethod
    def __init__(self, basis: Basis, **config: Any) -> None: ...

    def logits(self, batch: Batch) -> tf.Tensor:
        """`(texts, classes)`, if it has a weight. It can be traced."""
        raise NotImplementedError

    def embed(self, batch: Batch) -> tf.Tensor:
        """`(texts, width)`, if it `embeds`. It can be traced."""
        raise NotImplementedError

    def describe(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """What the runtime computes its logits from, if it has a weight."""
        raise NotImplementedError

    def config(self) -> dict[str, Any]:
        """The arguments that build it again, as JSON."""
        return {}

    @property
    def lookup_tables(self) -> list[tf.Module]:
        return []

    def phrases(self, count: int) -> list[list[str]]:
        """Common runs of words that it reads as one, for explanations."""
        return []


class Weights(keras.Model):
    """Layers that are saved as one file. Keras keys the file by the order of `held`."""

    def __init__(self, *held: keras.layers.Layer) -> None:
        super().__init__()
        self.held = list(held)
        self.built = True
