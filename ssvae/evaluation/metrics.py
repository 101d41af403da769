"""The scores of a set of answers. docs/commands.md defines each."""

from typing import Any

import numpy as np
from sklearn.metrics import f1_score

from ssvae.models.answers import NO_CLASS, Answers

CALIBRATION_BINS = 15


def f1_of_counts(hits: Any, labels: Any) -> Any:
    """`labels` counts the chosen ones and the true ones. With none of either, nothing is wrong."""
    return np.where(labels > 0, 2 * hits / np.maximum(labels, 1), 1.0)


def counts_by_row(chosen: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The two arguments of `f1_of_counts`, `(2, rows)`, from masks of `(rows, classes)`."""
    return np.array([(chosen & expected).sum(axis=1), chosen.sum(axis=1) + expected.sum(axis=1)])


def micro_f1(chosen: np.ndarray, expected: np.ndarray) -> float:
    """With one label and one answer a row, this is the accuracy."""
    return float(f1_of_counts(*counts_by_row(chosen, expected).sum(axis=1)))


def scores_of(answers: Answers) -> dict[str, float]:
    chosen, expected = answers.chosen, answers.expected
    # A class that is neither present nor predicted has no F1, and is left out of the mean.
    used = np.flatnonzero((chosen | expected).any(axis=0) & (np.array(answers.classes) != NO_CLASS))
    macro, weights = 1.0, answers.shares
    if used.size:
        macro = f1_score(
            expected, chosen, labels=used, average="macro", sample_weight=answers.weights
        )
    answered = answers.answered
    return {
        "error": float(np.average(~answers.correct, weights=answers.weights)),
        "macro_f1": float(macro),
        "micro_f1": micro_f1(chosen, expected),
        "ece": calibration_error(
            answers.confidence[answered], answers.correct[answered], weights[answered]
        ),
    }


def calibration_bins(confidence: np.ndarray, count: int = CALIBRATION_BINS) -> np.ndarray:
    return np.minimum((confidence * count).astype(int), count - 1)


def calibration_error(confidence: np.ndarray, correct: np.ndarray, weights: np.ndarray) -> float:
    """The gap between confidence and accuracy, averaged over bins of equal width."""
    gaps = np.bincount(calibration_bins(confidence), weights * (confidence - correct))
    return float(np.abs(gaps).sum() / (weights.sum() or 1))
