"""The linear classifier on words, word pairs and the pieces of unknown words."""

from collections import Counter
from functools import lru_cache
from typing import Any

import numpy as np

from .fingerprint import fingerprint
from .maths import unit_length
from .weights import Weights
from .words import UNKNOWN_ID, Text

_WORDS_REMEMBERED = 10_000
# Each takes a float for every class.
_TERMS_AT_ONCE = 1024


class Ngrams:
    def __init__(self, config: dict[str, Any], weights: Weights) -> None:
        self._config, self._weights = config, weights
        self._guess = lru_cache(_WORDS_REMEMBERED)(self._from_pieces)

    def __call__(self, texts: list[Text]) -> np.ndarray:
        """Logits, `(texts, classes)`."""
        return np.array([self._scores(text) for text in texts]) + self._weights["bias"]

    def _scores(self, text: Text) -> np.ndarray:
        known = Counter([each for each in text.ids if each != UNKNOWN_ID] + self._pairs(text.ids))
        new = Counter(
            word for word, each in zip(text.words, text.ids, strict=True) if each == UNKNOWN_ID
        )
        terms = np.array([*known, *[UNKNOWN_ID] * len(new)], np.int64)
        frequencies = 1 + np.log(np.array([*known.values(), *new.values()], np.float32))
        shares = unit_length(frequencies * self._weights["idf"][terms])
        words, scores = [""] * len(known) + list(new), np.zeros_like(self._weights["bias"])
        for start in range(0, len(terms), _TERMS_AT_ONCE):
            some = slice(start, start + _TERMS_AT_ONCE)
            rows_of_terms = self._weights.rows("kernel", terms[some])
            for row, word in enumerate(words[some]):
                if word:
                    rows_of_terms[row] = self._guess(word[: self._config["longest_word"]])
            scores += shares[some] @ rows_of_terms
        return scores

    def _pairs(self, ids: list[int]) -> list[int]:
        """The kernel's rows for the neighbouring words. No pair holds an unknown word."""
        pairs, size = self._weights["pairs"], self._config["vocabulary_size"]
        if not len(pairs):
            return []
        numbers = np.array(ids, np.int64)
        keys = numbers[:-1] * size + numbers[1:]
        places = np.minimum(pairs.searchsorted(keys), len(pairs) - 1)
        return (places[pairs[places] == keys] + size).tolist()

    def _from_pieces(self, word: str) -> np.ndarray:
        marked, idf = f"<{word}>", self._weights["piece_idf"]
        found = {
            fingerprint(marked[start : start + length].encode()) % len(idf)
            for length in self._config["piece_lengths"]
            for start in range(len(marked) - length + 1)
        }
        buckets = np.array(list(found), np.int64)
        return unit_length(idf[buckets]) @ self._weights.rows("piece_kernel", buckets)
