"""A linear head on a pretrained encoder's sentence vectors."""

import time
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import tensorflow as tf
from sklearn.preprocessing import normalize

from keras_models.resemblance import Resemblance
from ssvae.features.encoder.cache import CachedEncoder
from ssvae.features.encoder.text_encoder import TextEncoder
from ssvae.models.committee import Committee
from ssvae.models.members import EncoderMember
from ssvae.models.scope import Scope
from ssvae.settings.tree import resolved
from ssvae.training.auto.encoding import read_texts
from ssvae.training.auto.inheritance import inherit_head
from ssvae.training.auto.learners.learner import Learner
from ssvae.training.auto.lesson import Lesson
from ssvae.training.auto.panel import FEWEST_ROWS, Opinion, Panel
from ssvae.training.auto.pool import texts_at
from ssvae.training.auto.ridge import DenseRidge, Linear
from ssvae.training.auto.vector_heads import VectorHeads
from ssvae.training.auto.word_evidence import shared_words
from ssvae.training.devices import now
from ssvae.training.schedule import part_way

USUAL_VOTE = 3.0
USUAL_VOTE_BESIDE_SSVAE = 1.0
# Of the time that is left.
ENCODING_AT_MOST = 0.6
# In `in_scope`, beside the committee's score, which has learnt some strays as known texts.
NEARNESS_WEIGHT = 4
_LEAST_SPREAD = 0.02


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
        self.member = EncoderMember(lesson.basis, encoder, resembles=not lesson.basis.multi_label)
        cached = CachedEncoder(encoder, lesson.task.corpus.encoded)
        vectors, names = self._read(cached), cached(lesson.class_texts.texts)
        lesson.record.encoded = len(vectors)
        self.training, labeled = lesson.cross_validation, len(lesson.expected)
        token_ids = lesson.token_ids(len(vectors) - labeled)
        if names_mislead(names, self.training.names, vectors[:labeled], lesson.expected):
            # A class with no label has nothing else.
            kept = np.flatnonzero(~lesson.expected.any(axis=0)[self.training.names])
            self.training = replace(self.training, names=self.training.names[kept])
            rows = np.append(np.arange(len(vectors)), len(vectors) + kept)
            names, token_ids = names[kept], tf.gather(token_ids, rows)
        self.ridge = DenseRidge(np.concatenate([vectors, names], dtype=np.float32))
        self.heads = None
        if not lesson.basis.multi_label:
            words, links = shared_words(token_ids), lesson.link_numbers
            self.heads = VectorHeads(
                self.training, self.ridge.features, words, links, settings.seed
            )

    def from_labels(self) -> list[Opinion]:
        self.start = self.training.fit(self.ridge)
        if self.heads is None:
            return self._beside_earlier(Opinion(self.start, USUAL_VOTE))
        return self._beside_earlier(
            Opinion(self.start, USUAL_VOTE_BESIDE_SSVAE),
            Opinion(self.heads.fit(use_pool=False).fits, USUAL_VOTE),
        )

    def from_pool(self, panel: Panel) -> list[Opinion]:
        if not (len(self.start.pool[0]) and self.lesson.basis.settings.auto.unlabeled_term):
            return panel.opinions[self.name]
        if self.heads is None:
            taught = self.training.fit(self.ridge, panel.pool)
            return self._beside_earlier(Opinion(self.start, 0.0), Opinion(taught, USUAL_VOTE))
        fits, mixture = self.heads.fit(use_pool=True)
        return self._beside_earlier(
            Opinion(self.start, USUAL_VOTE_BESIDE_SSVAE), Opinion(fits, USUAL_VOTE, mixture)
        )

    def join(self, committee: Committee, panel: Panel) -> None:
        self.member.head.set_weights(panel.summed(self.name)[:2])
        committee.members[self.name] = self.member
        if self.member.resemblance is not None and len(panel.held_out) >= FEWEST_ROWS:
            committee.ballot.scope = self._fit_scope(self.member.resemblance, panel)

    def _beside_earlier(self, *opinions: Opinion) -> list[Opinion]:
        """An earlier model's head decides as far as it alone has seen the labels."""
        if (earlier := inherit_head(self.member, self.name, self.lesson.task, USUAL_VOTE)) is None:
            return list(opinions)
        fits = self.training.inherited(self.ridge, self.start, earlier)
        fresh = (Opinion(each, vote * (1 - earlier.share), rest) for each, vote, rest in opinions)
        return [Opinion(fits, earlier.scale * earlier.share), *fresh]

    def _fit_scope(self, resemblance: Resemblance, panel: Panel) -> Scope:
        """The pool's strays shape the committee's scores, but not the labelled texts' centres."""
        centre = self.ridge.features.mean(axis=0)
        ridge = DenseRidge(directions := normalize(self.ridge.features - centre))

        def prototypes(
            _: int, rows: np.ndarray, members: np.ndarray, weights: np.ndarray
        ) -> Linear:
            # Halfway from each class's mean to what tells it from the others.
            means = directions[rows].T @ (members * weights[:, None])
            ends = means, ridge.fit(rows, members, weights).kernel
            kernel = normalize(sum(normalize(each, axis=0) for each in ends), axis=0)
            return Linear(kernel.astype(np.float32), np.zeros(members.shape[1], np.float32))

        fits = self.training.cross_fit(directions, prototypes, threads=1)
        nearness, strengths = fits.held_out.max(axis=1), panel.strengths
        weight = NEARNESS_WEIGHT * strengths.std() / max(nearness.std(), _LEAST_SPREAD)
        resemblance.set_weights([centre, weight * fits.linear.kernel])
        return Scope.fit(strengths + weight * nearness)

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
    if len(np.unique(classes[own.any(axis=0)])) < 2:
        return False
    nearness = normalize(vectors - vectors.mean(axis=0)) @ normalize(names - names.mean(axis=0)).T
    return bool(nearness[own].mean() <= nearness[own].std() / np.sqrt(own.sum()))
