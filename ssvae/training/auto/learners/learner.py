"""The one interface through which a committee's members are fitted."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

from ssvae.models.committee import Committee
from ssvae.training.auto.lesson import Lesson
from ssvae.training.auto.panel import Opinion, Panel


class Learner(ABC):
    """One that gives opinions is cross-validated, and weighed with the others."""

    name: ClassVar[str]  # of its member, in the committee and in the model's folder

    def __init__(self, lesson: Lesson, others: Mapping[str, "Learner"]) -> None:
        """`others` are those that come before it."""
        self.lesson = lesson

    @classmethod
    def is_wanted(cls, lesson: Lesson) -> bool:
        return True

    def from_labels(self) -> list[Opinion]:
        """Its opinions if there were no unlabelled texts."""
        return []

    def from_pool(self, panel: Panel) -> list[Opinion]:
        """Its opinions with them, which replace those. It may learn from the `panel` so far."""
        return panel.opinions.get(self.name, [])

    @abstractmethod
    def join(self, committee: Committee, panel: Panel) -> None:
        """Add its member to the committee. If it gave opinions, the ballot has its vote."""
