"""The one interface of every model: raw text in, answers out."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from ssvae.base.errors import InputError
from ssvae.features.characters import word_rules
from ssvae.features.network_inputs import TEXTS, compiled, map_by_length
from ssvae.features.tokenizer import TOKENIZER_VERSION, Tokenizer
from ssvae.models.abilities import Ability, refusal, require
from ssvae.models.answers import Answers
from ssvae.models.predictions import Predictions
from ssvae.models.record import Record
from ssvae.models.rules import FULL, Rule, Rulebook, by_index, follow
from ssvae.models.scope import Scope
from ssvae.models.scored import Scored
from ssvae.runtime.cleaner import Cleaner
from ssvae.runtime.rules import decide
from ssvae.runtime.weights import Weights
from ssvae.settings.tree import Settings

if TYPE_CHECKING:
    from ssvae.features.encoder.cache import CachedEncoder
    from ssvae.models.network_model import NetworkModel

Outputs = dict[str, tf.Tensor]
# For the runtime: its index, as JSON, and each base model's arrays.
Description = tuple[dict[str, Any], dict[str, Weights]]
# Ends the name of a part that training does not change, and that a save need not write again.
FROZEN = "_frozen"
GRAPH_OPS = SimpleNamespace(
    where=tf.where, argmax=tf.argmax, any=tf.reduce_any, prod=tf.reduce_prod
)


class Basis(NamedTuple):
    """What every model is built on."""

    settings: Settings  # resolved
    classes: list[str]  # empty for an unsupervised NVDM
    multi_label: bool
    words: list[str]
    tokenizer_version: int = TOKENIZER_VERSION
    cleaner: Cleaner = Cleaner()


class Model(ABC):
    """Ask `can` before using an `Ability`. One that the model lacks raises an `InputError`."""

    batch_size = 128
    # The user's own Keras model, if there is one inside.
    classifier: keras.Model | None = None
    scope: Scope | None = None  # the scale of `in_scope`

    def __init__(self, basis: Basis) -> None:
        self.basis = basis
        self.settings, self.classes, self.multi_label, self.words, _, self.cleaner = basis
        self.record = Record()
        self.held_out: Answers | None = None  # from training; a saved model has only `scored`
        self.ordinary: Answers | None = None  # those, weighted to stand for ordinary texts
        self.report: str | None = None
        self.rulebook: Rulebook = {}

    @property
    @abstractmethod
    def abilities(self) -> frozenset[Ability]: ...

    def can(self, ability: Ability) -> bool:
        return ability in self.abilities

    @cached_property
    def tokenizer(self) -> Tokenizer:
        with tf.init_scope():
            return Tokenizer(self.words, self.basis.tokenizer_version)

    @property
    def rules(self) -> list[Rule]:
        return self.rulebook.get(FULL, [])

    @property
    def log_class_weights(self) -> list[float] | None:
        """What the user's class weights have added to each class's log-odds."""
        return None

    def with_rules(self, rulebook: Rulebook) -> "Model":
        """A copy that shares its weights."""
        ruled = copy.copy(self)
        ruled.rulebook = rulebook
        return ruled

    @property
    def sizes(self) -> dict[str, "Model"]:
        """Itself, and its student and its cascade if those are other models."""
        return {FULL: self}

    @cached_property
    def scored(self) -> dict[str, Scored]:
        """The held-out rows' probabilities, by size. A model of format 1 has none."""
        return {} if self.held_out is None else {FULL: Scored.of(self.held_out)}

    @cached_property
    def frozen_scored(self) -> Scored | None:
        """Of every fold, from before fine-tuning, which leaves `scored` only the first."""
        return None

    # For saving and exporting.

    @property
    @abstractmethod
    def parts(self) -> dict[str, keras.Model]:
        """What holds all of the model's variables, by name."""

    def structure(self) -> dict[str, Any]:
        """What builds it again, beside the basis, as JSON."""
        return {}

    @abstractmethod
    def describe(self) -> Description:
        """What the runtime classifies by. It cannot hold a `classifier` of the user's own."""

    def _index(self) -> dict[str, Any]:
        return {
            "classes": self.classes,
            "multi_label": self.multi_label,
            "rules": by_index(self.rules, self.classes),
            "tokenizer": word_rules(self.basis.tokenizer_version),
            "words": self.words,
            "columns": self.record.text_columns or ["text"],
            "cleaner": self.cleaner.as_json(),
        }

    @property
    def lookup_tables(self) -> list[tf.Module]:
        return [self.tokenizer]

    # These take tensors of cleaned texts, and can be traced into a SavedModel.

    @abstractmethod
    def score(self, texts: tf.Tensor) -> Outputs:
        """`probabilities`, `in_scope` if it has that, and a multi-label mask `selected`."""

    def classify(self, texts: tf.Tensor) -> Outputs:
        """`score`, and what `decide` makes of it under the rules."""
        outputs = self.score(texts)
        probabilities = tf.ensure_shape(outputs["probabilities"], [None, len(self.classes)])
        rules = by_index(self.rules, self.classes)
        return outputs | decide(rules, probabilities, outputs.get("selected"), GRAPH_OPS)

    def encode(self, texts: tf.Tensor) -> tf.Tensor:
        """The mean of the latent variable z, or a base model's vectors."""
        raise refusal(Ability.EMBED)

    def write(
        self, labels: tf.Tensor, seeds: tf.Tensor, temperatures: tf.Tensor, max_words: int
    ) -> tf.Tensor:
        """A text for each class index. A row's seed alone draws its z and its words."""
        raise refusal(Ability.GENERATE)

    # These take any number of raw texts, and batch them.

    def predict(self, texts: Sequence[str]) -> Predictions:
        require(Ability.CLASSIFY, self.abilities)
        outputs = map_by_length(self._score, as_tensor(self.cleaner(texts)), self.batch_size)
        scores = outputs["probabilities"], outputs.get("selected"), outputs.get("in_scope")
        return follow(self.rules, self.classes, Predictions(*scores))

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        require(Ability.EMBED, self.abilities)
        return map_by_length(self._encode, as_tensor(self.cleaner(texts)))["mean"]

    def generate(
        self, labels: Sequence[str], count: int, temperature: float, max_words: int, seed: int
    ) -> list[list[str]]:
        """Draw `count` values of z from the prior, and write each under every one of `labels`."""
        require(Ability.GENERATE, self.abilities)
        for label in labels:
            if label not in self.classes:
                raise InputError(f"the model has no class {label!r}: {', '.join(self.classes)}")
        seeds = np.random.default_rng(seed).integers(2**31, size=count)
        written = self.write(
            tf.constant([self.classes.index(label) for label in labels] * count),
            tf.constant(np.repeat(seeds, len(labels))),
            tf.fill([count * len(labels)], float(temperature)),
            max_words,
        )
        texts = [text.decode() for text in written.numpy()]
        return [texts[start : start + len(labels)] for start in range(0, len(texts), len(labels))]

    def word_bound(self, texts: Sequence[str]) -> tuple[float, int]:
        """The texts' total ELBO, KL included, and the number of known words that it covers."""
        raise refusal(Ability.PERPLEXITY)

    def topic_words(self, count: int) -> list[list[str]]:
        """For each latent unit, the words whose probability it raises most."""
        raise refusal(Ability.SHOW_TOPICS)

    def small(self) -> "Model":
        """The model's fast student. One with no pretrained encoder is its own."""
        return self

    def fast(self) -> "Model":
        """Its student, backed by itself where that is unsure. One with no encoder is its own."""
        return self

    def through_cache(self, int8: bool = False) -> tuple["Model", "CachedEncoder | None"]:
        """A copy whose encoder reads and fills the cache of vectors, and that encoder."""
        return self, None

    def telling_terms(self, count: int) -> list[list[str]]:
        """The commonest words, and phrases of words, that might be found to speak for a class."""
        return [[word] for word in self.words[:count]]

    @property
    @abstractmethod
    def neural(self) -> "NetworkModel | None":
        """The model's own neural network, as a model. A pretrained encoder is not one."""

    @cached_property
    def _score(self) -> Callable[[tf.Tensor], Outputs]:
        return compiled(self.score, TEXTS)

    @cached_property
    def _encode(self) -> Callable[[tf.Tensor], Outputs]:
        return compiled(lambda texts: {"mean": self.encode(texts)}, TEXTS)


def as_tensor(texts: Sequence[str]) -> tf.Tensor:
    return tf.constant(list(texts), tf.string)
