"""Python's texts and labels as examples. Models know labels only by name."""

import ast
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import compress
from typing import Any

import numpy as np

from ssvae.base.errors import InputError
from ssvae.base.limits import checked_text
from ssvae.base.wording import listed
from ssvae.data.containers import Contents, contents_of, plain
from ssvae.data.examples import Example, Label, folded
from ssvae.data.reading.cells import encodable
from ssvae.data.reading.names import is_id_name, is_label_name, is_text_name, subject_and_body
from ssvae.data.reading.tools.hugging_face import named
from ssvae.data.relabeling import Relabeling, renamed

Value = str | bool | int | float


def as_texts(texts: Iterable[str], argument: str = "X", columns: Sequence[str] = ()) -> list[str]:
    """A missing value is an empty text. A table's `columns` are joined, as for a file."""
    given = contents_of(texts, argument, in_order=False)
    return _texts(given, _text_columns(given, argument, columns), argument)


def as_column(values: Any, argument: str) -> list[Any]:
    """One value for each text, such as its group or its weight."""
    return _column(contents_of(values, argument), argument)


def as_indicators(
    matrix: np.ndarray, classes: Sequence[str], columns: Sequence[Value]
) -> np.ndarray:
    """From a column for each of a model's `classes` to `LabelNames.indicator_columns`.

    A column that held no 1 in training is no class, and stays 0.
    """
    places = {encodable(str(column)): place for place, column in enumerate(columns)}
    result = np.zeros((len(matrix), len(columns)), int if matrix.dtype == bool else matrix.dtype)
    result[:, [places[name] for name in classes]] = matrix
    return result


def in_groups(
    examples: list[Example], groups: Iterable[Any] | None, name: str = "groups"
) -> list[Example]:
    if groups is None:
        return examples
    values = as_column(groups, name)
    if len(values) != len(examples):
        raise InputError(f"X has {len(examples):,} texts, but {name} has {len(values):,} values")
    names = (None if _is_blank(value) else str(value).strip() for value in values)
    return [row._replace(group=name) for row, name in zip(examples, names, strict=True)]


def weighed(
    examples: list[Example], sample_weight: Iterable[float] | None
) -> tuple[list[Example], np.ndarray | None]:
    """The examples but those of no weight, and the labelled ones' weights, with a mean of 1."""
    if sample_weight is None:
        return examples, None
    values = as_column(sample_weight, "sample_weight")
    if len(values) != len(examples):
        raise InputError(f"X has {len(examples):,} texts, but sample_weight has {len(values):,}")
    if not all(isinstance(value, int | float) and 0 <= value < math.inf for value in values):
        raise InputError("sample_weight must hold finite numbers, and none below 0")
    kept = [(row, value) for row, value in zip(examples, values, strict=True) if value]
    weights = np.array([value for row, value in kept if row.label is not None], float)
    return [row for row, _ in kept], weights / weights.mean() if len(set(weights)) > 1 else None


class LabelNames:
    """Names each label as it is first seen, and remembers the value that the name stands for."""

    def __init__(
        self,
        known: Mapping[str, Value],
        unlabeled_value: Value | None,
        relabeling: Relabeling | None = None,
        text_columns: Sequence[str] = (),
    ) -> None:
        self.text_columns = list(text_columns)  # If none are given, those of the first `X`.
        self._relabeling = relabeling or {}
        self.values = dict(known)
        self._names = {value: name for name, value in known.items()}  # 1 and 1.0 are one label.
        self._unlabeled_value = unlabeled_value
        self.indicator_columns: list[Value] | None = None  # the labels, if `y` was such a matrix

    def examples(self, X: Iterable[str], y: Iterable[Any] | None) -> list[Example]:
        """Without `y`, a data set gives its own labels."""
        # Once only, since a data set may shuffle itself.
        given = contents_of(X, "X", in_order=y is not None)
        columns = _text_columns(given, "X", self.text_columns)
        texts = _texts(given, columns, "X")
        own_name = getattr(X, "name", None) if given.width is None else None
        names: Sequence[Any] = columns or [own_name]
        if not self.text_columns and all(name and isinstance(name, str) for name in names):
            self.text_columns = [] if _are_pairs(given) else list(map(str, names))
        if y is not None:
            labels = self._labels(contents_of(y, "y"))
        else:
            labels = self._labels(Contents(self._own_labels(given, getattr(X, "features", None))))
        if len(labels) != len(texts):
            raise InputError(f"X has {len(texts):,} texts, but y has {len(labels):,} labels")
        if any(isinstance(label, tuple) for label in labels):
            labels = [(label,) if isinstance(label, str) else label for label in labels]
        return list(map(Example, texts, labels))

    def name(self, value: Any) -> str:
        value = plain(value)
        if not isinstance(value, Value):
            raise InputError(f"a label must be a string, a number or a bool, not {value!r}")
        value = self._relabeled(value)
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

    def _relabeled(self, value: Value) -> Value:
        """A model remembers only names, so a number that is renamed as "1" becomes 1."""
        if (name := renamed(str(value), self._relabeling)) == str(value):
            return value
        with suppress(ValueError, SyntaxError):
            if name not in self.values and not isinstance(value, str):
                return ast.literal_eval(name)
        return self.values.get(name, name)

    def _own_labels(self, given: Contents, features: Any) -> list[Any]:
        names = [name for name in given.names if given.is_dataset and is_label_name(name)]
        names = [name for name in names if name in ("label", "labels")] or names
        if len(names) > 1:
            raise InputError(f"X has the columns {listed(names)}; pass one of them as y")
        if not names:
            return [None] * len(given.rows)
        place = given.names.index(names[0])
        values = [row[place] for row in given.rows]
        # Hugging Face's ClassLabel. Its numbers are what `X["label"]` gives, so they stay, unless
        # the model learnt the names from a file.
        if classes := getattr((features or {}).get(names[0]), "names", None):
            labels = range(len(classes)) if self.values.keys().isdisjoint(classes) else classes
            return [named(value, list(labels)) for value in values]
        return values

    def _labels(self, given: Contents) -> list[Label]:
        values = list(map(plain, given.rows))
        if (given.width or 0) > 1 or _are_indicators(values, self._unlabeled_value):
            return self._indicated(values, given.names)
        return list(map(self._label, _column(given._replace(rows=values), "y")))

    def _indicated(self, rows: list[Any], names: Sequence[Any]) -> list[Label]:
        width = max((len(row) for row in rows if isinstance(row, list | tuple)), default=0)
        columns = list(map(plain, names)) or self._unnamed_columns(width)
        self.indicator_columns = list(dict.fromkeys(map(self._relabeled, columns)))
        labels: list[Label] = []
        for index, row in enumerate(rows):
            cells = list(map(plain, row)) if isinstance(row, list | tuple) else [row]
            if all(map(self._means_unlabeled, cells)):
                labels.append(None)
            elif len(cells) == width and all(map(_is_bit, cells)):
                labels.append(tuple(sorted(set(map(self.name, compress(columns, cells))))))
            else:
                raise InputError(
                    f"y must be one column, or a table of 0 and 1, and its row {index} is neither; "
                    "for several labels a text, you can also pass lists of labels"
                )
        return labels

    def _unnamed_columns(self, width: int) -> list[Value]:
        """Their places; or, for a model with other labels, those in the order of `classes_`."""
        if self.values.keys() <= set(map(str, range(width))):
            return list(range(width))
        if width != len(self.values):
            raise InputError(f"y has {width} columns, but the model has {len(self.values)} classes")
        return sorted(self.values.values())

    def _label(self, value: Any) -> Label:
        if isinstance(value, list | tuple | set | frozenset):
            return tuple(sorted({self.name(item) for item in value if not _is_blank(item)}))
        return None if self._means_unlabeled(value) else self.name(value)

    def _means_unlabeled(self, value: Any) -> bool:
        return _is_blank(value) or (isinstance(value, Value) and value == self._unlabeled_value)


def _texts(given: Contents, columns: list[str], argument: str) -> list[str]:
    rows = [[text] for text in given.rows] if given.width is None else given.rows
    if columns:
        places = [at for name in columns for at, own in enumerate(given.names) if own == name]
        rows = [[row[place] for place in places] for row in rows]
    result = []
    for index, row in enumerate(rows):
        parts = [text for text in map(plain, row) if not _is_missing(text)]
        if others := [type(text).__name__ for text in parts if not isinstance(text, str)]:
            raise InputError(f"{argument}[{index}] is of type {others[0]}, not a string")
        result.append(checked_text(encodable("\n".join(filter(None, parts)))))
    return result


def _text_columns(given: Contents, argument: str, trained: Sequence[str]) -> list[str]:
    """The names of a table's columns to join. Where they have no names, all are joined."""
    names = list(dict.fromkeys(name for name in given.names if isinstance(name, str)))
    if _are_pairs(given) or not names:
        return names[:1]
    if trained:
        spelt = {name.strip().casefold(): name for name in names}
        found = [
            name if name in names else spelt.get(name.strip().casefold(), "") for name in trained
        ]
        if not all(found):
            raise InputError(
                f"the model reads {listed(trained)}, but {argument} has the columns "
                f"{listed(names)}; rename them, or pass one column of texts"
            )
        return found
    others = [name for name in names if not is_label_name(name)]
    cells = (plain(cell) for row in given.rows for cell in row)
    is_all_text = all(isinstance(cell, str) or _is_missing(cell) for cell in cells)
    pair = subject_and_body(others)
    is_whole_record = given.is_dataset or others != names or (pair and any(map(is_id_name, names)))
    if is_all_text and not is_whole_record:
        return names
    found = ["text"] if "text" in names else list(filter(is_text_name, names)) or others
    if not pair and len(found) != 1:
        raise InputError(f"{argument} has the columns {listed(names)}; pass those with the texts")
    return list(pair or found)


def _are_pairs(given: Contents) -> bool:
    """Of a text and its label, whose names are ours."""
    return given.is_dataset and given.names == ("text", "label")


def _column(given: Contents, argument: str) -> list[Any]:
    if given.width not in (None, 1):
        raise InputError(f"{argument} must be one column, not a table")
    return [plain(row[0] if given.width else row) for row in given.rows]


def _are_indicators(values: list[Any], unlabeled_value: Value | None) -> bool:
    """Rows such as [0, 1, 0], which as lists of labels would all be the classes 0 and 1."""
    rows = [value for value in values if isinstance(value, list | tuple)]
    widths = set(map(len, rows))
    items = (item for row in rows for item in map(plain, row) if not _is_missing(item))
    are_bits = (_is_bit(item) or item == unlabeled_value for item in items)
    return len(widths) == 1 and widths.pop() > 1 and all(are_bits)


def _is_bit(value: Any) -> bool:
    return isinstance(value, Value) and value in (0, 1)


def _is_blank(value: Any) -> bool:
    return not value.strip() if isinstance(value, str) else _is_missing(value)


def _is_missing(value: Any) -> bool:
    """None, NaN, and pandas' NA and NaT."""
    if isinstance(value, float | np.floating | Decimal):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")
