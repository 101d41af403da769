"""Draws the grid `label_counts`, once `benchmarks.tables` has run it."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from benchmarks.auto_grids import AUTO_GRIDS
from benchmarks.grid import jobs_of
from benchmarks.results import DEFAULT_FOLDER, Results
from ssvae.evaluation.plots import save_figure


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.label_curve", description=__doc__)
    parser.add_argument("out", metavar="PNG", type=Path)
    parser.add_argument("--results", type=Path, default=DEFAULT_FOLDER)
    args = parser.parse_args(argv)
    grid, results = AUTO_GRIDS["label_counts"], Results(args.results)
    counts = [int(column.task.rpartition("-")[2]) for column in grid.measured]

    figure = Figure(figsize=(6.5, 4))
    axes = figure.subplots()
    for row, marker in zip(grid.rows, "s^vo", strict=True):
        errors = []
        for column in grid.measured:
            if (scores := results.get(jobs_of(row, column, {})[0].name)) is None:
                parser.error("run the grid label_counts first")
            errors.append(scores["error"])
        axes.plot(counts, errors, marker=marker, label=row.name.strip("`"))
    axes.set(xscale="log", xlabel="labelled texts of AG News", ylabel="test error", ylim=(0, None))
    axes.set_xticks(counts, [f"{count:,}" for count in counts])
    axes.minorticks_off()
    axes.yaxis.set_major_formatter(PercentFormatter(xmax=1, decimals=0))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.3)
    axes.legend(frameon=False)
    save_figure(figure, args.out)


if __name__ == "__main__":
    main()
