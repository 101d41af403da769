"""Test error from labels that `ssvae suggest` chose, beside as many chosen at random."""

import argparse
import json
import random
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.tasks import load_task
from ssvae.data.examples import DataSummary, Example
from ssvae.data.reading import ReadOptions, open_data
from ssvae.evaluation.scoring import evaluate
from ssvae.models.model import Model
from ssvae.settings.presets import make_settings
from ssvae.suggesting.advice import advise
from ssvae.training.preparing import prepare
from ssvae.training.routine import train_on_examples

# 280 is 30% fewer than 400.
LABEL_COUNTS = (100, 190, 280, 400)


def hidden(rows: list[Example], known: set[int]) -> list[Example]:
    return [row if index in known else Example(row.text, None) for index, row in enumerate(rows)]


def fit(rows: list[Example], seed: int) -> Model:
    """The network would triple the time, and hardly changes the error on topics."""
    settings = make_settings({"seed": seed, "auto": {"network": "none"}})
    return train_on_examples(rows, prepare(settings, DataSummary.of(row.label for row in rows)))


def suggested(model: Model, rows: list[Example], count: int) -> set[int]:
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "rows.jsonl")
        lines = (json.dumps({"text": text, "label": label}) + "\n" for text, label, _ in rows)
        path.write_text("".join(lines))
        advice = advise(model, open_data([path], ReadOptions()), count)
    return {each.entry.row.line - 1 for each in advice.suggestions}


def measure(data: Path, name: str, seed: int) -> dict[str, dict[int, float]]:
    task = load_task(data, f"{name}-all", seed)
    order = random.Random(seed).sample(range(len(task.train)), LABEL_COUNTS[-1])
    errors: dict[str, dict[int, float]] = {"suggested": {}, "random": {}}
    known = set(order[: LABEL_COUNTS[0]])
    for count, following in zip(LABEL_COUNTS, [*LABEL_COUNTS[1:], 0], strict=True):
        model = fit(rows := hidden(task.train, known), seed)
        errors["suggested"][count] = evaluate(model, task.test)["error"]
        if following:
            known |= suggested(model, rows, following - count)
    model = fit(hidden(task.train, set(order)), seed)
    errors["random"][len(order)] = evaluate(model, task.test)["error"]
    return errors


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.labelling", description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("name", metavar="SET", help="such as ag_news or 20news")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args(argv)
    print(json.dumps(measure(args.data, args.name, args.seed)))


if __name__ == "__main__":
    main()
