"""What the grids measure of a trained model."""

import numpy as np
import tensorflow as tf
from sklearn.metrics import roc_auc_score

from benchmarks.tasks import Task
from ssvae.evaluation.estimate import estimate_of
from ssvae.evaluation.scoring import evaluate
from ssvae.features.encoder.cache import CachedEncoder
from ssvae.models.committee import Committee
from ssvae.models.members import EncoderMember
from ssvae.models.model import Model


def measures_of(model: Model, task: Task) -> dict[str, float]:
    if not isinstance(model, Committee):
        return evaluate(model, task.test) | claims_of(model)
    for member in model.members.values():
        if isinstance(member, EncoderMember):
            _read_through_cache(member)
    scores = evaluate(model, task.test)
    if model.small_ballot is not None:
        scores["small_error"] = evaluate(model.small(), task.test)["error"]
    scores |= claims_of(model)
    if task.strays:
        texts = [*task.strays, *(row.text for row in task.test)]
        is_known = np.arange(len(texts)) >= len(task.strays)
        scores["auroc"] = roc_auc_score(is_known, model.predict(texts).in_scope)
    return scores


def claims_of(model: Model) -> dict[str, float]:
    """What training told the user."""
    found = estimate_of(model.record)
    ends = found.accuracy._asdict() if found.accuracy else {}
    claimed = {f"claimed_{end}": value for end, value in ends.items()}
    return claimed | {"warned": float(bool(found.warnings))}


def _read_through_cache(member: EncoderMember) -> None:
    """Many models are scored on the same texts. Users' predictions leave nothing on disk."""
    cached = CachedEncoder(member.encoder)

    def vectors(texts: tf.Tensor) -> tf.Tensor:
        found = tf.py_function(
            lambda rows: cached([text.decode() for text in rows.numpy()]), [texts], tf.float32
        )
        return tf.ensure_shape(found, [None, cached.width])

    member.vectors = vectors
