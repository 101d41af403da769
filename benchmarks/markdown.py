"""A grid's results as a Markdown table, and its place in the docs."""

import re
from collections.abc import Iterable
from pathlib import Path
from statistics import mean, stdev

from benchmarks.grid import Choices, Column, Grid, Published, Row, jobs_of
from benchmarks.results import Results

_FORMATS = {"perplexity": (1, ".0f")} | dict.fromkeys(
    ("training_minutes", "peak_gb", "active_units", "kl"), (1, ".1f")
)
_PERCENT = (100, ".1f")


def table(grid: Grid, results: Results, overrides: Choices, times: dict[str, float] | None) -> str:
    headings = ["", *(column.heading for column in grid.columns), *["ms a step"] * bool(times)]
    lines = [headings]
    for row in grid.rows:
        cells = [_cell(row, column, results, overrides) for column in grid.columns]
        lines.append([row.name, *cells, *([f"{times[row.name]:.0f}"] if times else [])])
    if grid.transposed:
        lines = [list(cells) for cells in zip(*lines, strict=True)]
    lines.insert(1, ["---"] + ["---:"] * (len(lines[0]) - 1))
    return "\n".join(map(_line, lines))


def put_into_docs(docs: Path, name: str, text: str) -> None:
    """Replace the table that follows the line `<!-- grid: name -->`, on whichever page has it."""
    place = re.compile(rf"(<!-- grid: {name} -->\n)(\|.*\n)*")
    for page in docs.glob("*.md"):
        content, found = place.subn(lambda match: f"{match[1]}{text}\n", page.read_text("utf-8"))
        if found:
            page.write_text(content, "utf-8")
            return
    raise SystemExit(f"no page in {docs} has the line <!-- grid: {name} -->")


def _cell(row: Row, column: Column | Published, results: Results, overrides: Choices) -> str:
    if isinstance(column, Published):
        return column.figures.get(row.name, "")
    runs = [results.get(job.name) for job in jobs_of(row, column, overrides)]
    measure = row.measure or column.measure
    if all(scores is not None and measure not in scores for scores in runs):
        return ""  # The row is not run on this task, or its model has no such measure.
    scale, form = _FORMATS.get(measure, _PERCENT)
    values = [scale * scores[measure] for scores in runs if scores is not None]
    if len(values) < len(runs):
        return "not run"
    if len(values) > 1:
        return f"{mean(values):{form}} ± {stdev(values):{form}}"
    return f"{values[0]:{form}}"


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
