"""Texts as points, so that those on one subject lie together whatever a model says of them."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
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
# Of all the texts that have a word, those in the cluster that it names. It keeps out "is".
MIN_SHARE_OF_A_NAME = 1 / 3
MIN_SHARE_OF_BEST = 1 / 5  # of the most telling word's score, for a second in the name
EXAMPLES = 3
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
            words, own = self._telling_words(rows)
            longer = [*own, *(word for word in words if word not in own)]
            names = (self._phrase(longer[:n], rows) for n in range(len(own), len(words) + 1))
            name = next((each for each in names if each and each not in found), None)
            name = name or f"group {len(found) + 1}"
            found[name] = Cluster(rows, name, words)
        return list(found.values())

    def as_json(self, cluster: Cluster) -> dict[str, Any]:
        """Its examples are spread over its more typical half, as the very first are all alike."""
        rows, name, words = cluster
        spread = np.linspace(0, max(len(rows) // 2, min(len(rows), EXAMPLES) - 1), EXAMPLES)
        examples = dict.fromkeys(self.texts[row] for row in rows[spread.astype(int)])
        return {"name": name, "size": len(rows), "words": words, "examples": list(examples)}

    def weigh(self, texts: Sequence[str]) -> sparse.csr_matrix:
        """What `weights` would hold for other texts."""
        return self._vectorizer.transform(split_documents(texts))

    def _telling_words(self, rows: np.ndarray) -> tuple[list[str], list[str]]:
        """Those that add most to the KL divergence of `rows`, and those of them fit for a name."""
        inside = np.asarray(self._has_word[rows].sum(axis=0)).ravel()
        elsewhere = (self._word_counts - inside + 1) / (len(self.points) - len(rows) + 2)
        scores = rel_entr(inside / len(rows), elsewhere)
        words, own = list[str](), list[str]()
        for index in np.argsort(-scores, kind="stable"):
            if scores[index] <= 0 or len(words) == TELLING_WORDS:
                break
            if _SCRAP.fullmatch(word := self.words[index]):
                continue
            words.append(word)
            is_a_form = any(word.startswith(each) or each.startswith(word) for each in own)
            is_own = inside[index] >= MIN_SHARE_OF_A_NAME * self._word_counts[index]
            is_telling = scores[index] >= MIN_SHARE_OF_BEST * scores.max()
            if not own or (is_own and is_telling and not is_a_form):
                own.append(word)
        return words, own[:WORDS_IN_A_NAME]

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
