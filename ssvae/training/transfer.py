"""Starting a network from an earlier one, whose words and classes may differ."""

from collections.abc import Hashable, Sequence

import keras
import numpy as np

from keras_models import NVDM, SSVAE
from keras_models.tokens import RESERVED_TOKENS
from ssvae.models.trained_model import TrainedModel

Names = Sequence[Hashable]

_PARTS = ("embedding", "classifier", "encoder", "decoder", "threshold")
_FROM_THE_DATA = ("idf", "log_proposal")


def token_names(words: Sequence[str]) -> list[Hashable]:
    return [*range(RESERVED_TOKENS), *words]


def places(new: Names, old: Names) -> np.ndarray:
    """Where each of `new` is in `old`, or -1."""
    index = {name: place for place, name in enumerate(old)}
    return np.array([index.get(name, -1) for name in new], np.int64)


def carry_weights(earlier: TrainedModel, model: TrainedModel) -> None:
    """What belongs to a new word, a new class or a new part of the network keeps its start."""
    old_names, new_names = _axis_names(earlier), _axis_names(model)
    for name in _PARTS:
        old_part, new_part = (getattr(each.network, name, None) for each in (earlier, model))
        if old_part is None or new_part is None:
            continue
        for old, new in zip(old_part.weights, new_part.weights, strict=True):
            if new.name in _FROM_THE_DATA:
                continue
            axes = zip(_names(new, new_names), _names(old, old_names), strict=True)
            sources = [places(*pair) for pair in axes]
            values = np.array(new.numpy())
            shared = old.numpy()[np.ix_(*(each[each >= 0] for each in sources))]
            values[np.ix_(*(each >= 0 for each in sources))] = shared
            new.assign(values)


def _names(weight: keras.Variable, named: dict[tuple[int, int], Names]) -> list[Names]:
    return [named.get((id(weight), axis), range(size)) for axis, size in enumerate(weight.shape)]


def _axis_names(model: TrainedModel) -> dict[tuple[int, int], Names]:
    """By a weight's `id` and an axis of it: the word or the class at each position."""
    network, classes, words = model.network, model.classes, model.network_words
    axes: list[tuple[keras.Variable, int, Names]] = []
    if network.classifier is not None:
        kernel, bias = network.classifier.weights[-2:]
        axes += [(kernel, 1, classes), (bias, 0, classes)]
    if isinstance(network, NVDM):
        axes += [(network.decoder.kernel, 1, words), (network.decoder.bias, 0, words)]
        axes.append((network.encoder.hidden.kernel, 0, [*words, 0]))
    else:
        axes.append((network.embedding.embeddings, 0, token_names(words)))
    if isinstance(network, SSVAE):
        encoder, decoder = network.encoder, network.decoder
        for layer in (encoder.posterior.mean, encoder.posterior.log_scale):
            axes.append((layer.kernel, 0, [*range(encoder.units), *classes]))
        axes.append((decoder.start.kernel, 0, [*classes, *range(decoder.latent_dim)]))
        axes += [(weight, 0, token_names(words)) for weight in decoder.softmax.weights]
        if decoder.softmax.class_count:
            axes.append((decoder.softmax.label_bias, 1, classes))
        if decoder.cell != "vanilla":
            axes.append((decoder.rnn.cell.label_kernel, 0, classes))
    return {(id(weight), axis): names for weight, axis, names in axes}
