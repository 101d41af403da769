"""Runs one job of a grid."""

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
    return {**scores, "cpu_minutes": (time.process_time() - started) / 60}


def _train_and_score(task: Task, settings: Settings) -> dict[str, float]:
    from ssvae.evaluation.scoring import evaluate
    from ssvae.training.routine import train_on_examples

    started = time.process_time()
    model = train_on_examples(task.train, settings)
    minutes = (time.process_time() - started) / 60
    return {**evaluate(model, task.test), "training_minutes": minutes}


def settings_of(job: Job, task: Task, data: Path) -> Settings:
    vectors = {"vectors": str(data / VECTORS)} if job.uses_vectors else {}
    settings = make_settings({"seed": job.seed}, vectors, job.choices)
    return prepare(settings, DataSummary.of(row.label for row in task.train))
