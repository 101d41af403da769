"""A search's trials, as a table for the terminal."""

from collections.abc import Iterable
from math import inf

from keras_tuner.engine.trial import Trial

from ssvae.tuning.hypermodel import WHOLE_EFFORT, effort_of
from ssvae.tuning.space import Space


def table_of(trials: Iterable[Trial], space: Space) -> str:
    """The best whole trial first."""

    def rank(trial: Trial) -> tuple[int, float]:
        return -effort_of(trial.hyperparameters), inf if trial.score is None else trial.score

    rows = [["trial", "effort", "Brier score", *space.dimensions]]
    for trial in sorted(trials, key=rank):
        number, values = int(trial.trial_id) + 1, trial.hyperparameters.values
        rows.append(
            [
                "1 (defaults)" if number == 1 else str(number),
                f"{effort_of(trial.hyperparameters) / WHOLE_EFFORT:.0%}",
                "failed" if trial.score is None else f"{trial.score:.4f}",
                *(_cell(values[key], space.defaults[key]) for key in space.dimensions),
            ]
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _cell(value: object, default: object) -> str:
    if isinstance(default, bool):
        return "true" if value else "false"
    return f"{value:.3g}" if isinstance(value, float) else str(value)
