"""Python's texts and labels as examples. Models know labels only by name."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ssvae.base.errors import InputError
from ssvae.base.limits import checked_text
from ssvae.data.examples import Example, Label
from ssvae.data.reading.cells import encodable
from ssvae.data.reading.labels import folded
from ssvae.data.reading.names import is_label_name

Value = str | bool | int | float


def as_texts(texts: Iterable[str], argument: str = "X") -> list[str]:
    """A missing value is an empty text, and a table's columns are joined, as for a file."""
    is_table = getattr(texts, "ndim", 1) == 2
    if labels := [name for name in getattr(texts, "columns", ()) if is_label_name(str(name))]:
        raise InputError(f"{argument} must hold only texts, and has the column {labels[0]!r}")
    rows = np.asarray(texts, object).tolist() if is_table else zip(_column(texts, argument))
    result = []
    for index, row in enumerate(rows):
        parts = [text for text in row if isinstance(text, str) or not _is_missing(text)]
        if others := [type(text).__name__ for text in parts if not isinstance(text, str)]:
            raise InputError(f"{argument}[{index}] is of type {others[0]}, not a string")
        result.append(checked_text(encodable("\n".join(filter(None, parts)))))
    return result


def in_groups(examples: list[Example], groups: Iterable[Any] | None) -> list[Example]:
    if groups is None:
        return examples
    values = _column(groups, "groups")
    if len(values) != len(examples):
        raise InputError(f"X has {len(examples):,} texts, but groups has {len(values):,} values")
    names = (None if _is_blank(value) else str(value).strip() for value in values)
    return [row._replace(group=name) for row, name in zip(examples, names, strict=True)]


class LabelNames:
    """Names each label as it is first seen, and remembers the value that the name stands for."""

    def __init__(self, known: Mapping[str, Value], unlabeled_value: Value | None) -> None:
        self.values = dict(known)
        self._names = {value: name for name, value in known.items()}  # 1 and 1.0 are one label.
        self._unlabeled_value = unlabeled_value

    def examples(self, X: Iterable[str], y: Iterable[Any] | None) -> list[Example]:
        texts = as_texts(X)
        values = [None] * len(texts) if y is None else _column(y, "y")
        if _are_indicators(values):
            raise InputError("y has rows of 0 and 1; for several labels a text, pass their names")
        labels = list(map(self._label, values))
        if len(labels) != len(texts):
            raise InputError(f"X has {len(texts):,} texts, but y has {len(labels):,} labels")
        if any(isinstance(label, tuple) for label in labels):
            labels = [(label,) if isinstance(label, str) else label for label in labels]
        return list(map(Example, texts, labels))

    def name(self, value: Any) -> str:
        value = _plain(value)
        if not isinstance(value, Value):
            raise InputError(f"a label must be a string, a number or a bool, not {value!r}")
        if value not in self._names:
            self._names[value] = name = encodable(str(value))
            self.values.setdefault(name, value)
        return self._names[value]

    def has_mixed_types(self) -> bool:
        return len({isinstance(value, str) for value in self._names}) > 1

    def alike(self) -> list[str]:
        """Names that a file would merge. Here `predict` must return the values of `y`."""
        counts = Counter(folded(name.strip()) for name in self.values)
        return sorted(name for name in self.values if counts[folded(name.strip())] > 1)

    def _label(self, value: Any) -> Label:
        if isinstance(value, list | tuple | set | frozenset | np.ndarray):
            return tuple(sorted({self.name(item) for item in value if not _is_blank(item)}))
        if _is_blank(value) or value == self._unlabeled_value:
            return None
        return self.name(value)


def _column(values: Any, argument: str) -> list[Any]:
    """Iterating over a string or a DataFrame would succeed, and give letters or column names."""
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise InputError(f"{argument} must be a list, not of type {type(values).__name__}")
    if getattr(values, "shape", ())[1:] == (1,):
        values = np.asarray(values, object)[:, 0]
    if getattr(values, "ndim", 1) != 1:
        raise InputError(
            f"{argument} must be one column, not a table"
            + ("; for several labels a text, pass lists of labels" if argument == "y" else "")
        )
    return list(values)


def _are_indicators(values: list[Any]) -> bool:
    """Rows such as [0, 1, 0], which as lists of labels would all be the classes 0 and 1."""
    rows = [value for value in values if isinstance(value, list | tuple | np.ndarray)]
    widths = set(map(len, rows))
    are_bits = (
        isinstance(item, Value) and item in (0, 1) for row in rows for item in map(_plain, row)
    )
    return len(widths) == 1 and widths.pop() > 1 and all(are_bits)


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _is_blank(value: Any) -> bool:
    return not value.strip() if isinstance(value, str) else _is_missing(value)


def _is_missing(value: Any) -> bool:
    """None, or a value that does not equal itself: NaN and pandas' NA."""
    if value is None or isinstance(value, np.ndarray):
        return value is None
    return _plain(value == value) is not True
