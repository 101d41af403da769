"""A model that is one neural network, and what training needs of it."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from keras_models.tokens import RESERVED_TOKENS
from ssvae.features.network_inputs import RAGGED_IDS, compiled, map_by_length
from ssvae.models.abilities import Ability, require
from ssvae.models.model import Basis, Description, Model, Outputs
from ssvae.models.network_arrays import describe_network
from ssvae.models.networks import build_network
from ssvae.models.predictions import Predictions

# A probability in float32 tells nothing finer.
_CERTAINTY = 1e-6

Names = Sequence[Hashable]
# A weight, an axis of it, and the word or the class at each position of that axis.
NamedAxis = tuple[keras.Variable, int, Names]


class Frequencies(NamedTuple):
    """What the data tells a network before its first step."""

    occurrences: np.ndarray  # by token id
    documents: np.ndarray  # by token id: the texts that hold it
    classes: list[int]  # the labels of each
    labeled: int
    rows: int


class NetworkModel(Model):
    title: ClassVar[str]
    reads_bags: ClassVar[bool] = False  # of words; otherwise sequences

    def __init__(self, basis: Basis, classifier: keras.Model | None = None) -> None:
        super().__init__(basis)
        self.classifier = classifier
        self.network: keras.Model = build_network(
            self.settings, len(self.words), len(self.classes), self.multi_label, classifier
        )

    @property
    def abilities(self) -> frozenset[Ability]:
        classifying = {Ability.CLASSIFY, Ability.EXPLAIN} if self.classes else set()
        scope = {Ability.SCOPE} if self.scope else set()
        return frozenset({Ability.SHRINK, *classifying, *scope})

    def structure(self) -> dict[str, Any]:
        return {"scope": self.scope and self.scope.model_dump()}

    def describe(self) -> Description:
        config, weights = describe_network(self)
        index = self._index() | self.structure() | {"base_models": {"network": config}}
        return index | {"combiner": None, "cascade": None}, {"network": weights}

    @property
    def parts(self) -> dict[str, keras.Model]:
        return {"network": self.network}

    @property
    def neural(self) -> "NetworkModel":
        return self

    @abstractmethod
    def inputs(self, token_ids: tf.RaggedTensor) -> tf.Tensor:
        """The dense batch that the network reads."""

    def adapt(self, frequencies: Frequencies) -> None:
        """Start from the data's frequencies, if the network has a use for them."""

    def named_axes(self) -> list[NamedAxis]:
        """For carrying weights to a network with other words or classes."""
        if self.network.classifier is None:
            return []
        kernel, bias = self.last_layer
        return [(kernel, 1, self.classes), (bias, 0, self.classes)]

    @property
    def last_layer(self) -> list[keras.Variable]:
        """The kernel and the bias that give the classes' logits."""
        return self.network.classifier.weights[-2:]

    def score(self, texts: tf.Tensor) -> Outputs:
        outputs = self.classify_ids(token_ids := self.tokenizer(texts))
        if self.scope is not None:
            strengths = strengths_of(outputs["probabilities"])
            outputs["in_scope"] = self.scope.of(strengths) * _familiarity(token_ids)
        return outputs

    def classify_ids(self, token_ids: tf.RaggedTensor) -> Outputs:
        return {"probabilities": self.network(self.inputs(token_ids))}

    def encode(self, texts: tf.Tensor) -> tf.Tensor:
        require(Ability.EMBED, self.abilities)
        return self._posterior_of_ids(self.tokenizer(texts))["mean"]

    def predict_ids(self, token_ids: tf.RaggedTensor) -> Predictions:
        outputs = map_by_length(self._classify_ids, token_ids)
        return Predictions(outputs["probabilities"], outputs.get("selected"))

    def infer_posterior(self, token_ids: tf.RaggedTensor) -> dict[str, np.ndarray]:
        """The `mean` of z, and each unit's `kl`."""
        return map_by_length(self._posterior, token_ids)

    def _posterior_of_ids(self, token_ids: tf.RaggedTensor) -> Outputs:
        mean, kl = self.network.posterior(self.inputs(token_ids))
        return {"mean": mean, "kl": kl}

    @cached_property
    def _classify_ids(self) -> Callable[[tf.RaggedTensor], Outputs]:
        return compiled(self.classify_ids, RAGGED_IDS)

    @cached_property
    def _posterior(self) -> Callable[[tf.RaggedTensor], Outputs]:
        return compiled(self._posterior_of_ids, RAGGED_IDS)


def strengths_of(probabilities: tf.Tensor) -> tf.Tensor:
    """The log-odds of the likeliest class."""
    best = tf.reduce_max(probabilities, axis=1)
    return tf.math.log((best + _CERTAINTY) / (1.0 - best + _CERTAINTY))


def _familiarity(token_ids: tf.RaggedTensor) -> tf.Tensor:
    """1 if half of the words are known. A network can be sure of a text that it cannot read."""
    known = tf.reduce_sum(tf.cast(token_ids >= RESERVED_TOKENS, tf.float32), axis=1)
    lengths = tf.cast(token_ids.row_lengths(), tf.float32)
    return tf.minimum(tf.math.divide_no_nan(2 * known, lengths), 1)


def token_names(words: Sequence[str]) -> list[Hashable]:
    """What each token id stands for."""
    return [*range(RESERVED_TOKENS), *words]
