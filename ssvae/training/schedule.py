"""How far along a stretch of training is, whether it is measured in steps or in time."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ssvae.training.devices import now

# The learning rate falls to zero over this last share of the run.
DECAY_SHARE = 0.5


@dataclass
class Schedule:
    """Ends at `step_limit` steps or at `deadline`, a `devices.now()`, whichever comes first."""

    step_limit: int
    deadline: float = math.inf
    steps: int = 0
    started: float = field(default_factory=now)

    @property
    def progress(self) -> float:
        """From 0 to 1. Never 1 before the first step, so that even a tiny budget trains."""
        if not self.steps:
            return 0.0
        spent = (now() - self.started) / max(self.deadline - self.started, 1e-9)
        return min(max(self.steps / self.step_limit, spent), 1.0)

    def state(self) -> list[float]:
        moment = now()
        return [self.step_limit, self.steps, moment - self.started, self.deadline - moment]

    @classmethod
    def resumed(cls, state: list[float]) -> "Schedule":
        """With the steps and the time that it had left."""
        (step_limit, steps, spent, left), moment = state, now()
        return cls(int(step_limit), moment + left, int(steps), moment - spent)

    def skip_to(self, progress: float) -> None:
        """Shorten the run, so that the steps taken so far are this share of it."""
        self.step_limit = min(self.step_limit, math.ceil(self.steps / progress))

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stop the clock, for work that is not part of fitting."""
        start = now()
        yield
        pause = now() - start
        self.started += pause
        self.deadline += pause


def decayed(learning_rate: float, progress: float) -> float:
    return learning_rate * min((1.0 - progress) / DECAY_SHARE, 1.0)


def part_way(deadline: float, share: float) -> float:
    """The moment when this share of the time until `deadline` has passed."""
    moment = now()
    return moment + share * (deadline - moment)
