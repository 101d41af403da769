"""Label Studio's exports: JSON, and the flat JSON-MIN, CSV and TSV."""

import re
from collections import defaultdict
from typing import Any

from ssvae.data.reading.json_values import parse_json
from ssvae.data.reading.rows import Row
from ssvae.data.reading.tools.export import Cells, Export, one_or_list

_KINDS = {"choices", "taxonomy", "rating"}  # the controls that label a whole text
_WRITTEN_VALUE = re.compile(r'\[?\{\s*"(choices|taxonomy|rating)":')
_BOOKKEEPING = ("annotator", "lead_time", "agreement")


class LabelStudioTasks(Export):
    """Gives the task's data as columns, and a column for each control. Predictions are unused."""

    tool = "Label Studio"

    @staticmethod
    def wrote(sample: list[Cells]) -> bool:
        return all(isinstance(cells.get("data"), dict) for cells in sample) and any(
            cells.keys() & {"annotations", "completions", "predictions"} for cells in sample
        )

    def convert(self, row: Row) -> Row:
        task = row.cells
        done = task.get("annotations") or task.get("completions") or []  # its name before 1.0
        done = [each for each in done if not each.get("was_cancelled")]
        answers = defaultdict(list)
        for annotation in [each for each in done if each.get("ground_truth")] or done:
            for result in annotation["result"]:
                # One with a start belongs to a span of the text.
                if result["type"] in _KINDS and "start" not in result["value"]:
                    answers[result["from_name"]].append(_chosen(result["value"]))
        labels = {name: self.agreed(name, given) for name, given in answers.items()}
        return Row(row.line, {"id": task.get("id")} | task["data"] | labels)


class LabelStudioTable(Export):
    """A lone choice is a plain cell, and anything else is the control's value in JSON."""

    tool = "Label Studio"

    @staticmethod
    def wrote(sample: list[Cells]) -> bool:
        return any(
            {"annotation_id", "lead_time"} <= cells.keys() or any(map(_is_value, cells.values()))
            for cells in sample
        )

    def convert(self, row: Row) -> Row:
        meant = dict.fromkeys(row.cells.keys() & _BOOKKEEPING)
        for name, cell in row.cells.items():
            if _is_value(cell):
                value = parse_json(cell) if isinstance(cell, str) else cell
                meant[name] = _chosen(value[0] if isinstance(value, list) else value)
        return row._replace(meant=meant)


def _is_value(cell: Any) -> bool:
    if isinstance(cell, str):
        return bool(_WRITTEN_VALUE.match(cell))
    value = cell[0] if isinstance(cell, list) and len(cell) == 1 else cell
    return isinstance(value, dict) and len(value) == 1 and value.keys() <= _KINDS


def _chosen(value: Cells) -> Any:
    if value.get("rating") is not None:
        return value["rating"]
    # A taxonomy's choice is a path from its root.
    names = value.get("choices") or value.get("taxonomy") or []
    return one_or_list([" > ".join(name) if isinstance(name, list) else name for name in names])
