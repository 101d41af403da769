"""NVDM, with or without a classifier."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from keras_models.tokens import RESERVED_TOKENS
from ssvae.features.network_inputs import bags_of_words, map_by_length
from ssvae.features.rare_words import is_hashed
from ssvae.models.abilities import Ability, require
from ssvae.models.model import Outputs, as_tensor
from ssvae.models.network_model import Frequencies, NamedAxis, NetworkModel

BOUND_SAMPLES = 10


class NvdmModel(NetworkModel):
    title = "NVDM"
    reads_bags = True

    @property
    def abilities(self) -> frozenset[Ability]:
        # From a few labelled texts alone, a perplexity would mean nothing.
        perplexity = set() if self.settings.supervised else {Ability.PERPLEXITY}
        return super().abilities | {Ability.EMBED, Ability.SHOW_TOPICS, *perplexity}

    def inputs(self, token_ids: tf.RaggedTensor) -> tf.Tensor:
        return bags_of_words(token_ids, len(self.words))

    def adapt(self, frequencies: Frequencies) -> None:
        occurrences, documents, _, labeled, rows = frequencies
        self.network.labeled_share = labeled / rows
        self.network.adapt(occurrences[RESERVED_TOKENS:], documents[RESERVED_TOKENS:], rows)

    def named_axes(self) -> list[NamedAxis]:
        decoder, words = self.network.decoder, self.words
        return [
            *super().named_axes(),
            (decoder.kernel, 1, words),
            (decoder.bias, 0, words),
            (self.network.encoder.hidden.kernel, 0, [*words, 0]),
        ]

    def classify_ids(self, token_ids: tf.RaggedTensor) -> Outputs:
        if not self.multi_label:
            return super().classify_ids(token_ids)
        probabilities, selected = self.network.select(self.inputs(token_ids))
        return {"probabilities": probabilities, "selected": selected}

    def word_bound(self, texts: Sequence[str]) -> tuple[float, int]:
        require(Ability.PERPLEXITY, self.abilities)
        network, random = self.network, np.random.default_rng(0)

        def bounds(token_ids: tf.RaggedTensor) -> Outputs:
            counts = self.inputs(token_ids)
            shape = (BOUND_SAMPLES, len(counts), network.encoder.latent_dim)
            noises = random.standard_normal(shape, np.float32)
            bound = tf.reduce_mean([network.bounds(counts, noise) for noise in noises], axis=0)
            return {"bound": bound, "words": tf.reduce_sum(counts, axis=1)}

        totals = map_by_length(bounds, self.tokenizer(as_tensor(self.cleaner(texts))))
        return float(totals["bound"].sum(dtype=float)), int(totals["words"].sum(dtype=float))

    def topic_words(self, count: int) -> list[list[str]]:
        shown = np.flatnonzero([not is_hashed(word) for word in self.words])
        weights = self.network.decoder.kernel.numpy()[:, shown]
        return [[self.words[at] for at in shown[np.argsort(-unit)[:count]]] for unit in weights]
