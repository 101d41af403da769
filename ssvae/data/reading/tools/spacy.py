"""spaCy's `cats`, a score for each class: beside the text, or in a pair `[text, {"cats": ...}]`."""

from typing import Any

from ssvae.data.reading.rows import Row
from ssvae.data.reading.tools.export import Cells, Export, one_or_list


class Spacy(Export):
    tool = "spaCy"
    has_tasks = False

    @staticmethod
    def wrote(sample: list[Cells]) -> bool:
        return any(isinstance(_cats(cells)[1], dict) for cells in sample)

    def convert(self, row: Row) -> Row:
        column, cats = _cats(row.cells)
        # Parquet gives every row every class, with null for those that it lacked.
        scores = {name: float(score) for name, score in (cats or {}).items() if score is not None}
        names = [name for name, score in scores.items() if score >= 0.5]
        self.questions[self.ask(column)] |= bool(scores) and not names  # All 0 is "no topics".
        return row._replace(answers={column: [one_or_list(names)] if scores else []})


def _cats(cells: Cells) -> tuple[str, Any]:
    if isinstance(second := cells.get("column 2"), dict):
        return "column 2", second.get("cats")
    return "cats", cells.get("cats")
