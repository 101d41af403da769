"""What the grids measure of a trained model."""

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.autoencoder import autoencoder_measures
from benchmarks.tasks import Task
from ssvae.evaluation.estimate import estimate_of
from ssvae.evaluation.metrics import calibration_error
from ssvae.evaluation.scoring import evaluate
from ssvae.models.model import Model
from ssvae.models.rules import SMALL
from ssvae.models.sequence_models import SsvaeModel
from ssvae.settings.tree import resolved


def measures_of(model: Model, task: Task) -> dict[str, float]:
    cached, _ = model.through_cache()  # Many models are scored on the same texts.
    scores = evaluate(cached, task.test) | claims_of(model)
    if SMALL in model.sizes:
        scores["small_error"] = evaluate(model.small(), task.test)["error"]
    if task.strays:
        texts = [*task.strays, *(row.text for row in task.test)]
        is_known = np.arange(len(texts)) >= len(task.strays)
        scores["auroc"] = roc_auc_score(is_known, cached.predict(texts).in_scope)
    if isinstance(model, SsvaeModel):
        scores |= autoencoder_measures(model, task.test)
        scores["raw_ece"] = _uncalibrated_error(model, task)
    return scores


def _uncalibrated_error(model: Model, task: Task) -> float:
    """The calibration error that it had before its temperature."""
    found = model.predict([row.text for row in task.test]).probabilities.astype(float)
    raw = found ** resolved(model.record.run).temperature
    correct = np.take(model.classes, raw.argmax(axis=1)) == [row.label for row in task.test]
    return calibration_error(raw.max(axis=1) / raw.sum(axis=1), correct, np.ones(len(raw)))


def claims_of(model: Model) -> dict[str, float]:
    """What training told the user."""
    found = estimate_of(model.record)
    ends = found.accuracy._asdict() if found.accuracy else {}
    claimed = {f"claimed_{end}": value for end, value in ends.items()}
    return claimed | {"warned": float(bool(found.warnings))}
