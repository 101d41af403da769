"""What every member of a committee learns from."""

from dataclasses import dataclass
from functools import cached_property
from typing import TextIO

import numpy as np
import tensorflow as tf

from ssvae.evaluation.comparison import compare
from ssvae.evaluation.folds import Folds
from ssvae.features.tokenizer import Tokenizer
from ssvae.models.answers import Answers
from ssvae.models.model import Basis, as_tensor
from ssvae.models.predictions import Predictions
from ssvae.models.record import CommitteeRecord, Comparison
from ssvae.training.auto.class_texts import ClassTexts, class_texts
from ssvae.training.auto.pool import Pool
from ssvae.training.auto.self_training import SelfTraining
from ssvae.training.auto.voting import predictions_of
from ssvae.training.checkpoints import Checkpoints
from ssvae.training.task import Task
from ssvae.training.validation import held_out_of


@dataclass(frozen=True)
class Lesson:
    task: Task
    basis: Basis
    pool: Pool
    folds: Folds
    deadline: float  # a `devices.now()`
    stream: TextIO | None
    checkpoints: Checkpoints
    record: CommitteeRecord  # for the learners to add to

    @cached_property
    def expected(self) -> np.ndarray:
        """`(labelled rows, classes)`: whether each row has each class."""
        return self.task.labeled.expected(len(self.basis.classes))

    @cached_property
    def scored(self) -> np.ndarray:
        """The same, for the rows of the folds in turn."""
        return self.expected[self.folds.scored]

    @cached_property
    def cross_validation(self) -> SelfTraining:
        weight = self.basis.settings.auto.pseudo_weight
        return SelfTraining(
            self.expected,
            self.basis.multi_label,
            self.folds,
            weight,
            self.class_texts.classes,
            self.task.labeled.weights,
        )

    @cached_property
    def class_texts(self) -> ClassTexts:
        return class_texts(self.basis.classes, self.basis.settings.auto.classes)

    def token_ids(self, pool_rows: int | None = None) -> tf.RaggedTensor:
        """Of the labelled texts, the first of the pool, and the classes' own texts."""
        names = Tokenizer(self.basis.words)(as_tensor(self.class_texts.texts))
        parts = self.task.labeled.token_ids, self.pool.token_ids[:pool_rows], names
        return tf.concat([part.with_row_splits_dtype(tf.int64) for part in parts], axis=0)

    @property
    def at_least_one(self) -> bool:
        """Whether every labelled row has a class."""
        return bool(self.expected.any(axis=1).all())

    @property
    def may_correct_shares(self) -> bool:
        """Whether held-out rows can show how much the members favour the common classes."""
        # Weights ask for other shares than the held-out rows have.
        is_weighted = self.task.labeled.weights is not None
        return not (self.basis.multi_label or is_weighted or self.task.earlier_committee)

    def predictions(self, logits: np.ndarray) -> Predictions:
        """From logits for the first of the scored rows."""
        expected = self.scored[: len(logits)]
        return predictions_of(logits, expected, self.basis.multi_label, self.at_least_one)

    def answers(self, logits: np.ndarray) -> Answers | None:
        """From logits for all the scored rows, if there are any."""
        if not len(logits):
            return None
        rows = self.task.labeled.take(self.folds.scored)
        return held_out_of(rows, self.basis.classes, self.predictions(logits))

    def compare(self, before: np.ndarray, after: np.ndarray) -> Comparison | None:
        """Two sets of logits for the first of the scored rows."""
        rows = self.folds.scored[: len(before)]
        if not len(rows):
            return None
        chosen = self.predictions(before).chosen, self.predictions(after).chosen
        return compare(*chosen, self.expected[rows], self.link_numbers[rows])

    @cached_property
    def link_numbers(self) -> np.ndarray:
        return self.task.labeled.link_numbers()
