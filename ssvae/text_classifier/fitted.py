"""A trained model, which knows its classes by name, behind the labels of Python's `y`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from ssvae.base.errors import InputError
from ssvae.base.forks import check_not_forked
from ssvae.base.wording import listed
from ssvae.data.python_input import LabelNames, Value, as_indicators, as_texts
from ssvae.evaluation.estimate import estimate_of

if TYPE_CHECKING:
    from typing_extensions import Self

    from ssvae.models.model import Model


class Fitted(BaseEstimator):
    unlabeled_value: Value | None
    # The classes whose rule was set or reset on this object. No folder's rule overrides that.
    _decided: frozenset[str | None] = frozenset()

    @property
    def _trained(self) -> Model:
        check_is_fitted(self)
        check_not_forked()
        return self.trained_model_

    @property
    def estimated_accuracy_(self) -> float | None:
        accuracy = estimate_of(self._trained.record).accuracy
        return accuracy and float(accuracy.value)

    @property
    def estimated_accuracy_interval_(self) -> tuple[float, float] | None:
        accuracy = estimate_of(self._trained.record).accuracy
        return accuracy and (float(accuracy.low), float(accuracy.high))

    def _adopt(self, trained: Model) -> Self:
        self.trained_model_ = trained
        known = self._label_names().values
        values = np.array([known[name] for name in trained.classes])
        # The model sorts by name, which puts 10 before 2.
        self._order = np.argsort(values)
        columns = trained.record.indicator_columns
        self.classes_ = values[self._order] if columns is None else np.array(columns)
        return self

    def _in_order(self, by_class: np.ndarray) -> np.ndarray:
        """From the model's columns to those of `classes_`."""
        if (columns := self._trained.record.indicator_columns) is not None:
            return as_indicators(by_class, self._trained.classes, columns)
        return by_class[:, self._order]

    def _label_names(self) -> LabelNames:
        trained = self._trained
        known = {name: name for name in trained.classes} | trained.record.label_values
        columns = trained.record.text_columns
        return LabelNames(known, self.unlabeled_value, trained.settings.relabel, columns)

    def _texts(self, X: Iterable[str], argument: str = "X") -> list[str]:
        return as_texts(X, argument, self._trained.record.text_columns)

    def _class_of(self, label: Value) -> str:
        name, classes = self._label_names().name(label), self._trained.classes
        if name not in classes:
            raise InputError(f"no label {listed([name])}; the model has {listed(classes)}")
        return name

    def _value_of(self, name: str) -> Value:
        return self._trained.record.label_values.get(name, name)

    def _answer_of(self, names: list[str]) -> Any:
        """One label, or a multi-label model's list."""
        values = list(map(self._value_of, names))
        return values if self._trained.multi_label else values[0]
