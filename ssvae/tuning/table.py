"""A search's trials, as a table for the terminal."""

from collections.abc import Iterable
from math import inf

from keras_tuner.engine.trial import Trial

from ssvae.tuning.hypermodel import WHOLE_EFFORT, effort_of
from ssvae.tuning.space import Space


def table_of(trials: Iterable[Trial], winner: Trial, space: Space) -> str:
    """The `winner` first, and then the best whole trials."""

    def rank(trial: Trial) -> tuple[bool, int, float]:
        score = inf if trial.score is None else trial.score
        return trial is not winner, -effort_of(trial.hyperparameters), score

    rows = [["trial", "effort", "Brier score", "changes"]]
    for trial in sorted(trials, key=rank):
        number, values = int(trial.trial_id) + 1, trial.hyperparameters.values
        rows.append(
            [
                "1 (defaults)" if number == 1 else str(number),
                f"{effort_of(trial.hyperparameters) / WHOLE_EFFORT:.0%}",
                "none" if trial.score is None else f"{trial.score:.4f}",
                " ".join(
                    f"{key}={_cell(values[key], default)}"
                    for key, default in space.defaults.items()
                    if values[key] != default
                ),
            ]
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _cell(value: object, default: object) -> str:
    if isinstance(default, bool):
        return "true" if value else "false"
    return f"{value:.3g}" if isinstance(value, float) else str(value)
