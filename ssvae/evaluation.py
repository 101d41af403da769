"""Scores a model on examples."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from sklearn.metrics import f1_score

from ssvae.chunks import chunks
from ssvae.decisions import chosen_classes, confidences
from ssvae.errors import InputError
from ssvae.examples import Example, label_names

if TYPE_CHECKING:
    from ssvae.trained_model import TrainedModel

_CALIBRATION_BINS = 15


def evaluate(model: TrainedModel, examples: Iterable[Example]) -> dict[str, float]:
    """Streams once over `examples`. docs/commands.md defines each score.

    The labelled rows give `error`, `macro_f1`, `micro_f1` and `ece`, and `rows` counts them. A
    label that the model does not know is an error, and `unknown_label_rows` counts such rows.
    An NVDM adds `perplexity`, over all rows; with no labels, `rows` counts those.
    """
    truths: list[tuple[str, ...]] = []
    chosen, confidence, bounds = [], [], []
    rows = 0
    for chunk in chunks(examples):
        rows += len(chunk)
        if has_perplexity(model):
            bounds.append(model.word_bound([example.text for example in chunk]))
        labeled = [example for example in chunk if example.label is not None]
        if labeled and model.classes:
            predictions = model.predict([example.text for example in labeled])
            truths += [label_names(example.label) for example in labeled]
            chosen.append(chosen_classes(predictions))
            confidence.append(confidences(predictions))

    scores: dict[str, float] = {"rows": len(truths) or rows}
    if truths:
        scores |= _score(truths, model.classes, np.concatenate(chosen), np.concatenate(confidence))
    if words := sum(count for _, count in bounds):
        scores["perplexity"] = math.exp(-sum(bound for bound, _ in bounds) / words)
    elif not truths:
        missing = "words that the model knows" if bounds else "labelled rows"
        raise InputError(f"nothing to evaluate: there are no {missing}")
    return scores


def has_perplexity(model: TrainedModel) -> bool:
    return model.vae == "nvdm"


def calibration_error(confidence: np.ndarray, correct: np.ndarray) -> float:
    """The gap between confidence and accuracy, averaged over bins of equal width."""
    bins = np.minimum((confidence * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, weights=confidence - correct)).sum() / len(correct))


def _score(
    truths: Sequence[tuple[str, ...]],
    classes: Sequence[str],
    chosen: np.ndarray,
    confidence: np.ndarray,
) -> dict[str, float]:
    unknown = sorted({name for truth in truths for name in truth} - set(classes))
    column = {name: index for index, name in enumerate([*classes, *unknown])}
    expected = np.zeros((len(truths), len(column)), dtype=bool)
    for row, truth in zip(expected, truths, strict=True):
        row[[column[name] for name in truth]] = True
    chosen = np.pad(chosen, [(0, 0), (0, len(unknown))])
    correct = (chosen == expected).all(axis=1)
    # A class that is neither present nor predicted has no F1, and is left out of the mean.
    used = np.flatnonzero((chosen | expected).any(axis=0))
    macro, micro = (
        f1_score(expected, chosen, labels=used, average=average) if used.size else 1.0
        for average in ("macro", "micro")
    )
    return {
        "error": float(1 - correct.mean()),
        "macro_f1": float(macro),
        "micro_f1": float(micro),
        "ece": calibration_error(confidence, correct),
        "unknown_label_rows": int(expected[:, len(classes) :].any(axis=1).sum()),
    }
