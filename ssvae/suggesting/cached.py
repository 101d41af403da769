"""Suggesting goes over the texts that training has read, so it uses the same cache of vectors."""

import copy
from collections.abc import Callable
from functools import cached_property

import tensorflow as tf

from ssvae.features.encoder.cache import CachedEncoder
from ssvae.features.network_inputs import TEXTS, compiled
from ssvae.models.committee import Committee
from ssvae.models.members import EncoderMember
from ssvae.models.model import Model, Outputs


def through_cache(model: Model) -> tuple[Model, CachedEncoder | None]:
    """A model that gives the same answers, and its pretrained encoder if it has one."""
    if isinstance(model, Committee):
        for name, member in model.voters.items():
            if isinstance(member, EncoderMember):
                cached = _CachedCommittee(model, name, member)
                return cached, cached.encoder
    return model, None


class _CachedCommittee(Committee):
    """Vectors are fetched before the graph runs. From inside it, one thread would deadlock."""

    def __init__(self, model: Committee, name: str, member: EncoderMember) -> None:
        self.encoder = CachedEncoder(member.encoder)
        width = self.encoder.width
        self._vectors = vectors = tf.Variable(tf.zeros([0, width]), shape=[None, width])
        member = copy.copy(member)
        member.vectors = lambda _: vectors.read_value()
        super().__init__(model.basis, model.members | {name: member}, model.ballot)
        self.record, self.scored, self.rulebook = model.record, model.scored, model.rulebook

    @cached_property
    def _score(self) -> Callable[[tf.Tensor], Outputs]:
        graph = compiled(self.score, TEXTS)

        def score(texts: tf.Tensor) -> Outputs:
            vectors = self.encoder([text.decode() for text in texts.numpy()])
            self._vectors.assign(vectors.astype("float32"))
            return graph(texts)

        return score
