"""Runs tasks as a user would, with an empty cache of vectors, and prints a row for each.

Nothing is set but --minutes and the seed. Each task's files and model are left in OUT.
"""

import argparse
import json
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from benchmarks.scaling import PIPELINE, SSVAE, run
from benchmarks.tasks import load_task
from ssvae.data.examples import Example
from ssvae.storage.manifest import read_manifest


def write_rows(path: Path, rows: list[Example]) -> None:
    lines = (json.dumps({"text": row.text, "label": row.label}) + "\n" for row in rows)
    path.write_text("".join(lines), "utf-8")


def measure(name: str, args: argparse.Namespace) -> list[str]:
    task = load_task(args.data, name, args.seed, args.test_rows)
    folder = args.out / f"{name}.{args.seed}{'.pipeline' * args.pipeline}"
    folder.mkdir(parents=True)
    write_rows(train := folder / "train.jsonl", task.train)
    write_rows(test := folder / "test.jsonl", task.test)
    os.environ["SSVAE_CACHE"] = str(folder / "vectors")

    model = folder / "run" / "model" if args.pipeline else folder / "model"
    seconds, gigabytes = run(
        train,
        f"--out={model.parent if args.pipeline else model}",
        f"--minutes={args.minutes}",
        f"--seed={args.seed}",
        program=(*PIPELINE, "run") if args.pipeline else (*SSVAE, "train"),
    )
    errors = [
        json.loads(subprocess.check_output([*SSVAE, "evaluate", model, test, "--json", *flags]))
        for flags in ([], ["--small"])
    ]
    return [
        f"`{name}`{', pipeline' * args.pipeline}",
        Path(str(read_manifest(model).settings.encoder)).name,
        f"{seconds / 60:.1f}",
        f"{gigabytes:.1f}",
        *(f"{100 * scores['error']:.1f}" for scores in errors),
    ]


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.commands", description=__doc__)
    add = parser.add_argument
    add("data", metavar="DATA", type=Path)
    add("out", metavar="OUT", type=Path)
    add("tasks", metavar="TASK", nargs="+", help="such as hwu-640")
    add("--pipeline", action="store_true", help="ssvae-pipeline run, in place of ssvae train")
    add("--minutes", type=float, default=5)
    add("--seed", type=int, default=0)
    add("--test-rows", type=int, help="default: all")
    args = parser.parse_args(argv)
    print("| task | encoder | minutes | peak GB | error | `--small` |")
    print("| --- | --- | ---: | ---: | ---: | ---: |")
    for name in args.tasks:
        print(f"| {' | '.join(measure(name, args))} |", flush=True)


if __name__ == "__main__":
    main()
