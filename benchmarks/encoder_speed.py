"""The speed of training and of predicting with an encoder, each as a ratio within one run.

`train` leaves a model in OUT, from an empty cache of vectors. `predict` times that model.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import write_rows
from benchmarks.predict_speed import PEER, ask, start
from benchmarks.scaling import SSVAE
from benchmarks.tasks import Task, load_task
from benchmarks.timing import seconds_in_turn
from ssvae.features.encoder.download import fetch
from ssvae.models.rules import FAST, FULL
from ssvae.settings.tree import resolved
from ssvae.storage.folder import load_predictor
from ssvae.storage.manifest import read_manifest

run = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)


def train(task: Task, args: argparse.Namespace) -> dict[str, float]:
    args.out.mkdir(parents=True, exist_ok=True)
    write_rows(rows := args.out.absolute() / "train.jsonl", task.train)
    seconds = {}
    for name, clone in {"model": Path.cwd(), "earlier": args.earlier}.items():
        with TemporaryDirectory() as cache:
            environment = os.environ | {"SSVAE_CACHE": cache, "PYTHONPATH": str(clone.absolute())}
            flags = [f"--out={rows.with_name(name)}", f"--encoder={args.encoder}", "--minutes=15"]
            flags += ["--set=auto.fine_tune=false"] * (name == "model")
            started = time.perf_counter()
            run([*SSVAE, "train", rows, *flags], env=environment, cwd=clone)
            seconds[name] = time.perf_counter() - started
    return seconds | {"ratio": seconds["model"] / seconds["earlier"]}


def predict(task: Task, args: argparse.Namespace) -> dict[str, float]:
    model, texts = args.out / "model", [row.text for row in task.test]
    write_rows(one := args.out / "one.jsonl", task.test[:1])
    first, sklearn = seconds_in_turn(
        {
            "first": partial(run, [*SSVAE, "predict", model, one]),
            "sklearn": partial(run, [sys.executable, "-c", "import sklearn.svm"]),
        }
    ).values()
    works = {size: partial(load_predictor(model, size).predict, texts) for size in (FULL, FAST)}
    encoder = resolved(read_manifest(model).settings.named_encoder)
    with start([args.peer, "-c", PEER, fetch(encoder)]) as peer:
        seconds = seconds_in_turn({**works, "peer": partial(ask, peer, texts)})
    return {
        "first_answer_seconds": first,
        "import_sklearn_seconds": sklearn,
        "first_answer_ratio": first / sklearn,
        **{f"{name}_texts_a_second": len(texts) / each for name, each in seconds.items()},
        **{f"{size}_ratio": seconds["peer"] / seconds[size] for size in works},
    }


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.encoder_speed", description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("out", metavar="OUT", type=Path)
    parser.add_argument("--task", default="hwu-640")
    parser.add_argument("--test-rows", type=int, help="default: all")
    commands = parser.add_subparsers(required=True)
    (training := commands.add_parser("train")).set_defaults(measure=train)
    training.add_argument("encoder", metavar="ENCODER")
    training.add_argument("earlier", metavar="EARLIER", type=Path, help="a clone of a release")
    (predicting := commands.add_parser("predict")).set_defaults(measure=predict)
    predicting.add_argument("peer", metavar="PEER", help="a Python with sentence-transformers")
    args = parser.parse_args(argv)
    print(
        json.dumps(args.measure(load_task(args.data, args.task, 0, args.test_rows), args), indent=1)
    )


if __name__ == "__main__":
    main()
