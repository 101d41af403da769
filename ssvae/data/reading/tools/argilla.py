"""Argilla 2's records. People's responses are labels, and a model's suggestions are not."""

from itertools import zip_longest
from typing import Any

from ssvae.data.reading.cells import written_list
from ssvae.data.reading.rows import Row
from ssvae.data.reading.tools.export import Cells, Export

_RESPONSES = ".responses"


class NestedArgilla(Export):
    """From `to_json` and `to_list`. Gives the fields as columns, and one for each question."""

    tool = "Argilla"

    @staticmethod
    def wrote(sample: list[Cells]) -> bool:
        return all(isinstance(cells.get("fields"), dict) for cells in sample) and any(
            isinstance(cells.get("responses"), dict) for cells in sample
        )

    def convert(self, row: Row) -> Row:
        record, labels = row.cells, {}
        for name, responses in (record.get("responses") or {}).items():
            given = [
                each["value"]
                for each in responses or ()
                if _counts(each["value"], each.get("status"))
            ]
            labels[name] = self.agreed(name, given) if given else None
        cells = {"id": record.get("id")} | (record.get("metadata") or {}) | record["fields"]
        return Row(row.line, cells | labels)


class FlatArgilla(Export):
    """From `flatten=True`, `to_datasets` and the Hub: a question has a list of responses."""

    tool = "Argilla"

    @staticmethod
    def wrote(sample: list[Cells]) -> bool:
        return any(name.endswith(f"{_RESPONSES}.users") for name in sample[0])

    def convert(self, row: Row) -> Row:
        meant = {}
        for name in (name for name in row.cells if name.endswith(_RESPONSES)):
            values, statuses = (_listed(row.cells.get(key)) for key in (name, f"{name}.status"))
            pairs = zip_longest(values, statuses)
            given = [value for value, status in pairs if _counts(value, status)]
            meant[name] = self.agreed(name, given) if given else None
        return row._replace(meant=meant)


def _listed(cell: Any) -> list[Any]:
    return (written_list(cell) if isinstance(cell, str) else cell) or []


def _counts(value: Any, status: str | None) -> bool:
    """Not a draft or a discarded response, nor the spans or the ranking that others ask for."""
    is_nested = isinstance(value, list) and any(isinstance(item, dict) for item in value)
    return value is not None and not is_nested and status in (None, "submitted")
