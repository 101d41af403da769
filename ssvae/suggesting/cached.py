"""Suggesting goes over the texts that training has read, so it uses the same cache of vectors."""

import copy
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import tensorflow as tf

from ssvae.base.chunks import chunks
from ssvae.clustering.text_map import TextMap
from ssvae.features.encoder.cache import CachedEncoder
from ssvae.features.network_inputs import TEXTS, compiled
from ssvae.models.base_models import EncoderBase
from ssvae.models.ensemble import Ensemble
from ssvae.models.model import Model, Outputs
from ssvae.models.predictions import Predictions


def read_texts(model: Model, texts: Sequence[str]) -> tuple[Predictions, TextMap]:
    """The predictions are without rules, which say what mistakes cost and not what is true."""
    model, encoder = through_cache(model.with_rules({}))
    predictions, texts = model.predict(texts), model.cleaner(texts)
    vectors = encoder and np.concatenate(list(map(encoder, chunks(texts))))
    return predictions, TextMap(texts, vectors)


def through_cache(model: Model) -> tuple[Model, CachedEncoder | None]:
    """A model that gives the same answers, and its pretrained encoder if it has one."""
    if isinstance(model, Ensemble):
        for name, base in model.weighted.items():
            if isinstance(base, EncoderBase):
                cached = _CachedEnsemble(model, name, base)
                return cached, cached.encoder
    return model, None


class _CachedEnsemble(Ensemble):
    """Vectors are fetched before the graph runs. From inside it, one thread would deadlock."""

    def __init__(self, model: Ensemble, name: str, base: EncoderBase) -> None:
        self.encoder = CachedEncoder(base.encoder)
        shape = self.encoder.shape
        self._vectors = vectors = tf.Variable(tf.zeros([0, *shape]), shape=[None, *shape])
        base = copy.copy(base)
        base.vectors = lambda _: vectors.read_value()
        super().__init__(model.basis, model.base_models | {name: base}, model.combiner)
        self.record, self.scored, self.rulebook = model.record, model.scored, model.rulebook

    @cached_property
    def _score(self) -> Callable[[tf.Tensor], Outputs]:
        graph = compiled(self.score, TEXTS)

        def score(texts: tf.Tensor) -> Outputs:
            vectors = self.encoder.layers([text.decode() for text in texts.numpy()])
            self._vectors.assign(vectors.astype("float32"))
            return graph(texts)

        return score
