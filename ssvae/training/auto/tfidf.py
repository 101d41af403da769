"""The matrices that an `NgramClassifier` is fitted on."""

from collections.abc import Iterator

import numpy as np
import tensorflow as tf
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from keras_models.ngram_classifier import MOST_PIECES, NgramClassifier, pair_keys
from keras_models.tokens import RESERVED_TOKENS
from ssvae.training.auto.pool import MOST_TOKENS

MOST_PAIRS = 300_000
MOST_PAIRS_TIMES_CLASSES = 8_000_000
BUCKETS_PER_WORD = 3
FEWEST_BUCKETS = 2**13
MOST_BUCKETS_TIMES_CLASSES = 8_000_000
_CHUNK_ROWS = 4096


def frequent_pairs(token_ids: tf.RaggedTensor, word_count: int, classes: int) -> np.ndarray:
    """The sorted keys of the commonest word pairs that occur more than once."""
    every = max(int(tf.size(token_ids)) // MOST_TOKENS, 1)
    size = word_count + RESERVED_TOKENS
    keys = [pair_keys(chunk[::every], size)[1] for chunk in _chunks(token_ids)]
    keys, counts = np.unique(np.concatenate(keys), return_counts=True)
    keys, counts = keys[counts > 1], counts[counts > 1]
    most = min(MOST_PAIRS, MOST_PAIRS_TIMES_CLASSES // classes)
    return np.sort(keys[np.argsort(-counts, kind="stable")[:most]])


def piece_count(word_count: int, classes: int) -> int:
    """Enough buckets for the pieces. Each has a weight for every class, so they set the size."""
    wanted = min(BUCKETS_PER_WORD * word_count, MOST_BUCKETS_TIMES_CLASSES // classes)
    return int(np.clip(wanted, FEWEST_BUCKETS, MOST_PIECES))


def adapt_terms(ngrams: NgramClassifier, token_ids: tf.RaggedTensor) -> sparse.csr_matrix:
    """Give `ngrams` its IDF, and return the texts' TF-IDF, `(texts, terms)`."""
    counts = sparse.vstack(
        [
            _counts(*ngrams.terms(chunk), (int(chunk.nrows()), ngrams.term_count))
            for chunk in _chunks(token_ids)
        ]
    )
    weighting = TfidfTransformer(sublinear_tf=True).fit(counts)
    ngrams.idf.assign(weighting.idf_)
    return weighting.transform(counts, copy=False)


def adapt_pieces(ngrams: NgramClassifier, words: list[str]) -> sparse.csr_matrix:
    """Give `ngrams` its pieces' IDF, and return each token id's pieces, `(ids, buckets)`."""
    indices, buckets = ngrams.pieces(tf.constant(words))
    shape = (ngrams.vocabulary_size, ngrams.piece_count)
    pieces = _counts(indices + RESERVED_TOKENS, buckets, shape)
    # A piece of one word alone links it to no other.
    idf = TfidfTransformer().fit(pieces).idf_ * (pieces.getnnz(axis=0) > 1)
    ngrams.piece_idf.assign(idf)
    return normalize(pieces @ sparse.diags(idf.astype(np.float32)))


def _counts(rows: tf.Tensor, columns: tf.Tensor, shape: tuple[int, int]) -> sparse.csr_matrix:
    ones = np.ones(len(rows), np.float32)
    return sparse.csr_matrix((ones, (rows.numpy(), columns.numpy())), shape)


def _chunks(token_ids: tf.RaggedTensor) -> Iterator[tf.RaggedTensor]:
    for start in range(0, int(token_ids.nrows()), _CHUNK_ROWS):
        yield token_ids[start : start + _CHUNK_ROWS]
