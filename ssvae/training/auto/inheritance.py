"""An earlier model's n-gram classifier, in the terms and classes of a new one."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from keras_models.tokens import RESERVED_TOKENS, UNKNOWN_ID
from ssvae.models.members import NgramMember
from ssvae.models.network_model import token_names
from ssvae.settings.tree import resolved
from ssvae.training.auto.ridge import Linear
from ssvae.training.auto.tfidf import MOST_PAIRS
from ssvae.training.task import Task
from ssvae.training.transfer import places


class Inheritance(NamedTuple):
    linear: Linear  # on the scale of one ridge regression
    known: np.ndarray  # whether the earlier model has each class
    share: float  # of all labels so far, those that the earlier model alone has seen
    scale: float  # by which its scores were calibrated


def with_earlier_pairs(pairs: np.ndarray, earlier: NgramMember, words: list[str]) -> np.ndarray:
    keys = _pair_keys(earlier, words)
    return np.union1d(pairs, np.setdiff1d(keys[keys >= 0], pairs)[: MOST_PAIRS - len(pairs)])


def inherit(
    earlier: NgramMember, member: NgramMember, task: Task, features: sparse.csr_matrix
) -> Inheritance:
    """`features` are the new texts' TF-IDF, under the IDF that `member` now has."""
    old, new = earlier.layer, member.layer
    pairs = places(new.pairs.numpy().tolist(), _pair_keys(earlier, member.words).tolist())
    words = places(token_names(member.words), token_names(earlier.words))
    terms = np.concatenate([words, np.where(pairs < 0, -1, pairs + old.vocabulary_size)])
    terms[terms < 0] = UNKNOWN_ID  # Its row of the kernel is zero.
    classes = places(task.classes, resolved(task.earlier).classes)

    # A term keeps its part in a text's score, though its IDF and so the text's norm have changed.
    change = old.idf.numpy()[terms] / new.idf.numpy()
    norm = max(np.sqrt(features.power(2) @ change**2).mean(), 1e-9)
    kernel = old.kernel.numpy()[terms][:, classes] * (change / norm)[:, None]
    pieces = np.zeros(new.piece_kernel.shape, np.float32)
    if old.piece_count == new.piece_count:
        pieces = old.piece_kernel.numpy()[:, classes]
    scale, _ = resolved(task.earlier_committee).calibration
    linear = Linear(kernel / scale, old.bias.numpy()[classes] / scale, pieces / scale)
    share = 1 - len(task.given_texts) / max(len(task.learnt_texts), 1)
    return Inheritance(linear, classes >= 0, share, scale)


def _pair_keys(earlier: NgramMember, words: list[str]) -> np.ndarray:
    """The key that each of the earlier pairs has under the new `words`, or -1."""
    ngrams = earlier.layer
    new_ids = places(token_names(earlier.words), token_names(words))
    first, second = (new_ids[ids] for ids in divmod(ngrams.pairs.numpy(), ngrams.vocabulary_size))
    keys = first * (len(words) + RESERVED_TOKENS) + second
    return np.where((first < 0) | (second < 0), -1, keys)
