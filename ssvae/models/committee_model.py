"""The default model, from raw text to an answer."""

from dataclasses import dataclass, field

import keras
import numpy as np
import tensorflow as tf

from keras_models.committee import Committee
from keras_models.ngram_classifier import NgramClassifier
from keras_models.tokens import RESERVED_TOKENS
from ssvae.features.encoder.cache import CachedEncoder
from ssvae.features.encoder.text_encoder import TextEncoder
from ssvae.features.network_inputs import within
from ssvae.features.tokenizer import split_words
from ssvae.models.building import build_network
from ssvae.models.trained_model import TrainedModel
from ssvae.settings.tree import Settings, resolved

LEAST_SHARE_TOGETHER = 0.4


@dataclass(eq=False, repr=False)
class CommitteeModel(TrainedModel):
    """`network` is the committee's, or None. It knows only the first of `words`."""

    committee: Committee = field(kw_only=True)
    text_encoder: TextEncoder | None = field(kw_only=True)
    # For scoring many models on the same texts. Users' predictions leave nothing on disk.
    cached_encoder: CachedEncoder | None = field(default=None, kw_only=True)

    @classmethod
    def build(
        cls,
        settings: Settings,
        classes: list[str],
        multi_label: bool,
        words: list[str],
        pair_count: int,
        encoder: TextEncoder | None,
    ) -> "CommitteeModel":
        network = None
        if inner := settings.of_network(multi_label):
            known = min(len(words), resolved(settings.text.vocabulary_size))
            network = build_network(inner, known, len(classes), multi_label)
        ngrams = NgramClassifier(len(words) + RESERVED_TOKENS, pair_count, len(classes))
        committee = Committee(ngrams, network, encoder.network if encoder else None, multi_label)
        return cls(
            settings,
            classes,
            multi_label,
            words,
            network,
            committee=committee,
            text_encoder=encoder,
        )

    @property
    def weights(self) -> keras.Model:
        return self.committee

    @property
    def lookup_tables(self) -> list[tf.Module]:
        return [self.tokenizer, *([self.text_encoder.word_pieces] if self.text_encoder else [])]

    @property
    def network_words(self) -> list[str]:
        return self.words[: self.settings.text.vocabulary_size]

    def network_model(self) -> TrainedModel:
        """The network as a model of its own, with the same weights."""
        settings = resolved(self.settings.of_network(self.multi_label))
        return TrainedModel(
            settings, self.classes, self.multi_label, self.network_words, self.network
        )

    def collocations(self, count: int) -> list[list[str]]:
        """The commonest pairs of words that are often found together, where either is."""
        ngrams = self.committee.ngrams
        of_words, of_pairs = np.split(ngrams.idf.numpy(), [ngrams.vocabulary_size])
        ids = np.transpose(divmod(ngrams.pairs.numpy(), ngrams.vocabulary_size))
        together = np.exp(of_words[ids].mean(axis=1) - of_pairs) >= LEAST_SHARE_TOGETHER
        commonest = ids[together][np.argsort(of_pairs[together], kind="stable")[:count]]
        return [[self.words[each - RESERVED_TOKENS] for each in pair] for pair in commonest]

    def drop_network(self) -> None:
        self.network = self.committee.network = None

    def classify(self, texts: tf.Tensor) -> dict[str, tf.Tensor]:
        words = split_words(texts)
        token_ids = self.tokenizer.look_up(words)
        with tf.init_scope():
            network_votes = bool(self.committee.votes.numpy()[1])
        return self.committee.decide(
            self.committee.ngrams.scores(words, token_ids),
            self._sentence_vectors(texts),
            self.network(self._inputs(token_ids)) if network_votes else None,
        )

    def _sentence_vectors(self, texts: tf.Tensor) -> tf.Tensor | None:
        if (cached := self.cached_encoder) is None:
            return None if self.text_encoder is None else self.text_encoder(texts)
        vectors = tf.py_function(
            lambda rows: cached([text.decode() for text in rows.numpy()]), [texts], tf.float32
        )
        return tf.ensure_shape(vectors, [None, cached.width])

    def _inputs(self, token_ids: tf.RaggedTensor) -> tf.Tensor:
        return super()._inputs(within(token_ids, len(self.network_words)))
