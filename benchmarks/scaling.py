"""Trains and predicts with the commands on 100,000 rows and on 1,000,000, and prints JSON."""

import argparse
import json
import os
import random
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.tasks import load_task
from ssvae.settings.tree import resolved
from ssvae.storage.manifest import read_manifest, read_record

SIZES = (100_000, 1_000_000)
LABELS = 8000
# An epoch's time is projected from this many steps.
STEPS = 200
SECONDS_BETWEEN_SAMPLES = 0.2
SSVAE = (sys.executable, "-m", "ssvae")
PIPELINE = (str(Path(sys.executable).with_name("ssvae-pipeline")),)


def write_rows(data: Path, path: Path, count: int) -> None:
    """Each text joins halves of two AG News texts of one class, so hardly any are the same."""
    by_class: dict[object, list[list[str]]] = {}
    for row in load_task(data, "ag_news-all", 0).train:
        by_class.setdefault(row.label, []).append(row.text.split())
    chooser = random.Random(0)
    with path.open("w", encoding="utf-8") as file:
        for index in range(count):
            label = chooser.choice(list(by_class))
            first, second = chooser.choices(by_class[label], k=2)
            text = " ".join(first[: len(first) // 2] + second[len(second) // 2 :])
            print(json.dumps({"text": text, "label": label if index < LABELS else None}), file=file)


def run(*arguments: object, program: Sequence[str] = SSVAE) -> tuple[float, float]:
    """A command's seconds, and the peak memory of its processes together, in GB (on Linux)."""
    started, peak = time.monotonic(), 0
    command = [*program, *map(str, arguments)]
    process = psutil.Popen(command, stdout=sys.stderr)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        with suppress(psutil.NoSuchProcess):
            family = process, *process.children(recursive=True)
            peak = max(peak, sum(each.memory_info().rss for each in family))
        time.sleep(SECONDS_BETWEEN_SAMPLES)
    _, status, usage = ended
    if status:
        sys.exit(f"{command} failed")
    # The kernel misses no brief peak, but knows only the largest process's.
    return time.monotonic() - started, max(peak, usage.ru_maxrss * 1024) / 1e9


def measure(data: Path, count: int) -> dict[str, float]:
    with TemporaryDirectory() as scratch:
        rows, model = Path(scratch, "rows.jsonl"), Path(scratch, "model")
        write_rows(data, rows, count)
        options = ["--minutes=60", "--encoder=none", f"--set=auto.network_steps={STEPS}"]
        train_seconds, train_gb = run("train", rows, "--out", model, *options)
        predict_seconds, predict_gb = run("predict", model, rows, "--out", f"{scratch}/out.jsonl")
        network = resolved(read_record(model, read_manifest(model)).run)
    return {
        "train_seconds": train_seconds,
        "epoch_seconds": network.seconds_per_step * network.steps / network.epochs,
        "predict_seconds": predict_seconds,
        "train_gb": train_gb,
        "predict_gb": predict_gb,
    }


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scaling", description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path)
    data = parser.parse_args(argv).data
    small, large = (measure(data, count) for count in SIZES)
    growth = {name: large[name] / small[name] for name in small}
    print(json.dumps({SIZES[0]: small, SIZES[1]: large, "growth": growth}, indent=1))


if __name__ == "__main__":
    main()
