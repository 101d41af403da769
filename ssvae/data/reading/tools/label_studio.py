"""Label Studio's exports: JSON, and the flat JSON-MIN, CSV and TSV."""

import re
from typing import Any

from ssvae.data.reading.json_values import parse_json
from ssvae.data.reading.names import is_text_name
from ssvae.data.reading.rows import Row
from ssvae.data.reading.tools.export import Cells, Export, one_or_list

_KINDS = {"choices", "taxonomy", "rating"}  # the controls that label a whole text
_WRITTEN_VALUE = re.compile(r'\[?\{\s*"(choices|taxonomy|rating)":')
_BOOKKEEPING = ("annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement")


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
        done = [each for each in done if not (each.get("was_cancelled") or each.get("skipped"))]
        people = [
            {
                self.ask(result["from_name"]): _chosen(result["value"])
                for result in annotation["result"] or ()
                # One with a start belongs to a span of the text.
                if result["type"] in _KINDS and "start" not in result["value"]
            }
            for annotation in [each for each in done if each.get("ground_truth")] or done
        ]
        answers = {name: [person.get(name, []) for person in people] for name in self.questions}
        data = {name: cell for name, cell in task["data"].items() if name not in answers}
        return Row(row.line, {"id": task.get("id")} | data, answers, str(task.get("id")))


class LabelStudioTable(Export):
    """A row for each annotation. A lone choice is a plain cell, as an imported value is."""

    tool = "Label Studio"
    label_names = ("sentiment", "choice", "intent")  # the controls of its templates
    _before: Cells | None = None

    @staticmethod
    def wrote(sample: list[Cells]) -> bool:
        return any(
            {"annotation_id", "lead_time"} <= cells.keys() or any(map(_is_value, cells.values()))
            for cells in sample
        )

    def convert(self, row: Row) -> Row:
        cells, before, self._before = row.cells, self._before or {}, row.cells
        is_same_task = "id" in cells and cells["id"] == before.get("id")
        answers: dict[str, list[Any]] = {name: [] for name in _BOOKKEEPING}
        for name in [name for name in before | cells | self.questions if name not in answers]:
            cell: Any = cells.get(name)
            # Imported data is alike in a task's rows, and is prefixed if a control has its name.
            differs = is_same_task and cell != before.get(name) and not is_text_name(name)
            if name in self.questions or differs or _is_value(cell) or f"_data_{name}" in cells:
                if _is_value(cell):
                    value = parse_json(cell) if isinstance(cell, str) else cell
                    cell = _chosen(value[0] if isinstance(value, list) else value)
                is_submitted = cells.get("annotation_id") not in (None, "")
                answers[self.ask(name)] = [cell] if cell not in (None, "") else [[]] * is_submitted
        return Row(row.line, cells, answers, str(cells.get("id")))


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
