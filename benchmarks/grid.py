"""A grid is a table of methods against measurements. Each cell is the mean of some runs."""

import hashlib
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from ssvae.settings.presets import merged

Choices = dict[str, Any]


class Job(BaseModel, frozen=True):
    """One run: a function of `benchmarks.baselines`, or else this project with some settings."""

    task: str
    seed: int
    baseline: str | None
    choices: Choices
    uses_vectors: bool
    test_rows: int | None = None

    @property
    def name(self) -> str:
        digest = hashlib.sha256(self.model_dump_json().encode()).hexdigest()
        return f"{self.task}.{self.seed}.{digest[:10]}"


@dataclass(frozen=True)
class Row:
    name: str
    choices: Choices = field(default_factory=dict)  # settings, or a baseline's arguments
    baseline: str | None = None
    uses_vectors: bool = False
    most_seeds: int = 3
    measure: str | None = None  # in place of the columns' own
    only: tuple[str, ...] | None = None  # the tasks that it is run on


@dataclass(frozen=True)
class Column:
    heading: str
    task: str
    measure: str = "error"
    seeds: int = 1
    choices: Choices = field(default_factory=dict)  # a row's own choices win
    test_rows: int | None = None
    peer_encoder: str | None = None  # in place of the one that a baseline names


@dataclass(frozen=True)
class Published:
    heading: str
    figures: dict[str, str]  # by row


@dataclass(frozen=True)
class Grid:
    rows: tuple[Row, ...]
    columns: tuple[Column | Published, ...]
    timed_on: Column | None = None  # adds the time per step
    transposed: bool = False  # prints each column as a row

    @property
    def measured(self) -> list[Column]:
        return [column for column in self.columns if isinstance(column, Column)]


def jobs_of(row: Row, column: Column, overrides: Choices) -> list[Job]:
    if row.only is not None and column.task not in row.only:
        return []
    choices = row.choices if row.baseline else merged(column.choices, row.choices, overrides)
    if "name" in choices and column.peer_encoder:
        choices = choices | {"name": column.peer_encoder}
    return [
        Job(
            task=column.task,
            seed=seed,
            baseline=row.baseline,
            choices=choices,
            uses_vectors=row.uses_vectors,
            test_rows=column.test_rows,
        )
        for seed in range(min(column.seeds, row.most_seeds))
    ]
