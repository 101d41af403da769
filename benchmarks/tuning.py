"""What `ssvae tune` gains over the defaults on the test rows, as a row for each task and seed."""

import argparse
import sys
import time
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np

from benchmarks.commands import write_rows
from benchmarks.tasks import Task, load_task
from ssvae.cli import main as ssvae
from ssvae.evaluation.comparison import compare
from ssvae.evaluation.scoring import answers_to
from ssvae.models.answers import Answers
from ssvae.settings.tree import resolved
from ssvae.storage.folder import load_model


def call(*arguments: object) -> None:
    with redirect_stdout(sys.stderr):
        if ssvae(list(map(str, arguments))):
            sys.exit(f"ssvae {arguments[0]} failed")


def answers(task: Task, out: Path, *arguments: object) -> Answers:
    call("train", *arguments, f"--out={out}")
    model = load_model(out)
    return resolved(answers_to(model.through_cache(model.settings.auto.int8)[0], task.test))


def measure(name: str, seed: int, args: argparse.Namespace) -> list[str]:
    task, folder = load_task(args.data, name, seed, args.test_rows), args.out / f"{name}.{seed}"
    folder.mkdir(parents=True)
    write_rows(rows := folder / "train.jsonl", task.train)
    common = [rows, f"--seed={seed}", *(f"--set={each}" for each in args.set)]
    started = time.monotonic()
    call("tune", *common, f"--minutes={args.minutes}", f"--out={folder}/search")
    minutes, trials = (time.monotonic() - started) / 60, list(folder.glob("search/*/*/trial_*"))
    usual = answers(task, folder / "defaults", *common)
    tuned = answers(task, folder / "tuned", rows, f"--config={folder}/search/best.toml")
    found = compare(usual.chosen, tuned.chosen, usual.expected, np.arange(len(task.test)))
    figures = minutes, 100 * found.before.value, 100 * found.after.value
    gain = "{:+.1f} ({:+.1f} to {:+.1f})".format(*(100 * each for each in found.gain))
    return [f"`{name}`", str(seed), str(len(trials)), *(f"{each:.1f}" for each in figures), gain]


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tuning", description=__doc__)
    add = parser.add_argument
    add("data", metavar="DATA", type=Path)
    add("out", metavar="OUT", type=Path)
    add("tasks", metavar="TASK", nargs="+", help="such as irony-300+random")
    add("--minutes", type=float, default=20, help="of each search")
    add("--seeds", type=int, nargs="+", default=[0, 1, 2])
    add("--set", metavar="KEY=VALUE", action="append", default=[], help="for both models")
    add("--test-rows", type=int, help="default: all")
    args = parser.parse_args(argv)
    print("| task | seed | trials | minutes | defaults | tuned | gain |")
    print("| --- | ---: | ---: | ---: | ---: | ---: | ---: |")
    for seed in args.seeds:
        for name in args.tasks:
            print(f"| {' | '.join(measure(name, seed, args))} |", flush=True)


if __name__ == "__main__":
    main()
