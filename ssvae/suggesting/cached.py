"""Suggesting goes over the texts that training has read, so it uses the same cache of vectors."""

import copy

import tensorflow as tf

from ssvae.features.encoder.cache import CachedEncoder
from ssvae.models.committee import Committee
from ssvae.models.members import EncoderMember
from ssvae.models.model import Model


def through_cache(model: Model) -> tuple[Model, CachedEncoder | None]:
    """A model that gives the same answers, and its pretrained encoder if it has one."""
    if isinstance(model, Committee):
        for name, member in model.voters.items():
            if isinstance(member, EncoderMember):
                encoder = CachedEncoder(member.encoder)
                members = model.members | {name: _reading_from(encoder, member)}
                cached = Committee(model.basis, members, model.ballot)
                cached.record, cached.scored = model.record, model.scored
                return cached.with_rules(model.rulebook), encoder
    return model, None


def _reading_from(encoder: CachedEncoder, member: EncoderMember) -> EncoderMember:
    def vectors(texts: tf.Tensor) -> tf.Tensor:
        found = tf.py_function(
            lambda rows: encoder([text.decode() for text in rows.numpy()]), [texts], tf.float32
        )
        return tf.ensure_shape(found, [None, encoder.width])

    member = copy.copy(member)
    member.vectors = vectors
    return member
