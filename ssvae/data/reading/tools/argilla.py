"""Argilla 2's records. People's responses are labels, and a model's suggestions are not."""

from itertools import zip_longest
from typing import Any

from ssvae.data.reading.cells import written_list
from ssvae.data.reading.rows import Row
from ssvae.data.reading.tools.export import Cells, Export

_RESPONSES = ".responses"


class Argilla(Export):
    """Nested, from `to_json`; or flat, from `flatten=True`, `to_datasets` and the Hub."""

    tool = "Argilla"

    @staticmethod
    def wrote(sample: list[Cells]) -> bool:
        return any(name.endswith(f"{_RESPONSES}.users") for name in sample[0]) or all(
            isinstance(cells.get(key), dict) for cells in sample for key in ("fields", "responses")
        )

    def convert(self, row: Row) -> Row:
        record, cells = row.cells, row.cells
        if isinstance(record.get("fields"), dict):
            cells = {"id": record.get("id")} | (record.get("metadata") or {}) | record["fields"]
            responses = {
                name: [(each["value"], each.get("status")) for each in given or ()]
                for name, given in (record.get("responses") or {}).items()
            }
            cells = {name: cell for name, cell in cells.items() if name not in responses}
        else:
            responses = {
                name: list(zip_longest(_list(record[name]), _list(record.get(f"{name}.status"))))
                for name in record
                if name.endswith(_RESPONSES)
            }
        # Where a response has no status, as in the nested form, a pending record's may be a draft.
        unstated = "draft" if record.get("status") == "pending" else "submitted"
        answers = {
            self.ask(name): [x for x, status in given if _counts(x, status or unstated)]
            for name, given in responses.items()
        }
        if any(responses.values()) and not any(answers.values()):
            self.unanswered["as the record is pending or discarded"] += 1
        return Row(row.line, cells, answers, str(record.get("id")))


def _list(cell: Any) -> list[Any]:
    return (written_list(cell) if isinstance(cell, str) else cell) or []


def _counts(value: Any, status: str) -> bool:
    """Not a draft or a discarded response, nor the spans or the ranking that others ask for."""
    is_nested = isinstance(value, list) and any(isinstance(item, dict) for item in value)
    return value is not None and not is_nested and status == "submitted"
