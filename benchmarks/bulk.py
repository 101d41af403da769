"""Rows a second and peak memory of `ssvae predict` and `ssvae-pipeline predict`, as a table.

Each time is of the whole command, with a model of n-grams. It exits with 1 if their rows differ.
"""

import argparse
import hashlib
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.scaling import LABELS, PIPELINE, SIZES, SSVAE, run, write_rows


def digest_of(out: Path) -> bytes:
    """Of a file, or of a folder's parts end to end."""
    digest = hashlib.sha256()
    for part in sorted(out.glob("part-*")) if out.is_dir() else [out]:
        digest.update(part.read_bytes())
    return digest.digest()


def measure(model: Path, rows: Path, count: int, beam: list[str]) -> None:
    ways = {"`ssvae predict`": (SSVAE, []), "`ssvae-pipeline predict`": (PIPELINE, list[str]())}
    if beam:
        ways[f"the same, `{beam[0]}`"] = PIPELINE, [f"--beam={option}" for option in beam]
    digests = set()
    for name, (program, options) in ways.items():
        with TemporaryDirectory() as scratch:
            out = Path(scratch, "out.jsonl")
            seconds, gigabytes = run(
                "predict", model, rows, "--out", out, *options, program=program
            )
            digests.add(digest_of(out))
        print(f"| {name} | {count:,} | {count / seconds:,.0f} | {gigabytes:.2f} |", flush=True)
    if len(digests) > 1:
        sys.exit("these commands wrote different rows")


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.bulk", description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("beam", metavar="NAME=VALUE", nargs="*", help="another runner's options")
    parser.add_argument("--rows", metavar="N", type=int, nargs="+", default=SIZES)
    args = parser.parse_args(argv)
    with TemporaryDirectory() as scratch:
        rows, model = Path(scratch, "rows.jsonl"), Path(scratch, "model")
        write_rows(args.data, rows, min(LABELS, *args.rows))
        run("train", rows, "--out", model, "--encoder=none", "--set=auto.network=none")
        print("| command | rows | rows a second | peak memory, GB |\n| --- | ---: | ---: | ---: |")
        for count in args.rows:
            write_rows(args.data, rows, count)
            measure(model, rows, count, args.beam)


if __name__ == "__main__":
    main()
