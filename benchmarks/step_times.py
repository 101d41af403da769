"""The time that a training step takes, for each row of a grid."""

from pathlib import Path

from benchmarks.grid import Job
from benchmarks.tasks import load_task
from benchmarks.worker import settings_of


def step_times(jobs: dict[str, Job], data: Path) -> dict[str, float]:
    """Milliseconds by row. The jobs share their task."""
    from benchmarks.timing import seconds_in_turn, training_steps
    from ssvae.training.batches import STEPS_PER_DRAW

    first = next(iter(jobs.values()))
    task = load_task(data, first.task, first.seed)
    steps = {
        name: training_steps(task.train, settings_of(job, task, data))[0]
        for name, job in jobs.items()
    }
    return {name: 1000 * each / STEPS_PER_DRAW for name, each in seconds_in_turn(steps).items()}
