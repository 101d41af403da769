"""Topic coherence: how often a topic's top words share a document."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from ssvae.base.errors import InputError


def npmi_coherence(
    topics: Sequence[Sequence[str]], documents: Iterable[Collection[str]]
) -> list[float]:
    """Each topic's mean normalised pointwise mutual information over its pairs of words.

    NPMI(a, b) = log(p(a, b) / (p(a) p(b))) / -log p(a, b), where p is the share of documents
    that hold the words. It is -1 for words that never meet, and 1 for words that never part.
    """
    if any(len(topic) < 2 for topic in topics):
        raise InputError("coherence needs at least 2 words a topic")
    words = sorted({word for topic in topics for word in topic})
    vectorizer = CountVectorizer(analyzer=set, vocabulary=words)
    presence = vectorizer.transform(documents).tocsc()
    scores = []
    for topic in topics:
        columns = presence[:, [vectorizer.vocabulary_[word] for word in topic]]
        shares = (columns.T @ columns).toarray() / presence.shape[0]
        first, second = np.triu_indices(len(topic), k=1)
        joint = shares[first, second]
        with np.errstate(divide="ignore", invalid="ignore"):
            npmi = np.log(joint / (shares[first, first] * shares[second, second])) / -np.log(joint)
        scores.append(float(np.select([joint == 0, joint == 1], [-1, 1], npmi).mean()))
    return scores
