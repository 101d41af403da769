"""Fitting a linear model on several of an encoder's layers at once."""

from collections.abc import Callable

import numpy as np

from ssvae.training.auto.cross_fit import Scores


def on_layers(
    layers: np.ndarray, inner_weight: float, fit: Callable[[np.ndarray], Scores]
) -> Scores:
    """`fit` gets the `(texts, layers, width)` side by side, each layer scaled to one variance.

    All but the last are then scaled by `inner_weight`. The kernel that comes back is for the
    layers as the encoder gives them.
    """
    texts, count, width = layers.shape
    read = layers if inner_weight else layers[:, -1:]
    scales = 1 / np.sqrt(read.var(axis=0).sum(axis=1) + 1e-9)
    scales[:-1] *= inner_weight
    scales = np.repeat(scales, width)
    scores = fit(read.reshape(texts, -1) * scales)
    kernel = np.pad(
        scores.linear.kernel * scales[:, None], [(count * width - len(scales), 0), (0, 0)]
    )
    return scores._replace(linear=scores.linear._replace(kernel=kernel))
