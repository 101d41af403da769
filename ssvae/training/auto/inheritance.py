"""An earlier model's linear members, in the terms and classes of a new one."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from keras_models.tokens import RESERVED_TOKENS, UNKNOWN_ID
from ssvae.features.encoder.text_encoder import TextEncoder
from ssvae.models.committee import Committee
from ssvae.models.members import EncoderMember, NgramMember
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
    # Beside an encoder they may have had hardly any vote, which is no scale to divide by.
    scale = max(resolved(task.earlier_committee).calibration[0], 1.0)
    linear = Linear(kernel / scale, old.bias.numpy()[classes] / scale, pieces / scale)
    return Inheritance(linear, classes >= 0, _share(task), scale)


def inherit_head(member: EncoderMember, name: str, task: Task, scale: float) -> Inheritance | None:
    """From the earlier model's member of that `name`, if it read the same encoder's vectors."""
    model = task.earlier
    if not isinstance(model, Committee):
        return None
    earlier = model.voters.get(name)
    if not (isinstance(earlier, EncoderMember) and _is_same(earlier.encoder, member.encoder)):
        return None
    classes, factor = places(task.classes, model.classes), model.ballot.votes[name] / scale
    kernel, bias = (factor * each[..., classes] for each in earlier.head.get_weights())
    return Inheritance(Linear(kernel, bias), classes >= 0, _share(task), scale)


def _is_same(one: TextEncoder, other: TextEncoder) -> bool:
    pairs = zip(one.network.weights, other.network.weights, strict=False)
    return one.spec == other.spec and all(np.array_equal(*pair) for pair in pairs)


def _share(task: Task) -> float:
    return 1 - len(task.given_texts) / max(len(task.learnt_texts), 1)


def _pair_keys(earlier: NgramMember, words: list[str]) -> np.ndarray:
    """The key that each of the earlier pairs has under the new `words`, or -1."""
    ngrams = earlier.layer
    new_ids = places(token_names(earlier.words), token_names(words))
    first, second = (new_ids[ids] for ids in divmod(ngrams.pairs.numpy(), ngrams.vocabulary_size))
    keys = first * (len(words) + RESERVED_TOKENS) + second
    return np.where((first < 0) | (second < 0), -1, keys)
