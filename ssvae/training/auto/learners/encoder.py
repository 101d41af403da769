"""A linear head on a pretrained encoder's sentence vectors."""

import time
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from sklearn.preprocessing import normalize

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
from ssvae.training.auto.vector_heads import VectorHeads
from ssvae.training.auto.word_evidence import shared_words
from ssvae.training.devices import now
from ssvae.training.schedule import part_way

USUAL_VOTE = 3.0
USUAL_VOTE_BESIDE_SSVAE = 1.0
# Of the time that is left.
ENCODING_AT_MOST = 0.6


class EncoderLearner(Learner):
    """A ridge regression, and for single labels a `VectorSSVAE` too. Their sum is the head."""

    name = "encoder"

    @classmethod
    def is_wanted(cls, lesson: Lesson) -> bool:
        return lesson.basis.settings.named_encoder is not None

    def __init__(self, lesson: Lesson, others: Mapping[str, Learner]) -> None:
        super().__init__(lesson, others)
        settings = lesson.basis.settings
        encoder = TextEncoder.pretrained(resolved(settings.encoder), settings.auto.prefix)
        self.member = EncoderMember(lesson.basis, encoder)
        cached = CachedEncoder(encoder)
        vectors, names = self._read(cached), cached(lesson.class_texts.texts)
        lesson.record.encoded = len(vectors)
        self.training, labeled = lesson.cross_validation, len(lesson.expected)
        token_ids = lesson.token_ids(len(vectors) - labeled)
        if names_mislead(names, self.training.names, vectors[:labeled], lesson.expected):
            self.training = replace(self.training, names=self.training.names[:0])
            names, token_ids = names[:0], token_ids[: len(vectors)]
        self.ridge = DenseRidge(np.concatenate([vectors, names], dtype=np.float32))
        self.heads = None
        if not lesson.basis.multi_label:
            words, links = shared_words(token_ids), lesson.link_numbers
            self.heads = VectorHeads(
                self.training, self.ridge.features, words, links, settings.seed
            )

    def from_labels(self) -> list[Opinion]:
        of_ridge = self.training.fit(self.ridge)
        if self.heads is None:
            return [Opinion(of_ridge, USUAL_VOTE)]
        of_ssvae = self.heads.fit(use_pool=False).fits
        return [Opinion(of_ridge, USUAL_VOTE_BESIDE_SSVAE), Opinion(of_ssvae, USUAL_VOTE)]

    def from_pool(self, panel: Panel) -> list[Opinion]:
        lesson, before = self.lesson, panel.opinions[self.name]
        if not (len(before[0].fits.pool[0]) and lesson.basis.settings.auto.unlabeled_term):
            return before
        if self.heads is None:
            taught = self.training.fit(self.ridge, panel.pool)
            return [Opinion(before[0].fits, 0.0), Opinion(taught, USUAL_VOTE)]
        fits, mixture = self.heads.fit(use_pool=True)
        return [before[0], Opinion(fits, USUAL_VOTE, mixture)]

    def join(self, committee: Committee, panel: Panel) -> None:
        self.member.head.set_weights(panel.summed(self.name)[:2])
        committee.members[self.name] = self.member

    def _read(self, encoder: CachedEncoder) -> np.ndarray:
        lesson, corpus = self.lesson, self.lesson.task.corpus
        positions = lesson.pool.positions[: lesson.basis.settings.auto.encoded_rows]
        unlabeled = texts_at(resolved(corpus.unlabeled_texts), positions)
        # Workers' caches differ, so each reads by its own clock.
        deadline = part_way(lesson.deadline, ENCODING_AT_MOST) + time.monotonic() - now()
        return read_texts(encoder, corpus.labeled_texts, unlabeled, deadline, lesson.stream)


def names_mislead(
    names: np.ndarray, classes: np.ndarray, vectors: np.ndarray, expected: np.ndarray
) -> bool:
    """Whether the labelled texts fail to be nearer to their own class's names than to others."""
    own = expected[:, classes]
    if own.sum() < 2:
        return False
    nearness = normalize(vectors - vectors.mean(axis=0)) @ normalize(names - names.mean(axis=0)).T
    return bool(nearness[own].mean() <= nearness[own].std() / np.sqrt(own.sum()))
