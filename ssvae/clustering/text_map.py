"""Texts as points, so that those on one subject lie together whatever a model says of them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from ssvae.clustering.partition import partition
from ssvae.features.tokenizer import split_documents

DIMENSIONS = 50
MAX_WORDS = 20_000
TELLING_WORDS = 8
WORDS_IN_A_NAME = 2
_SCRAP = re.compile(r"\d*|[a-z]")  # such as the "s" of "it's"


class Cluster(NamedTuple):
    rows: np.ndarray  # the most typical first
    name: str  # unlike those of the clusters that were found with it
    words: list[str]  # the most telling first


class TextMap:
    """`vectors` are an encoder's. Without them, the points are a latent semantic analysis.

    Example:
        for rows, name, words in TextMap(texts, vectors).clusters():
            print(len(rows), name, texts[rows[0]])
    """

    def __init__(self, texts: Sequence[str], vectors: np.ndarray | None = None) -> None:
        self.texts = texts
        self._vectorizer = TfidfVectorizer(
            analyzer=_without_marks, sublinear_tf=True, max_features=MAX_WORDS, dtype=np.float32
        )
        self.weights = self._vectorizer.fit_transform(split_documents(texts))
        self.words = self._vectorizer.get_feature_names_out()
        self._has_word = self.weights.sign()
        self._word_counts = np.asarray(self._has_word.sum(axis=0)).ravel()
        if vectors is None:
            vectors = self._latent_vectors()
        # Some encoders' vectors all lie close together.
        self.points = normalize(np.asarray(vectors - vectors.mean(axis=0), np.float32))

    def clusters(self, rows: np.ndarray | None = None) -> list[Cluster]:
        """Groups `rows`, by default all, into as many as they call for, the largest first."""
        rows = np.arange(len(self.points)) if rows is None else rows
        labels = partition(self.points[rows])
        return self.described([rows[labels == label] for label in np.unique(labels)])

    def described(self, groups: Sequence[np.ndarray]) -> list[Cluster]:
        """Any groups of rows as clusters, the largest first."""
        found: dict[str, Cluster] = {}
        for rows in sorted(groups, key=len, reverse=True):
            points = self.points[rows]
            rows = rows[np.argsort(-points @ points.mean(axis=0), kind="stable")]
            words = self.words_of(rows)
            lengths = range(min(WORDS_IN_A_NAME, len(words)), len(words) + 1)
            names = (self._phrase(words[:length], rows) for length in lengths)
            name = next((each for each in names if each and each not in found), None)
            name = name or f"group {len(found) + 1}"
            found[name] = Cluster(rows, name, words)
        return list(found.values())

    def words_of(self, rows: np.ndarray) -> list[str]:
        """Those that are common in `rows` and rare elsewhere, by their term of a KL divergence."""
        inside = np.asarray(self._has_word[rows].sum(axis=0)).ravel()
        elsewhere = (self._word_counts - inside + 1) / (len(self.points) - len(rows) + 2)
        scores = rel_entr(inside / len(rows), elsewhere)
        best = self.words[np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > 0)]]
        return [word for word in best[: 4 * TELLING_WORDS] if not _SCRAP.fullmatch(word)][
            :TELLING_WORDS
        ]

    def _phrase(self, words: list[str], rows: np.ndarray) -> str:
        """In the order of the most typical text that has them all."""
        for row in rows:
            text = self.texts[row].casefold()
            if all(word in text for word in words):
                return " ".join(sorted(words, key=text.index))
        return " ".join(words)

    def _latent_vectors(self) -> np.ndarray:
        # A word of one text alone brings no two together.
        shared = self.weights[:, self._word_counts >= min(2, self._word_counts.max())]
        if min(shared.shape) > DIMENSIONS:
            return normalize(TruncatedSVD(DIMENSIONS, random_state=0).fit_transform(shared))
        return normalize(shared.toarray())


def _without_marks(words: list[str]) -> list[str]:
    """The empty word keeps the vocabulary from being empty, and gives an empty text a place."""
    return [word for word in words if word[0].isalnum()] or [""]
