"""A linear head on a pretrained encoder's sentence vectors."""

import time
from collections.abc import Mapping

import numpy as np

from ssvae.features.encoder.cache import CachedEncoder
from ssvae.features.encoder.text_encoder import TextEncoder
from ssvae.models.committee import Committee
from ssvae.models.members import EncoderMember
from ssvae.settings.tree import resolved
from ssvae.training.auto.encoding import read_texts
from ssvae.training.auto.learners.learner import Learner
from ssvae.training.auto.lesson import Lesson
from ssvae.training.auto.panel import Opinion, Panel
from ssvae.training.auto.pool import texts_at
from ssvae.training.auto.ridge import DenseRidge
from ssvae.training.devices import now
from ssvae.training.schedule import part_way

USUAL_VOTE = 3.0
# Of the time that is left.
ENCODING_AT_MOST = 0.7


class EncoderLearner(Learner):
    name = "encoder"

    @classmethod
    def is_wanted(cls, lesson: Lesson) -> bool:
        return lesson.basis.settings.named_encoder is not None

    def __init__(self, lesson: Lesson, others: Mapping[str, Learner]) -> None:
        super().__init__(lesson, others)
        settings, corpus = lesson.basis.settings, lesson.task.corpus
        encoder = TextEncoder.pretrained(resolved(settings.encoder), settings.auto.prefix)
        self.member = EncoderMember(lesson.basis, encoder)
        positions = lesson.pool.positions[: settings.auto.encoded_rows]
        unlabeled = texts_at(resolved(corpus.unlabeled_texts), positions)
        # Workers' caches differ, so each reads by its own clock.
        deadline = part_way(lesson.deadline, ENCODING_AT_MOST) + time.monotonic() - now()
        cached = CachedEncoder(encoder)
        vectors = read_texts(cached, corpus.labeled_texts, unlabeled, deadline, lesson.stream)
        lesson.record.encoded = len(vectors)
        self.vectors = np.concatenate([vectors, cached(lesson.class_texts.texts)], dtype=np.float32)

    def from_labels(self) -> list[Opinion]:
        return [Opinion(self.lesson.cross_validation.fit(DenseRidge(self.vectors)), USUAL_VOTE)]

    def from_pool(self, panel: Panel) -> list[Opinion]:
        (alone,) = panel.opinions[self.name]
        if not len(alone.fits.pool[0]):
            return [alone]
        taught = self.lesson.cross_validation.fit(DenseRidge(self.vectors), panel.pool)
        return [Opinion(alone.fits, 0.0), Opinion(taught, USUAL_VOTE)]

    def join(self, committee: Committee, panel: Panel) -> None:
        self.member.head.set_weights(panel.summed(self.name)[:2])
        committee.members[self.name] = self.member
