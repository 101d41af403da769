"""doccano's JSON, JSON Lines and CSV. Each member's file has every text, labelled or not."""

import re

from ssvae.data.reading.rows import Row
from ssvae.data.reading.tools.export import Cells, Export, one_or_list

_JOINT = re.compile("(?<=.)#(?=[^#])")  # between a CSV's labels, one of which may be "C#"


class Doccano(Export):
    tool = "doccano"

    @staticmethod
    def wrote(sample: list[Cells]) -> bool:
        return {"id", "text", "label", "Comments"} <= sample[0].keys()

    def convert(self, row: Row) -> Row:
        label = row.cells["label"] or []
        names = _JOINT.split(label) if isinstance(label, str) else label
        answers = {self.ask("label"): [one_or_list(names)] if names else []}
        return Row(row.line, row.cells, answers, str(row.cells["id"]))
