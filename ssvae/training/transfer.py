"""Starting a network from an earlier one, whose words and classes may differ."""

import keras
import numpy as np

from ssvae.models.network_model import Names, NetworkModel

_PARTS = ("embedding", "classifier", "encoder", "decoder", "threshold")
_FROM_THE_DATA = ("idf", "log_proposal")


def places(new: Names, old: Names) -> np.ndarray:
    """Where each of `new` is in `old`, or -1."""
    index = {name: place for place, name in enumerate(old)}
    return np.array([index.get(name, -1) for name in new], np.int64)


def carry_weights(earlier: NetworkModel, model: NetworkModel) -> None:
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


def _axis_names(model: NetworkModel) -> dict[tuple[int, int], Names]:
    """By a weight's `id` and an axis of it: the word or the class at each position."""
    return {(id(weight), axis): names for weight, axis, names in model.named_axes()}
