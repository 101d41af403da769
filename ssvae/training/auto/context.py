"""What every step of the default model's fit shares."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TextIO

import numpy as np
import tensorflow as tf

from ssvae.data.examples import text_hash
from ssvae.evaluation.comparison import compare
from ssvae.evaluation.folds import FOLDS, Folds
from ssvae.features.tokenizer import Tokenizer
from ssvae.models.answers import Answers
from ssvae.models.model import Basis, as_tensor
from ssvae.models.predictions import Predictions
from ssvae.models.record import Comparison
from ssvae.settings.tree import Settings
from ssvae.training.auto.class_texts import ClassTexts, class_texts
from ssvae.training.auto.pool import Pool, sample_pool
from ssvae.training.checkpoints import Checkpoints
from ssvae.training.labeled_rows import LabeledRows
from ssvae.training.task import Task
from ssvae.training.validation import held_out_of


@dataclass(frozen=True)
class FitContext:
    task: Task
    basis: Basis
    deadline: float  # a `devices.now()`
    stream: TextIO | None
    checkpoints: Checkpoints
    max_folds: int = FOLDS  # those that are held out, of as many as ever

    @property
    def settings(self) -> Settings:
        return self.basis.settings

    @property
    def multi_label(self) -> bool:
        return self.basis.multi_label

    @cached_property
    def pool(self) -> Pool:
        return sample_pool(self.task.corpus, len(self.basis.classes), self.settings.seed)

    @cached_property
    def folds(self) -> Folds:
        folds = self.task.labeled.folds(len(self.basis.classes), self.settings.seed)
        return replace(folds, held_out=folds.held_out[: self.max_folds])

    @cached_property
    def y(self) -> np.ndarray:
        """`(labelled rows, classes)`: whether each row has each class."""
        return self.task.labeled.expected(len(self.basis.classes))

    @cached_property
    def scored(self) -> np.ndarray:
        """The same, for the rows of the folds in turn."""
        return self.y[self.folds.scored]

    @cached_property
    def is_suggested(self) -> np.ndarray:
        texts = self.task.corpus.labeled_texts
        return np.array([text_hash(text) in self.task.suggested for text in texts], bool)

    @cached_property
    def counts(self) -> np.ndarray:
        """Of the labels that may be a random sample, with those that only `--from` has seen."""
        counts = self.y[~self.is_suggested].sum(axis=0).astype(float)
        if (earlier := self.task.earlier) is not None:
            fit = earlier.record.ensemble
            known = fit.counts if fit and fit.counts else earlier.record.class_counts
            before = [known.get(name, 0) for name in self.basis.classes]
            lacking = self.task.inherited_rows
            # Those labels cannot show that a class is rare if it was not yet a choice.
            new = np.equal(before, 0) * counts / max(counts.sum(), 1)
            counts += lacking * (new + (1 - new.sum()) * np.divide(before, max(sum(before), 1)))
        return counts

    @property
    def at_least_one(self) -> bool:
        """Whether every labelled row has a class."""
        return bool(self.y.any(axis=1).all())

    @cached_property
    def class_texts(self) -> ClassTexts:
        return class_texts(self.basis.classes, self.settings.auto.classes)

    @cached_property
    def token_ids(self) -> tf.RaggedTensor:
        """Of the labelled texts, the pool, and the classes' own texts."""
        names = Tokenizer(self.basis.words)(as_tensor(self.class_texts.texts))
        parts = self.task.labeled.token_ids, self.pool.token_ids, names
        return tf.concat([part.with_row_splits_dtype(tf.int64) for part in parts], axis=0)

    def answers(self, predictions: Predictions) -> Answers | None:
        """For all the scored rows, if there are any."""
        if not len(self.scored):
            return None
        return held_out_of(self._scored_rows, self.basis.classes, predictions)

    @cached_property
    def _scored_rows(self) -> LabeledRows:
        return self.task.labeled.take(self.folds.scored)

    def compare(self, before: Predictions, after: Predictions) -> Comparison | None:
        """Two models' answers for the first of the scored rows."""
        rows = self.folds.scored[: len(before.probabilities)]
        if not len(rows):
            return None
        return compare(
            before.chosen, after.chosen, self.y[rows], self.task.labeled.link_numbers()[rows]
        )
