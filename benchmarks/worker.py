"""Runs one job of a grid."""

import time
from pathlib import Path

from benchmarks import baselines
from benchmarks.grid import Job
from benchmarks.tasks import VECTORS, Task, load_task
from ssvae.examples import DataSummary
from ssvae.presets import make_settings
from ssvae.settings import Settings
from ssvae.sizing import resolve


def run_job(job: Job, data: Path) -> dict[str, float]:
    task = load_task(data, job.task, job.seed, job.test_rows)
    started = time.process_time()
    if job.baseline:
        scores = getattr(baselines, job.baseline)(task, job.seed, **job.choices)
    else:
        from ssvae.evaluation import evaluate
        from ssvae.training import train_on_examples

        scores = evaluate(train_on_examples(task.train, settings_of(job, task, data)), task.test)
    if "error" in scores:
        scores["accuracy"] = 1 - scores["error"]
    return {**scores, "cpu_minutes": (time.process_time() - started) / 60}


def settings_of(job: Job, task: Task, data: Path) -> Settings:
    vectors = {"vectors": str(data / VECTORS)} if job.uses_vectors else {}
    settings = make_settings({"seed": job.seed}, vectors, job.choices)
    return resolve(settings, DataSummary.of(label for _, label in task.train))
