"""Writing text with a trained decoder."""

import numpy as np
from keras import ops

from keras_models.ssvae import SSVAE
from keras_models.tokens import END_ID, START_ID


def generate_ids(
    model: SSVAE,
    labels: np.ndarray,
    latent: np.ndarray,
    temperature: float,
    max_length: int,
    random: np.random.Generator,
) -> list[list[int]]:
    """Decode one text per row of `labels` and `latent`. At temperature 0, decode greedily."""
    labels = ops.convert_to_tensor(labels, "int32")
    state = model.decoder.initial_state(labels, ops.convert_to_tensor(latent, "float32"))
    token_ids = np.full(len(latent), START_ID)
    finished = np.zeros(len(latent), bool)
    texts: list[list[int]] = [[] for _ in latent]
    for position in range(max_length):
        output, state = model.decoder.step(model.embedding(token_ids), labels, state)
        logits = np.array(ops.convert_to_numpy(output), "float64")
        # No reserved token is a word, and a text has at least one word.
        logits[:, : END_ID + (position == 0)] = -np.inf
        token_ids = np.argmax(logits + temperature * random.gumbel(size=logits.shape), axis=1)
        finished |= token_ids == END_ID
        if finished.all():
            break
        for row in np.flatnonzero(~finished):
            texts[row].append(int(token_ids[row]))
    return texts
