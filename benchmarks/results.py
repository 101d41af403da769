"""The results of finished runs, a file each, so that a grid resumes where it stopped."""

import json
import multiprocessing
import os
import subprocess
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
        code = code_version()
        context = multiprocessing.get_context("spawn")
        with ProcessPoolExecutor(1, context, _limit_threads, (threads,)) as process:
            scores = process.submit(measure, *arguments).result()
        result = {"of": repr(arguments[0]), "code": code, "scores": scores}
        with replacing(self.folder / f"{name}.json") as draft:
            draft.write_text(json.dumps(result, indent=1))


def code_version() -> str:
    """The commit of this clone, marked if files differ from it."""
    command = ["git", "describe", "--always", "--dirty"]
    found = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True)
    return found.stdout.strip() or "unknown"


def _limit_threads(threads: int) -> None:
    os.environ.update(dict.fromkeys(_THREAD_LIMITS, str(threads)), TF_CPP_MIN_LOG_LEVEL="3")
