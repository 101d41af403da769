"""A task is a data set and a label budget, such as `imdb-2500` or `reuters-all`."""

import gzip
import json
import random
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from ssvae.data.examples import Example

VECTORS = "glove/glove.6B.50d.top100k.txt.gz"


class Task(NamedTuple):
    train: list[Example]
    test: list[Example]


def load_task(data: Path, name: str, seed: int, test_rows: int | None = None) -> Task:
    """Keep the budget's labels, in the classes' proportions, and hide all the others."""
    dataset, budget = name.rsplit("-", 1)
    shuffler = random.Random(seed)
    train = _read(data / dataset / "train.jsonl.gz")
    shuffler.shuffle(train)
    if budget != "all":
        kept = _stratified_rows(train, int(budget))
        train = [row if i in kept else Example(row.text, None) for i, row in enumerate(train)]
    if (extra := data / dataset / "unlabeled.jsonl.gz").exists():
        train += [Example(row.text, None) for row in _read(extra)]
    shuffler.shuffle(train)
    test = _read(data / dataset / "test.jsonl.gz")
    return Task(train, random.Random(0).sample(test, test_rows) if test_rows else test)


def _read(path: Path) -> list[Example]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        rows = [json.loads(line) for line in file]
    return [
        Example(row["text"], tuple(row["labels"]) if "labels" in row else row.get("label"))
        for row in rows
    ]


def _stratified_rows(rows: list[Example], count: int) -> set[int]:
    strata = [row.label if isinstance(row.label, str) else "" for row in rows]
    sizes, seen = Counter(strata), Counter[str]()
    depths = []
    for stratum in strata:
        depths.append(seen[stratum] / sizes[stratum])
        seen[stratum] += 1
    return set(sorted(range(len(rows)), key=depths.__getitem__)[:count])
