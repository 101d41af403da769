"""A linear classifier on words, word pairs and the pieces of words."""

from typing import Any

import numpy as np
import tensorflow as tf

from keras_models.ngram_classifier import LONGEST_WORD, PIECE_LENGTHS, NgramClassifier
from keras_models.tokens import RESERVED_TOKENS
from ssvae.features.network_inputs import view_of
from ssvae.models.base_models.base_model import BaseClassifier, Batch, Weights
from ssvae.models.model import Basis

MIN_SHARE_TOGETHER = 0.4


class NgramBase(BaseClassifier):
    kind = "ngrams"

    def __init__(self, basis: Basis, pair_count: int, piece_count: int | None = None) -> None:
        self.words = basis.words
        self.layer = NgramClassifier(
            len(basis.words) + RESERVED_TOKENS, pair_count, len(basis.classes), piece_count
        )
        self.weights = Weights(self.layer)

    def logits(self, batch: Batch) -> tf.Tensor:
        return self.layer.scores(batch.words, batch.token_ids)

    def describe(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        config = {
            "kind": self.kind,
            "vocabulary_size": self.layer.vocabulary_size,
            "longest_word": LONGEST_WORD,
            "piece_lengths": PIECE_LENGTHS,
        }
        return config, {each.name: view_of(each) for each in self.layer.weights}

    def config(self) -> dict[str, Any]:
        return {"pair_count": self.layer.pair_count, "piece_count": self.layer.piece_count}

    def phrases(self, count: int) -> list[list[str]]:
        """The commonest pairs of words that are often found together, where either is."""
        layer = self.layer
        of_words, of_pairs = np.split(layer.idf.numpy(), [layer.vocabulary_size])
        ids = np.transpose(divmod(layer.pairs.numpy(), layer.vocabulary_size))
        together = np.exp(of_words[ids].mean(axis=1) - of_pairs) >= MIN_SHARE_TOGETHER
        commonest = ids[together][np.argsort(of_pairs[together], kind="stable")[:count]]
        return [[self.words[each - RESERVED_TOKENS] for each in pair] for pair in commonest]
