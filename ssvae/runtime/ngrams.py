"""The linear classifier on words, word pairs and the pieces of unknown words."""

from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np

from .fingerprint import fingerprint
from .maths import unit_length
from .weights import Weights
from .words import UNKNOWN_ID, Text

_WORDS_REMEMBERED = 10_000
# Each takes a float for every class.
_TERMS_AT_ONCE = 4096


class Ngrams:
    def __init__(self, config: dict[str, Any], weights: Weights) -> None:
        self._config, self._weights = config, weights
        self._guess = lru_cache(_WORDS_REMEMBERED)(self._from_pieces)

    def __call__(self, texts: list[Text]) -> np.ndarray:
        """Logits, `(texts, classes)`."""
        weights, known_terms = self._weights, len(self._weights["idf"])
        rows, terms, new_words = self._terms(texts)
        width = known_terms + len(new_words)
        cells, counts = np.unique(rows * width + terms, return_counts=True)
        rows, terms = np.divmod(cells, width)
        known = np.where(terms < known_terms, terms, UNKNOWN_ID)
        shares = (1 + np.log(counts, dtype=np.float32)) * weights["idf"][known]
        shares /= np.sqrt(np.bincount(rows, shares * shares)[rows]).clip(1e-12)
        scores = np.tile(weights["bias"], (len(texts), 1))
        for start in range(0, len(terms), _TERMS_AT_ONCE):
            some = slice(start, start + _TERMS_AT_ONCE)
            parts = weights.rows("kernel", known[some])
            for place in np.flatnonzero(terms[some] >= known_terms):
                word = new_words[terms[start + place] - known_terms]
                parts[place] = self._guess(word[: self._config["longest_word"]])
            owners, firsts = np.unique(rows[some], return_index=True)
            scores[owners] += np.add.reduceat(parts * shares[some, None], firsts)
        return scores

    def _terms(self, texts: list[Text]) -> tuple[np.ndarray, np.ndarray, list[str]]:
        """Each term's text and row of the kernel; and the unknown words, numbered on from those."""
        pairs, size = self._weights["pairs"], self._config["vocabulary_size"]
        rows = np.repeat(np.arange(len(texts)), [len(text.ids) for text in texts])
        ids = np.fromiter(chain.from_iterable(text.ids for text in texts), np.int64)
        # No pair holds an unknown word.
        keys = ids[:-1] * size + ids[1:]
        places = pairs.searchsorted(keys)
        paired = np.flatnonzero((places < len(pairs)) & (rows[:-1] == rows[1:]))
        paired = paired[pairs[places[paired]] == keys[paired]]
        words, new = list(chain.from_iterable(text.words for text in texts)), dict[str, int]()
        for place in np.flatnonzero(ids == UNKNOWN_ID):
            ids[place] = size + len(pairs) + new.setdefault(words[place], len(new))
        return np.r_[rows, rows[paired]], np.r_[ids, size + places[paired]], list(new)

    def _from_pieces(self, word: str) -> np.ndarray:
        marked, idf = f"<{word}>", self._weights["piece_idf"]
        found = {
            fingerprint(marked[start : start + length].encode()) % len(idf)
            for length in self._config["piece_lengths"]
            for start in range(len(marked) - length + 1)
        }
        buckets = np.array(list(found), np.int64)
        return unit_length(idf[buckets]) @ self._weights.rows("piece_kernel", buckets)
