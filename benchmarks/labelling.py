"""Test error from labels that `ssvae suggest` chose, beside labels chosen at random."""

import argparse
import json
import random
from collections.abc import Sequence
from pathlib import Path

from benchmarks.tasks import load_task
from ssvae.data.examples import DataSummary, Example
from ssvae.evaluation.scoring import evaluate
from ssvae.features.encoder.pins import MINILM
from ssvae.models.model import Model
from ssvae.settings.presets import make_settings
from ssvae.suggesting.advice import advise
from ssvae.training.preparing import prepare
from ssvae.training.routine import train_on_examples

# The first are random on both sides. 300 is 40% fewer than 500.
SUGGESTED_COUNTS = (100, 200, 300)
RANDOM_COUNTS = (300, 500)


def hidden(rows: list[Example], known: set[int]) -> list[Example]:
    return [row if index in known else Example(row.text, None) for index, row in enumerate(rows)]


def fit(rows: list[Example], encoder: str, seed: int) -> Model:
    """The network would triple the time, and hardly changes the error on topics."""
    settings = make_settings({"seed": seed, "encoder": encoder, "auto": {"network": "none"}})
    return train_on_examples(rows, prepare(settings, DataSummary.of(row.label for row in rows)))


def measure(
    data: Path, name: str, encoder: str, most_rows: int | None, seed: int
) -> dict[str, dict[int, float]]:
    task = load_task(data, f"{name}-all", seed)
    train = task.train[:most_rows]
    order = random.Random(seed).sample(range(len(train)), RANDOM_COUNTS[-1])

    def error_of(model: Model) -> float:
        return evaluate(model.through_cache()[0], task.test)["error"]

    errors: dict[str, dict[int, float]] = {"suggested": {}, "random": {}}
    known = set(order[: SUGGESTED_COUNTS[0]])
    for count, following in zip(SUGGESTED_COUNTS, [*SUGGESTED_COUNTS[1:], 0], strict=True):
        model = fit(rows := hidden(train, known), encoder, seed)
        errors["suggested"][count] = error_of(model)
        if following:
            advice = advise(model, enumerate(rows), len(rows) - count, following - count)
            known |= {each.key for each in advice.suggestions}
    for count in RANDOM_COUNTS:
        errors["random"][count] = error_of(fit(hidden(train, set(order[:count])), encoder, seed))
    return errors


def parser_of(name: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"python -m benchmarks.{name}", description=description)
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("name", metavar="SET", help="such as hwu or stackoverflow")
    parser.add_argument("--encoder", default=MINILM, help="default: %(default)s")
    parser.add_argument("--rows", type=int, help="use only this many of the training rows")
    parser.add_argument("--seed", type=int, default=0)
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    args = parser_of("labelling", __doc__).parse_args(argv)
    print(json.dumps(measure(args.data, args.name, args.encoder, args.rows, args.seed)))


if __name__ == "__main__":
    main()
