"""The results of finished runs, a file each, so that a grid resumes where it stopped."""

import json
import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from ssvae.base.files import replacing

DEFAULT_FOLDER = Path("runs/benchmarks")
_THREAD_LIMITS = (
    "LOKY_MAX_CPU_COUNT",
    "OMP_NUM_THREADS",
    "TF_NUM_INTRAOP_THREADS",
    "TF_NUM_INTEROP_THREADS",
)


class Results:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def get(self, name: str) -> dict[str, float] | None:
        path = self.folder / f"{name}.json"
        return json.loads(path.read_text())["scores"] if path.exists() else None

    def ensure(
        self, name: str, threads: int, measure: Callable[..., dict[str, float]], *arguments: Any
    ) -> None:
        """Call `measure` in a process of its own, unless its result is here already."""
        if self.get(name) is not None:
            return
        context = multiprocessing.get_context("spawn")
        with ProcessPoolExecutor(1, context, _limit_threads, (threads,)) as process:
            scores = process.submit(measure, *arguments).result()
        with replacing(self.folder / f"{name}.json") as draft:
            draft.write_text(json.dumps({"of": repr(arguments[0]), "scores": scores}, indent=1))


def _limit_threads(threads: int) -> None:
    os.environ.update(dict.fromkeys(_THREAD_LIMITS, str(threads)), TF_CPP_MIN_LOG_LEVEL="3")
