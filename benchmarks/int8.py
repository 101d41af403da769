"""What int8 costs in accuracy: in training, and in `--fast`. Prints a row for each task."""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.tasks import Task, load_task
from ssvae.data.examples import DataSummary
from ssvae.evaluation.scoring import evaluate
from ssvae.models.ensemble import Ensemble
from ssvae.settings.presets import make_settings
from ssvae.training.preparing import prepare
from ssvae.training.routine import train_on_examples

_CACHES = TemporaryDirectory()


def fit(task: Task, encoder: str, seed: int, int8: bool) -> Ensemble:
    # An encoder in int8 would take the other's vectors from a cache that they shared.
    os.environ["SSVAE_CACHE"] = f"{_CACHES.name}/{int8}"
    auto = {"int8": int8, "fine_tune": False}
    choices = {"seed": seed, "encoder": encoder, "minutes": 60, "auto": auto}
    settings = prepare(make_settings(choices), DataSummary.of(row.label for row in task.train))
    model = train_on_examples(task.train, settings)
    assert isinstance(model, Ensemble)
    return model


def measure(task: Task, encoder: str, seed: int) -> list[float]:
    exact, model = fit(task, encoder, seed, False), fit(task, encoder, seed, True)
    models = [exact, model, model.fast(), model.small()]
    confidence = model.small().predict([row.text for row in task.test]).confidence
    errors = [evaluate(each, task.test)["error"] for each in models]
    return [*errors, float(np.mean(confidence < model.cut_off))]


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.int8", description=__doc__)
    add = parser.add_argument
    add("data", metavar="DATA", type=Path)
    add("encoder", metavar="ENCODER")
    add("tasks", metavar="TASK", nargs="+", help="such as hwu-640")
    add("--seeds", type=int, default=1)
    add("--test-rows", type=int, help="default: all")
    args = parser.parse_args(argv)
    print("| task | trained in float32 | in int8 | `--fast` | `--small` | sent to the encoder |")
    for name in args.tasks:
        rows = [
            measure(load_task(args.data, name, seed, args.test_rows), args.encoder, seed)
            for seed in range(args.seeds)
        ]
        figures = " | ".join(f"{100 * each:.1f}" for each in np.mean(rows, axis=0))
        print(f"| `{name}` | {figures} |", flush=True)


if __name__ == "__main__":
    main()
