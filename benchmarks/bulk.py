"""Rows a second and peak memory of `ssvae-pipeline predict` and `ssvae predict`, as a table.

Each time is of the whole command, on one process, with a model of n-grams.
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.scaling import LABELS, SIZES, run, write_rows


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.bulk", description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("--rows", metavar="N", type=int, nargs="+", default=SIZES)
    args = parser.parse_args(argv)
    beam_job = [str(Path(sys.executable).with_name("ssvae-pipeline"))]
    with TemporaryDirectory() as scratch:
        rows, model = Path(scratch, "rows.jsonl"), Path(scratch, "model")
        write_rows(args.data, rows, min(LABELS, *args.rows))
        run("train", rows, "--out", model, "--encoder=none", "--set=auto.network=none")
        print("| command | rows | rows a second | peak memory, GB |\n| --- | --- | --- | --- |")
        for count in args.rows:
            write_rows(args.data, rows, count)
            predict = "predict", model, rows, "--out"
            for name, (seconds, gigabytes) in {
                "ssvae-pipeline": run(*predict, f"{scratch}/{count}", program=beam_job),
                "ssvae": run(*predict, f"{scratch}/out.jsonl"),
            }.items():
                print(
                    f"| `{name} predict` | {count:,} | {count / seconds:,.0f} | {gigabytes:.2f} |"
                )


if __name__ == "__main__":
    main()
