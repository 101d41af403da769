"""An earlier model's linear parts, in the terms and classes of a new one."""

from typing import TYPE_CHECKING, Any, cast

import numpy as np
from scipy import sparse

from keras_models.tokens import RESERVED_TOKENS, UNKNOWN_ID
from ssvae.features.encoder.cache import CachedEncoder
from ssvae.features.encoder.text_encoder import TextEncoder
from ssvae.models.base_models import BaseClassifier, EncoderBase, NgramBase
from ssvae.models.ensemble import Ensemble
from ssvae.models.network_model import token_names
from ssvae.training.auto.cross_fit import CrossFit, Scores
from ssvae.training.auto.ridge import Linear
from ssvae.training.auto.stacking import FINE_TUNED, Base
from ssvae.training.auto.tfidf import MAX_PAIRS
from ssvae.training.encoder_choice import warn
from ssvae.training.task import Task
from ssvae.training.transfer import places

if TYPE_CHECKING:
    from ssvae.training.auto.ngram_features import NgramFeatures


def earlier_ngrams(task: Task) -> NgramBase | None:
    """If the earlier model has seen labels that are not given again."""
    if not (isinstance(task.earlier, Ensemble) and task.inherited_share):
        return None
    return next(
        (each for each in task.earlier.weighted.values() if isinstance(each, NgramBase)), None
    )


def with_earlier(
    bases: dict[str, Base],
    cross_fit: CrossFit,
    task: Task,
    ngrams: "NgramFeatures",
    encoder: CachedEncoder | None,
    layers: np.ndarray,
) -> dict[str, Base]:
    """The earlier model's linear parts join `bases`, with the share of labels that only it saw."""
    if (old := earlier_ngrams(task)) is None:
        return bases
    earlier, share = cast(Ensemble, task.earlier), task.inherited_share
    if FINE_TUNED in earlier.weighted:
        warn(
            "The earlier model's fine-tuned encoder is not carried over, which may cost accuracy. "
            "To fine-tune again, give the earlier labels too.",
            ngrams.context.stream,
        )
    classes, features = places(task.classes, earlier.classes), ngrams.solver.features
    # The fits are linear in the labels, so classes that merge have the sum of their weights.
    merging = (np.array(earlier.classes)[:, None] == np.array(task.classes)).astype(np.float32)
    parts: list[tuple[BaseClassifier, str, Linear, Any]]
    parts = [(old, "ngrams", _in_new_terms(old, ngrams.blank, features), features)]
    head = earlier.weighted.get(EncoderBase.kind)
    if encoder and isinstance(head, EncoderBase) and _is_same(head.encoder, encoder.encoder):
        linear = _on_new_layers(head, encoder.encoder)
        parts.append((head, "ridge", linear, layers.reshape(len(layers), -1)))

    found = {
        name: each._replace(default_weight=each.default_weight * (1 - share) + 1e-3)
        for name, each in bases.items()
    }
    weight_of = {each: earlier.combiner.weights[key] for key, each in earlier.weighted.items()}
    for base, name, linear, inputs in parts:
        # A class that is new has the scores of the fit to the new labels.
        reads, new, weight = bases[name]
        factor = weight_of[base] / weight
        linear = Linear._make(None if each is None else factor * each @ merging for each in linear)
        scores = inputs @ linear.kernel + linear.bias

        def choose(of_earlier: Any, of_new: Any) -> Any:
            return None if of_new is None else np.where(classes >= 0, of_earlier, of_new)

        inherited = Scores(
            choose(scores[cross_fit.folds.scored], new.held_out),
            choose(scores[cross_fit.pool_rows(inputs)], new.pool),
            Linear._make(map(choose, linear, new.linear)),
        )
        found[f"earlier {name}"] = Base(reads, inherited, weight * share)
    return found


def with_earlier_pairs(pairs: np.ndarray, earlier: NgramBase, words: list[str]) -> np.ndarray:
    keys = _pair_keys(earlier, words)
    return np.union1d(pairs, np.setdiff1d(keys[keys >= 0], pairs)[: MAX_PAIRS - len(pairs)])


def _in_new_terms(earlier: NgramBase, blank: NgramBase, features: sparse.csr_matrix) -> Linear:
    """`features` are the new texts' TF-IDF, under the IDF that `blank` now has."""
    old, new = earlier.layer, blank.layer
    pairs = places(new.pairs.numpy().tolist(), _pair_keys(earlier, blank.words).tolist())
    words = places(token_names(blank.words), token_names(earlier.words))
    terms = np.concatenate([words, np.where(pairs < 0, -1, pairs + old.vocabulary_size)])
    terms[terms < 0] = UNKNOWN_ID  # Its row of the kernel is zero.

    # A term keeps its part in a text's score, though its IDF and so the text's norm have changed.
    change = old.idf.numpy()[terms] / new.idf.numpy()
    norm = max(np.sqrt(features.power(2) @ change**2).mean(), 1e-9)
    kernel = old.kernel.numpy()[terms] * (change / norm)[:, None]
    return Linear(kernel, old.bias.numpy(), old.piece_kernel.numpy())


def _is_same(old: TextEncoder, new: TextEncoder) -> bool:
    """The new one may read more layers."""
    inner = {"architecture": {"inner_layers"}}
    pairs = zip(old.network.weights, new.network.weights, strict=False)
    return (
        old.spec.model_dump(exclude=inner) == new.spec.model_dump(exclude=inner)
        and set(old.network.inner_layers) <= set(new.network.inner_layers)
        and all(np.array_equal(*pair) for pair in pairs)
    )


def _on_new_layers(earlier: EncoderBase, new: TextEncoder) -> Linear:
    (kernel, bias), old = earlier.head.get_weights(), earlier.encoder.network
    blocks = np.zeros((*new.spec.architecture.shape, len(bias)), np.float32)
    read = [*map(new.network.inner_layers.index, old.inner_layers), -1]
    blocks[read] = kernel.reshape(len(read), old.width, -1)
    return Linear(blocks.reshape(-1, len(bias)), bias)


def _pair_keys(earlier: NgramBase, words: list[str]) -> np.ndarray:
    """The key that each of the earlier pairs has under the new `words`, or -1."""
    ngrams = earlier.layer
    new_ids = places(token_names(earlier.words), token_names(words))
    first, second = (new_ids[ids] for ids in divmod(ngrams.pairs.numpy(), ngrams.vocabulary_size))
    keys = first * (len(words) + RESERVED_TOKENS) + second
    return np.where((first < 0) | (second < 0), -1, keys)
