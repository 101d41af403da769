"""Suggesting goes over the texts that training has read, so it uses the same cache of vectors."""

from collections.abc import Sequence

import numpy as np

from ssvae.base.chunks import chunks
from ssvae.clustering.text_map import TextMap
from ssvae.models.model import Model
from ssvae.models.predictions import Predictions


def read_texts(model: Model, texts: Sequence[str]) -> tuple[Predictions, TextMap]:
    """The predictions are without rules, which say what mistakes cost and not what is true."""
    model, encoder = model.with_rules({}).through_cache(model.settings.auto.int8)
    predictions, texts = model.predict(texts), model.cleaner(texts)
    vectors = None if encoder is None else np.concatenate(list(map(encoder, chunks(texts))))
    return predictions, TextMap(texts, vectors)
