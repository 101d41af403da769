"""What the tools' adapters share."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, ClassVar

from ssvae.base.errors import InputError
from ssvae.base.wording import counted
from ssvae.data.reading.cells import as_text
from ssvae.data.reading.rows import Row, Table

Cells = dict[str, Any]


class Export(ABC):
    tool: ClassVar[str]

    def __init__(self, path: Path, table: Table) -> None:
        self.path = path
        self.table = table
        self.types = getattr(table, "types", {})
        self.notes: list[str] = []
        # Both are complete after a pass over the rows.
        self.questions: dict[str, None] = {}  # the columns that people answered in
        self.unanswered: Counter[str] = Counter()  # rows left unlabelled, by the reason

    @staticmethod
    @abstractmethod
    def wrote(sample: list[Cells]) -> bool:
        """Whether a file's first rows have this tool's layout."""

    @abstractmethod
    def convert(self, row: Row) -> Row: ...

    def __iter__(self) -> Iterator[Row]:
        self.unanswered.clear()
        for row in self.table:
            try:
                yield row if row.is_empty else self.convert(row)
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                raise InputError(
                    f"{self.path}, line {row.line}: not in {self.tool}'s layout, as other rows are"
                ) from error
        self.notes = [*self.table.notes, f"in {self.tool}'s layout"]
        self.notes += (
            f"{counted(count, 'row')} unlabelled, {why}" for why, count in self.unanswered.items()
        )

    def agreed(self, question: str, answers: Iterable[Any]) -> Any:
        """The answer that most people gave. A tie gives none."""
        self.questions[question] = None
        votes = Counter(
            tuple(sorted(map(as_text, each))) if isinstance(each, list) else as_text(each)
            for each in answers
        ).most_common(2)
        if len(votes) == 2 and votes[0][1] == votes[1][1]:
            self.unanswered[f"as the answers to {question!r} disagree"] += 1
            return None
        answer = votes[0][0] if votes else None
        return list(answer) if isinstance(answer, tuple) else answer


def one_or_list(names: list[Any]) -> Any:
    """These tools write a lone choice as a list, which would make the task multi-label."""
    return names[0] if len(names) == 1 else names
