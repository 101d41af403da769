"""Runs one job of a grid."""

import resource
import time
from pathlib import Path

from benchmarks import baselines
from benchmarks.grid import Job
from benchmarks.tasks import VECTORS, Task, load_task
from ssvae.data.examples import DataSummary
from ssvae.settings.presets import make_settings
from ssvae.settings.tree import Settings
from ssvae.training.preparing import prepare


def run_job(job: Job, data: Path) -> dict[str, float]:
    task = load_task(data, job.task, job.seed, job.test_rows)
    started = time.process_time()
    if job.baseline:
        scores = getattr(baselines, job.baseline)(task, job.seed, **job.choices)
    else:
        scores = _train_and_score(task, settings_of(job, task, data))
    if "error" in scores:
        scores["accuracy"] = 1 - scores["error"]
    if "micro_f1" in scores:
        scores["f1_error"] = 1 - scores["micro_f1"]
    return {**scores, "cpu_minutes": (time.process_time() - started) / 60}


def _train_and_score(task: Task, settings: Settings) -> dict[str, float]:
    from benchmarks.measures import measures_of
    from ssvae.training.routine import train_on_examples

    started = time.monotonic()
    model = train_on_examples(task.train, settings)
    costs = {
        "training_minutes": (time.monotonic() - started) / 60,
        "peak_gb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9,
    }
    return measures_of(model, task) | costs


def settings_of(job: Job, task: Task, data: Path) -> Settings:
    """A task with no labels gets the classes' names."""
    summary = DataSummary.of(row.label for row in task.train)
    given: dict[str, object] = {"seed": job.seed}
    if job.uses_vectors:
        given["vectors"] = str(data / VECTORS)
    if not summary.labeled and job.choices.get("model", "auto") == "auto":
        given["auto"] = {"classes": dict.fromkeys({row.label for row in task.test}, "")}
    return prepare(make_settings(given, job.choices), summary)
