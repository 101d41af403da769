"""Hugging Face's `ClassLabel`: a column of numbers, with their names in Arrow's metadata."""

import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any


def class_names(
    metadata: Mapping[bytes, bytes] | None, classes: Collection[str] = ()
) -> dict[str, list[str]]:
    """For each such column. A model whose `classes` are those numbers keeps them as the names."""
    found = {}
    with suppress(AttributeError, KeyError, TypeError, ValueError):  # It is another writer's.
        features = json.loads((metadata or {})[b"huggingface"])["info"]["features"]
        for column, feature in features.items():
            item = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
            if item.get("_type") == "ClassLabel":
                names = item["names"]
                numbers = list(map(str, range(len(names))))
                by_number = set(classes).isdisjoint(names) and set(classes) & set(numbers)
                found[column] = numbers if by_number else names
    return found


def named(cell: Any, names: list[Any]) -> Any:
    """-1 is its mark for no label."""
    if isinstance(cell, list):
        return None if cell == [-1] else [named(item, names) for item in cell]
    if not isinstance(cell, int) or cell >= len(names):
        return cell
    return None if cell < 0 else names[cell]
