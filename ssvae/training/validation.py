"""Watching a run: its error on held-out rows, and whether it still improves."""

import math
from typing import Any

import numpy as np

from ssvae.trained_model import TrainedModel
from ssvae.training.labeled_rows import LabeledRows

# A loss, in nats, must fall by this much to count as an improvement.
LEAST_IMPROVEMENT = {"validation_error": 1e-9, "classification_loss": 0.01, "word_loss": 0.01}
# With fewer rows, the best of many checks is mostly the luckiest.
FEWEST_ROWS_TO_CHOOSE_BY = 100


def error_on(model: TrainedModel, rows: LabeledRows) -> float:
    """The share of wrong rows; for a multi-label model, 1 - micro F1."""
    probabilities, selected = model.predict_ids(rows.token_ids)
    if selected is None:
        return float(np.mean(probabilities.argmax(axis=1) != rows.targets))
    return float(np.sum(selected != rows.targets) / max(selected.sum() + rows.targets.sum(), 1))


class Plateau:
    """Tells when `patience` checks in a row have improved nothing."""

    def __init__(self, patience: int) -> None:
        self.patience = patience
        self.best = dict.fromkeys(LEAST_IMPROVEMENT, math.inf)
        self.idle_checks = 0

    def reached(self, check: dict[str, Any]) -> bool:
        self.idle_checks += 1
        for name, least in LEAST_IMPROVEMENT.items():
            if check.get(name) is not None and check[name] < self.best[name] - least:
                self.best[name] = check[name]
                self.idle_checks = 0
        return self.idle_checks >= self.patience


class BestWeights:
    """Remembers the weights with the lowest validation error."""

    def __init__(self, model: TrainedModel, validation_rows: int) -> None:
        self.network = model.network
        self.validation_rows = validation_rows
        self.error = math.inf
        self.weights: list[np.ndarray] = []

    def offer(self, error: float) -> None:
        if self.validation_rows >= FEWEST_ROWS_TO_CHOOSE_BY and error < self.error:
            self.error, self.weights = error, self.network.get_weights()

    def restore_if_clearly_better(self, error: float) -> float:
        """Go back if `error` is more than a standard error above the best. Return the one kept."""
        if error - self.error <= math.sqrt(error * (1 - error) / self.validation_rows):
            return error
        self.network.set_weights(self.weights)
        return self.error
