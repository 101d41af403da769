"""Topic coherence: how often a topic's top words share a document."""

from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np
import tensorflow as tf
from sklearn.feature_extraction.text import CountVectorizer

from ssvae.chunks import chunks
from ssvae.errors import InputError
from ssvae.tokenizer import split_words


def split_documents(texts: Iterable[str]) -> Iterator[list[str]]:
    """The words of each text, as every model sees them."""
    for chunk in chunks(texts):
        for words in split_words(tf.constant(chunk)).numpy():
            yield [word.decode() for word in words]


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
