"""What the tools' adapters share."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from ssvae.base.errors import InputError
from ssvae.base.wording import counted
from ssvae.data.reading.rows import Row, Table

Cells = dict[str, Any]


class Export(Table, ABC):
    tool: ClassVar[str]
    has_tasks = True

    def __init__(self, path: Path, table: Table) -> None:
        self.path, self.table, self.types = path, table, table.types
        # To each, whether an answer is a list. Only a pass over all the rows can tell.
        self.questions: dict[str, bool] = {}
        self.unanswered: Counter[str] = Counter()  # rows left unlabelled, by the reason
        for row in self._converted():
            for name in self.questions.keys() & row.answers.keys():
                lists = (each for each in row.answers[name] if isinstance(each, list))
                self.questions[name] |= any(lists)
        self.notes = [*table.notes, f"in {self.tool}'s layout"]
        self.notes += (f"{counted(n, 'row')} unlabelled, {x}" for x, n in self.unanswered.items())

    @staticmethod
    @abstractmethod
    def wrote(sample: list[Cells]) -> bool:
        """Whether a file's first rows have this tool's layout."""

    @abstractmethod
    def convert(self, row: Row) -> Row:
        """With its `answers`. It may `ask` a question that the rows before did not."""

    def ask(self, question: str) -> str:
        self.questions.setdefault(question, False)
        return question

    def __iter__(self) -> Iterator[Row]:
        """An empty answer is "no topics" where answers are lists, and else a vote for no label."""
        for row in self._converted():
            answers = {name: row.answers.get(name, []) for name in (*self.questions, *row.answers)}
            for name in (name for name, are_lists in self.questions.items() if not are_lists):
                answers[name] = [None if each == [] else each for each in answers[name]]
            # A nested export has no cell for a question, so an output shows its answers.
            absent = () if row.is_empty else [x for x in self.questions if x not in row.cells]
            shown = {name: one_or_list(answers[name] or [None]) for name in absent}
            yield row._replace(cells=row.cells | shown, answers=answers)

    def _converted(self) -> Iterator[Row]:
        for row in self.table:
            try:
                yield row if row.is_empty else self.convert(row)
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                raise InputError(
                    f"{self.path}, line {row.line}: not in {self.tool}'s layout, as other rows are"
                ) from error


def one_or_list(names: list[Any]) -> Any:
    """These tools write a lone choice as a list, which would make the task multi-label."""
    return names[0] if len(names) == 1 else names
