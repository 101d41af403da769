"""The default model: named base models, whose logits are added up."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import keras
import numpy as np
import tensorflow as tf

from ssvae.base.chunks import chunks
from ssvae.base.errors import InputError
from ssvae.features.encoder.cache import CachedEncoder
from ssvae.features.encoder.engines import fastest_engine
from ssvae.features.tokenizer import split_words
from ssvae.models.abilities import Ability, refusal, require
from ssvae.models.answers import Answers
from ssvae.models.base_models import KINDS, EncoderBase
from ssvae.models.base_models.base_model import BaseClassifier, Batch
from ssvae.models.cascade import cascaded
from ssvae.models.combiner import Combiner
from ssvae.models.model import FROZEN, GRAPH_OPS, Basis, Description, Model, Outputs
from ssvae.models.network_model import NetworkModel
from ssvae.models.predictions import Predictions
from ssvae.models.predictor import RuntimePredictor
from ssvae.models.rules import FAST, FULL, SMALL, of_cascade, of_student
from ssvae.models.scored import Scored
from ssvae.runtime import Classifier
from ssvae.runtime.encoder import Encoder
from ssvae.runtime.rules import decide
from ssvae.runtime.weights import Weights
from ssvae.settings.tree import resolved

_OF_THE_NETWORK = {Ability.EMBED, Ability.GENERATE, Ability.SHOW_TOPICS, Ability.PERPLEXITY}
# A slow base model is asked about this many times fewer words.
_SLOWNESS = 5
_TINY = 1e-30


class Ensemble(Model):
    """`small_combiner` is of the base models that stand in for a slow one: the student.

    If it `is_cascade`, the student answers the texts of which its confidence reaches `cut_off`.
    """

    def __init__(
        self,
        basis: Basis,
        base_models: dict[str, BaseClassifier],
        combiner: Combiner,
        small_combiner: Combiner | None = None,
    ) -> None:
        super().__init__(basis)
        self.base_models = base_models
        self.combiner, self.scope = combiner, combiner.scope
        self.small_combiner = small_combiner
        self.cut_off: float | None = None
        self.is_cascade = False
        self._cached: dict[str, CachedEncoder] = {}  # by base model, for `through_cache`
        self.small_held_out: Answers | None = None
        self.baseline_held_out: Answers | None = None  # from the labels alone
        self.frozen_held_out: Answers | None = None

    @classmethod
    def from_structure(cls, basis: Basis, structure: dict[str, Any], small: bool) -> "Ensemble":
        """With `small`, it is as `small()` would give it, and no other base model is built."""
        stored, combiner = structure["base_models"], Combiner(**structure["combiner"])
        small_combiner = structure["small_combiner"] and Combiner(**structure["small_combiner"])
        if small and small_combiner:
            stored = {name: stored[name] for name in small_combiner.weights}
            combiner, small_combiner = small_combiner, None
        base_models = {
            name: KINDS[each["kind"]](basis, **each["config"]) for name, each in stored.items()
        }
        model = cls(basis, base_models, combiner, small_combiner)
        if small_combiner:
            model.cut_off = structure.get("cut_off")
            model.is_cascade = structure.get("is_cascade", False)
        return model

    def structure(self) -> dict[str, Any]:
        return {
            "base_models": {
                name: {"kind": base.kind, "config": base.config()}
                for name, base in self.base_models.items()
            },
            "combiner": self.combiner.model_dump(),
            "small_combiner": self.small_combiner and self.small_combiner.model_dump(),
            "cut_off": self.cut_off,
            "is_cascade": self.is_cascade,
        }

    def describe(self) -> Description:
        names, cascade = [*self.combiner.weights], None
        if self.is_cascade:
            student = resolved(self.small_combiner)
            names += student.weights
            cascade = {"student": student.model_dump(), "cut_off": self.cut_off}
        described = {name: self.base_models[name].describe() for name in names}
        index = self._index() | {"combiner": self.combiner.model_dump(), "cascade": cascade}
        index["base_models"] = {name: config for name, (config, _) in described.items()}
        return index, {name: Weights(arrays) for name, (_, arrays) in described.items()}

    @property
    def parts(self) -> dict[str, keras.Model]:
        base_models = self.base_models.items()
        frozen = {
            name + FROZEN: each.frozen for name, each in base_models if each.frozen is not None
        }
        return {name: each.weights for name, each in base_models} | frozen

    @property
    def lookup_tables(self) -> list[tf.Module]:
        tables = (table for base in self.base_models.values() for table in base.lookup_tables)
        return [self.tokenizer, *tables]

    @property
    def abilities(self) -> frozenset[Ability]:
        abilities = {Ability.CLASSIFY, Ability.EXPLAIN}
        if self.small_combiner or not self._is_slow:
            abilities.add(Ability.SHRINK)
        if self.combiner.scope is not None:
            abilities.add(Ability.SCOPE)
        if self._embedder is not None:
            abilities.add(Ability.EMBED)
        if self.neural is not None:
            abilities |= self.neural.abilities & _OF_THE_NETWORK
        return frozenset(abilities)

    @property
    def neural(self) -> NetworkModel | None:
        return next((each.neural for each in self.base_models.values() if each.neural), None)

    @property
    def weighted(self) -> dict[str, BaseClassifier]:
        return {name: self.base_models[name] for name in self.combiner.weights}

    @property
    def batch_size(self) -> int:  # type: ignore[override]
        return min(base.batch_size for base in self.weighted.values())

    def score(self, texts: tf.Tensor) -> Outputs:
        if not self.is_cascade:
            return self._combined(self.combiner, texts)
        first = self._combined(resolved(self.small_combiner), texts)
        probabilities = tf.ensure_shape(first["probabilities"], [None, len(self.classes)])
        confidence = decide((), probabilities, first.get("selected"), GRAPH_OPS)["confidence"]
        unsure = tf.where(confidence < self.cut_off)

        def with_the_rest() -> Outputs:
            rest = self._combined(self.combiner, tf.gather(texts, unsure[:, 0]))
            return {key: tf.tensor_scatter_nd_update(first[key], unsure, rest[key]) for key in rest}

        return tf.cond(tf.size(unsure) > 0, with_the_rest, lambda: first)

    def predict(self, texts: Sequence[str]) -> Predictions:
        """The graph is faster for n-grams alone, and the runtime for an encoder."""
        if not self._is_slow:
            return super().predict(texts)
        predictor = RuntimePredictor(self._runtime, self.classes, self.multi_label, self.rules)
        return predictor.predict(texts)

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        name = next((key for key, each in self.base_models.items() if each is self._embedder), "")
        if not (isinstance(self._embedder, EncoderBase) and len(texts)):
            return super().embed(texts)
        engine = self._engine(name, int8=False)
        return np.concatenate([engine(some)[:, -1] for some in chunks(self.cleaner(texts))])

    def through_cache(self, int8: bool = False) -> tuple[Model, CachedEncoder | None]:
        bases = (
            (name, each) for name, each in self.weighted.items() if isinstance(each, EncoderBase)
        )
        if not (cached := {name: CachedEncoder(each.encoder, int8) for name, each in bases}):
            return self, None
        model = self._copy()
        model._cached = cached
        return model, next(iter(cached.values()))

    def fast(self) -> Model:
        if self.is_cascade or not self._is_slow:
            return self
        if self.cut_off is None:
            raise InputError(
                "an earlier version trained this model, so it has no --fast: train it again"
            )
        fast = self._copy()
        fast.is_cascade, fast.held_out = True, None
        fast.rulebook, fast.scored = of_cascade(self.rulebook), of_cascade(self.scored)
        return fast

    def small(self) -> Model:
        require(Ability.SHRINK, self.abilities)
        if self.small_combiner is None:
            return self
        base_models = {name: self.base_models[name] for name in self.small_combiner.weights}
        small = Ensemble(self.basis, base_models, self.small_combiner)
        small.record, small.held_out = self.record.of_student(), self.small_held_out
        small.rulebook, small.scored = of_student(self.rulebook), of_student(self.scored)
        return small

    @property
    def sizes(self) -> dict[str, Model]:
        sizes = {FULL: self} | ({SMALL: self.small()} if self.small_combiner else {})
        return sizes if self.cut_off is None or self.is_cascade else sizes | {FAST: self.fast()}

    @cached_property
    def scored(self) -> dict[str, Scored]:
        answers = {FULL: self.held_out, SMALL: self.small_held_out}
        scored = {size: Scored.of(each) for size, each in answers.items() if each is not None}
        if self.cut_off is not None and len(scored) == len(answers):
            both = cascaded(scored[SMALL].predictions, scored[FULL].predictions, self.cut_off)
            scored[FAST] = scored[FULL]._replace(
                probabilities=both.probabilities, selected=both.selected
            )
        return scored

    @cached_property
    def frozen_scored(self) -> Scored | None:
        return Scored.of(self.frozen_held_out) if self.frozen_held_out else None

    @property
    def log_class_weights(self) -> list[float] | None:
        return self.combiner.log_class_weights

    def weigh_classes(self, weights: np.ndarray) -> None:
        """Multiplies each class's odds, in the held-out answers too."""
        if (weights == 1).all():
            return
        self.held_out = self._weighed(self.combiner, self.held_out, weights)
        self.baseline_held_out = self._weighed(self.combiner, self.baseline_held_out, weights)
        self.frozen_held_out = self._weighed(self.combiner, self.frozen_held_out, weights)
        if self.small_combiner is not None:
            self.small_held_out = self._weighed(self.small_combiner, self.small_held_out, weights)

    def telling_terms(self, count: int) -> list[list[str]]:
        count //= _SLOWNESS if self._is_slow else 1
        phrases = (phrase for base in self.weighted.values() for phrase in base.phrases(count))
        return [*super().telling_terms(count), *phrases]

    def encode(self, texts: tf.Tensor) -> tf.Tensor:
        if self._embedder is None:
            return self._that_can(Ability.EMBED).encode(texts)
        return self._embedder.embed(self._batch(texts))

    def write(
        self, labels: tf.Tensor, seeds: tf.Tensor, temperatures: tf.Tensor, max_words: int
    ) -> tf.Tensor:
        return self._that_can(Ability.GENERATE).write(labels, seeds, temperatures, max_words)

    def word_bound(self, texts: Sequence[str]) -> tuple[float, int]:
        return self._that_can(Ability.PERPLEXITY).word_bound(texts)

    def topic_words(self, count: int) -> list[list[str]]:
        return self._that_can(Ability.SHOW_TOPICS).topic_words(count)

    def _weighed(
        self, combiner: Combiner, before: Answers | None, by: np.ndarray
    ) -> Answers | None:
        combiner.log_class_weights = np.log(by).tolist()
        if before is None:
            return None
        chances = resolved(before.predictions).probabilities.astype(float)
        odds = np.maximum(chances, _TINY) * by
        odds /= np.maximum(1 - chances, _TINY) if self.multi_label else 1
        new = combiner.predictions(np.log(odds).astype(np.float32), self.multi_label)
        return replace(before, chosen=new.chosen, confidence=new.confidence, predictions=new)

    def _combined(self, combiner: Combiner, texts: tf.Tensor) -> Outputs:
        batch = self._batch(texts)
        logits = {name: self.base_models[name].logits(batch) for name in combiner.weights}
        return combiner.decide(logits, self.multi_label)

    @cached_property
    def _runtime(self) -> Classifier:
        index, weights = self.describe()
        return Classifier(
            index, weights.__getitem__, lambda name, *_: self._engine(name, self.is_cascade)
        )

    def _engine(self, name: str, int8: bool) -> Encoder:
        if name in self._cached:
            return self._cached[name].layers
        return fastest_engine(cast(EncoderBase, self.base_models[name]).encoder, int8)

    def _copy(self) -> "Ensemble":
        """It shares the weights, and will have a runtime of its own."""
        other = copy.copy(self)
        vars(other).pop("_runtime", None)
        return other

    def _batch(self, texts: tf.Tensor) -> Batch:
        words = split_words(texts, self.tokenizer.version)
        return Batch(texts, words, self.tokenizer.look_up(words))

    @property
    def _embedder(self) -> BaseClassifier | None:
        """A VAE goes first, so that a stored model's embeddings stay what they were."""
        if self.neural is not None and self.neural.can(Ability.EMBED):
            return None
        return next((each for each in self.base_models.values() if each.embeds), None)

    @property
    def _is_slow(self) -> bool:
        return any(base.is_slow for base in self.weighted.values())

    def _that_can(self, ability: Ability) -> Model:
        if self.neural is None:
            raise refusal(ability)
        return self.neural
