"""What each mechanism of the default is worth: the default, and then without one at a time."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from benchmarks.everyday_grids import EVERYDAY_TASKS
from benchmarks.grid import Choices, Row, jobs_of
from benchmarks.label_habits import battery, summary
from benchmarks.worker import run_job
from ssvae.features.encoder import pins
from ssvae.settings.presets import nested

TASKS = ("hwu-300+random", "stackoverflow-100+skew+even", "emotion-300+random")
HABITS = ("100+skew+even", "200+lopsided", "60+binary+even")
ABLATIONS = {
    "auto.unlabeled_term": False,
    "auto.head.word_weight": 0,
    "auto.rounds": 0,
    "auto.label_shift": False,
    "auto.layers": 1,
    "auto.out_of_scope": False,
    "auto.name_weight": 0,
}


def cells(data: Path, choices: Choices) -> list[str]:
    """Each task's error, their mean, and the summary of the label habits with MiniLM."""
    jobs = (
        jobs_of(Row("", choices), column, {})[0]
        for column in EVERYDAY_TASKS
        if column.task in TASKS
    )
    errors = [100 * run_job(job, data)["error"] for job in jobs]
    everyday = [f"{each:.1f}" for each in (*errors, sum(errors) / len(errors))]
    return everyday + summary(battery(data, pins.MINILM, 0, choices, HABITS))[:3]


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.ablation", description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path)
    data = parser.parse_args(argv).data
    rows: dict[str, Choices] = {"the default": {}}
    rows |= {f"`{key}={value}`".lower(): nested(key, value) for key, value in ABLATIONS.items()}
    for name, choices in rows.items():
        print(f"| {name} | {' | '.join(cells(data, choices))} |", flush=True)


if __name__ == "__main__":
    main()
