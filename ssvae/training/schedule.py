"""How far along a stretch of training is, whether it is measured in steps or in time."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

# The learning rate falls to zero over this last share of the run.
DECAY_SHARE = 0.5


@dataclass
class Schedule:
    """Ends at `step_limit` steps or at `deadline`, a `time.monotonic()`, whichever comes first."""

    step_limit: int
    deadline: float = math.inf
    steps: int = 0
    started: float = field(default_factory=time.monotonic)

    @property
    def progress(self) -> float:
        """From 0 to 1. Never 1 before the first step, so that even a tiny budget trains."""
        if not self.steps:
            return 0.0
        spent = (time.monotonic() - self.started) / max(self.deadline - self.started, 1e-9)
        return min(max(self.steps / self.step_limit, spent), 1.0)

    def skip_to(self, progress: float) -> None:
        """Shorten the run, so that the steps taken so far are this share of it."""
        self.step_limit = min(self.step_limit, math.ceil(self.steps / progress))

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stop the clock, for work that is not part of fitting."""
        start = time.monotonic()
        yield
        pause = time.monotonic() - start
        self.started += pause
        self.deadline += pause


def decayed(learning_rate: float, progress: float) -> float:
    return learning_rate * min((1.0 - progress) / DECAY_SHARE, 1.0)


def part_way(deadline: float, share: float) -> float:
    """The moment when this share of the time until `deadline` has passed."""
    now = time.monotonic()
    return now + share * (deadline - now)
