"""A network with its vocabulary and classes: everything that goes from raw text to an answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from keras_models import NVDM, SSVAE
from keras_models.generation import generate_ids
from keras_models.tokens import RESERVED_TOKENS
from ssvae.base.errors import InputError
from ssvae.features.network_inputs import (
    RAGGED_IDS,
    TEXTS,
    bags_of_words,
    compiled,
    map_by_length,
    padded,
)
from ssvae.features.tokenizer import Tokenizer
from ssvae.models.answers import Answers
from ssvae.settings.tree import Settings

BOUND_SAMPLES = 10


class Predictions(NamedTuple):
    probabilities: np.ndarray
    selected: np.ndarray | None  # multi-label only


@dataclass(eq=False, repr=False)
class TrainedModel:
    settings: Settings
    classes: list[str]  # empty for an unsupervised NVDM
    multi_label: bool
    words: list[str]
    network: keras.Model
    record: dict[str, Any] = field(default_factory=dict)
    classifier: keras.Model | None = None  # the user's own, which is part of `network`
    held_out: Answers | None = None  # from training; a saved model keeps only its `report`
    report: str | None = None

    def __post_init__(self) -> None:
        self.tokenizer = Tokenizer(self.words)

    @property
    def vae(self) -> str | None:
        return None if self.network is None else self.settings.vae(self.multi_label)

    @property
    def weights(self) -> keras.Model:
        """What holds all of the model's variables."""
        return self.network

    @property
    def lookup_tables(self) -> list[tf.Module]:
        return [self.tokenizer]

    @property
    def network_words(self) -> list[str]:
        return self.words

    # These take tensors, and can be traced into a SavedModel.

    def classify(self, texts: tf.Tensor) -> dict[str, tf.Tensor]:
        return self.classify_ids(self.tokenizer(texts))

    def encode(self, texts: tf.Tensor) -> tf.Tensor:
        self._require_latent()
        return self.posterior_of_ids(self.tokenizer(texts))["mean"]

    def write(
        self, labels: tf.Tensor, seeds: tf.Tensor, temperatures: tf.Tensor, max_words: int
    ) -> tf.Tensor:
        """A text for each class index. A row's seed alone draws its z and its words."""

        def drawn(sample: Callable[..., tf.Tensor], width: int, stream: int) -> tf.Tensor:
            return tf.map_fn(
                lambda seed: sample([width], tf.stack([seed, stream])),
                seeds,
                fn_output_signature=tf.TensorSpec([width]),
            )

        latent = drawn(tf.random.stateless_normal, self.network.encoder.latent_dim, 0)
        draws = drawn(tf.random.stateless_uniform, max_words, 1)
        ids = generate_ids(self.network, labels, latent, temperatures, draws)
        words = tf.gather([""] * RESERVED_TOKENS + self.network_words, ids)
        return tf.strings.strip(tf.strings.reduce_join(words, axis=1, separator=" "))

    def classify_ids(self, token_ids: tf.RaggedTensor) -> dict[str, tf.Tensor]:
        if not self.multi_label:
            return {"probabilities": self.network(self._inputs(token_ids))}
        probabilities, selected = self.network.select(self._inputs(token_ids))
        return {"probabilities": probabilities, "selected": selected}

    def posterior_of_ids(self, token_ids: tf.RaggedTensor) -> dict[str, tf.Tensor]:
        mean, kl = self.network.posterior(self._inputs(token_ids))
        return {"mean": mean, "kl": kl}

    def _inputs(self, token_ids: tf.RaggedTensor) -> tf.Tensor:
        if isinstance(self.network, NVDM):
            return bags_of_words(token_ids, len(self.network_words))
        return padded(token_ids, self.settings.text.max_length)

    # These take any number of rows, and batch them.

    def predict(self, texts: Sequence[str]) -> Predictions:
        if not self.classes:
            raise InputError("this model was trained without labels, so it has no classes")
        outputs = map_by_length(self._compiled_classify, tf.constant(list(texts), tf.string))
        return Predictions(outputs["probabilities"], outputs.get("selected"))

    def predict_ids(self, token_ids: tf.RaggedTensor) -> Predictions:
        outputs = map_by_length(self._compiled_classify_ids, token_ids)
        return Predictions(outputs["probabilities"], outputs.get("selected"))

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        self._require_latent()
        return self.infer_posterior(self._tokenize(texts))["mean"]

    def infer_posterior(self, token_ids: tf.RaggedTensor) -> dict[str, np.ndarray]:
        return map_by_length(self._compiled_posterior, token_ids)

    def word_bound(self, texts: Sequence[str]) -> tuple[float, int]:
        """NVDM's total ELBO, KL included, and the number of known words that it covers."""
        network = self._nvdm("perplexity")
        random = np.random.default_rng(0)

        def bounds(token_ids: tf.RaggedTensor) -> dict[str, tf.Tensor]:
            counts = self._inputs(token_ids)
            shape = (BOUND_SAMPLES, len(counts), network.encoder.latent_dim)
            noises = random.standard_normal(shape, np.float32)
            bound = tf.reduce_mean([network.bounds(counts, noise) for noise in noises], axis=0)
            return {"bound": bound, "words": tf.reduce_sum(counts, axis=1)}

        totals = map_by_length(bounds, self._tokenize(texts))
        return float(totals["bound"].sum(dtype=float)), int(totals["words"].sum(dtype=float))

    def topic_words(self, count: int) -> list[list[str]]:
        """For each latent unit, the words whose probability it raises most."""
        weights = self._nvdm("topics").decoder.kernel.numpy()
        return [[self.words[index] for index in np.argsort(-unit)[:count]] for unit in weights]

    def generate(
        self, labels: Sequence[str], count: int, temperature: float, max_words: int, seed: int
    ) -> list[list[str]]:
        """Draw `count` values of z from the prior, and write each under every one of `labels`."""
        if not isinstance(self.network, SSVAE):
            raise InputError("this model holds no SSVAE, so it cannot generate text")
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

    def _tokenize(self, texts: Sequence[str]) -> tf.RaggedTensor:
        return self.tokenizer(tf.constant(list(texts), tf.string))

    @cached_property
    def _compiled_classify(self) -> Callable[[tf.Tensor], dict[str, tf.Tensor]]:
        return compiled(self.classify, TEXTS)

    @cached_property
    def _compiled_classify_ids(self) -> Callable[[tf.RaggedTensor], dict[str, tf.Tensor]]:
        return compiled(self.classify_ids, RAGGED_IDS)

    @cached_property
    def _compiled_posterior(self) -> Callable[[tf.RaggedTensor], dict[str, tf.Tensor]]:
        return compiled(self.posterior_of_ids, RAGGED_IDS)

    def _require_latent(self) -> None:
        if not isinstance(self.network, SSVAE | NVDM):
            raise InputError("this model holds no VAE, so it has no latent space")

    def _nvdm(self, purpose: str) -> NVDM:
        if not isinstance(self.network, NVDM):
            raise InputError(f"only a model trained with --model nvdm has {purpose}")
        return self.network
