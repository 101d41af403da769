"""A decoder that draws a text's words from its class."""

import numpy as np
from scipy import sparse

# Every class is given this share of a usual class's words, in the proportions of all texts.
SMOOTHING = 0.1
# Words are not independent, so each counts for less in a longer text.
SHORT_TEXT = 10
_CELLS_AT_ONCE = 300_000  # They stay in the processor's cache.


def shared_words(words: sparse.csr_matrix) -> sparse.csr_matrix:
    """Whether a text has a word, for those that link two texts or more."""
    return (words[:, words.getnnz(axis=0) > 1] > 0).astype(np.float32)


def word_evidence(words: sparse.csr_matrix, posterior: np.ndarray) -> np.ndarray:
    """A tempered `log p(words|y)` for each text and class, up to a constant a text.

    A text's own `posterior` is left out of the counts, or it would just confirm its own guess.
    """
    classes, lengths = posterior.shape[1], np.diff(words.indptr).astype(np.float32)[:, None]
    evidence = np.zeros_like(posterior)
    if not words.nnz:
        return evidence
    least = (SMOOTHING / classes * words.getnnz(axis=0)).astype(np.float32)[:, None]
    counts = words.T @ posterior + least
    step = max(_CELLS_AT_ONCE * len(lengths) // (classes * words.nnz), 1)
    for start in range(0, len(lengths), step):
        some = words[rows := slice(start, start + step)]
        logs = counts.take(some.indices, axis=0)
        logs -= np.repeat(posterior[rows], np.diff(some.indptr), axis=0)
        np.log(np.maximum(logs, least[some.indices], out=logs), out=logs)
        by_text = some.data, np.arange(some.nnz), some.indptr
        evidence[rows] = sparse.csr_matrix(by_text, (some.shape[0], some.nnz)) @ logs
    totals = np.maximum(counts.sum(axis=0) - lengths * posterior, least.sum())
    evidence -= lengths * np.log(totals)
    return evidence * np.sqrt(SHORT_TEXT / np.maximum(lengths, SHORT_TEXT))
