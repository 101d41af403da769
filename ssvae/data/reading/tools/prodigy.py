"""Prodigy's `db-out`. A task's label, or its chosen options, hold only if it was accepted."""

from ssvae.data.reading.rows import Row
from ssvae.data.reading.tools.export import Cells, Export, one_or_list

_WHY_NOT = {
    "reject": "as the label was rejected (to learn accept against reject: --label-column answer)",
    "ignore": "as the task was ignored",
}
_ANSWERS = ("accept", *_WHY_NOT)


class Prodigy(Export):
    tool = "Prodigy"

    @staticmethod
    def wrote(sample: list[Cells]) -> bool:
        answered = [cells for cells in sample if cells.get("answer")]
        return all(cells["answer"] in _ANSWERS for cells in answered) and any(
            cells.keys() & {"label", "accept"} for cells in answered
        )

    def convert(self, row: Row) -> Row:
        task, answer = row.cells, row.cells.get("answer")
        label = task.get("accept", task.get("label"))
        config = task.get("config")
        is_multiple = isinstance(config, dict) and config.get("choice_style") == "multiple"
        if isinstance(label, list) and not is_multiple:
            label = one_or_list(label)
        if answer in _WHY_NOT:
            self.unanswered[_WHY_NOT[answer]] += 1
        # One data set can hold both kinds of task, so its first names the column for all.
        if not self.questions and task.keys() & {"label", "accept"}:
            self.ask("accept" if "accept" in task else "label")
        # People who are asked about one label vote for it or against it.
        is_binary = "accept" not in task
        votes = {"reject": [None] * is_binary, "ignore": []}.get(str(answer), [label])
        answers = dict.fromkeys([*self.questions, *task.keys() & {"label", "accept"}], votes)
        answers |= {"answer": []} if answer == "ignore" else {}
        return Row(row.line, task, answers, str(label) if is_binary else "")
