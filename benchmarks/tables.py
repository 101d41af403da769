"""Runs named grids on a data folder, and prints their tables. Run it again to resume."""

import argparse
import os
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

from benchmarks import markdown
from benchmarks.auto_grids import AUTO_GRIDS
from benchmarks.grid import Choices, Grid, Job, jobs_of
from benchmarks.paper_grids import PAPER_GRIDS
from benchmarks.results import DEFAULT_FOLDER, Results
from benchmarks.step_times import step_times
from benchmarks.worker import run_job

GRIDS = AUTO_GRIDS | PAPER_GRIDS
# Section VI-A trains for this long.
PAPER: Choices = {"preset": "paper", "epochs": 100}


def main(argv: Sequence[str] | None = None) -> None:
    args = _parser().parse_args(argv)
    results = Results(args.results)
    overrides = PAPER if args.preset == "paper" else {}
    grids = {name: GRIDS[name] for name in args.grids}

    def run(job: Job) -> None:
        results.ensure(job.name, args.threads, run_job, job, args.data)
        print(f"{job.name} {job.baseline or job.choices}: {results.get(job.name)}", file=sys.stderr)

    jobs = {job.name: job for grid in grids.values() for job in _jobs(grid, overrides)}
    with ThreadPoolExecutor(args.jobs) as pool:
        list(pool.map(run, jobs.values()))

    for name, grid in grids.items():
        times = None
        if grid.timed_on is not None:
            timed = {row.name: jobs_of(row, grid.timed_on, overrides)[0] for row in grid.rows}
            key = f"{name}.{args.preset}.step-times"
            results.ensure(key, args.threads, step_times, timed, args.data)
            times = results.get(key)
        table = markdown.table(grid, results, overrides, times)
        print(f"\n{name}\n\n{table}")
        if args.docs:
            markdown.put_into_docs(args.docs, name, table)


def _jobs(grid: Grid, overrides: Choices) -> list[Job]:
    cells = product(grid.rows, grid.measured)
    return [job for row, column in cells for job in jobs_of(row, column, overrides)]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tables", description=__doc__)
    add = parser.add_argument
    add("data", metavar="DATA", type=Path, help="a folder laid out as docs/benchmarks.md says")
    add("grids", metavar="GRID", nargs="+", choices=GRIDS, help=", ".join(GRIDS))
    add("--preset", choices=("laptop", "paper"), default="laptop", help="paper needs a GPU")
    add("--jobs", type=int, default=os.cpu_count(), help="runs at once; default: one a core")
    add("--threads", type=int, default=1, help="for each run; default: 1")
    add("--results", type=Path, default=DEFAULT_FOLDER, help="default: %(default)s")
    add("--docs", type=Path, metavar="DIR", help="also write the tables into the pages here")
    return parser


if __name__ == "__main__":
    main()
