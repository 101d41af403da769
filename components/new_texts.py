"""The check of `ssvae monitor` on the new texts, and how much of its finding still holds."""

import heapq
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from ssvae.clustering.novelty import knows_usual
from ssvae.data.examples import text_hash
from ssvae.models.model import Model
from ssvae.monitoring.check import check
from ssvae.storage.folder import load_model
from ssvae.suggesting.cached import read_texts
from ssvae.suggesting.misfits import misfits

# Training may not have had time to encode them, and a quarter of new ones shows in far fewer.
MAX_TEXTS = 2000


class NewTexts(BaseModel):
    lines: list[str]  # the monitor's
    is_stale: bool
    uncovered: float  # the share of the texts that fits no class of the new model either


def check_new_texts(
    served: Path, candidate: Path, texts: Iterable[str], labeled: list[str]
) -> NewTexts | None:
    """`labeled` are all the labelled texts. None if there is nothing to check, or to check with.

    The model in service checks them, since the new one has grown used to the texts that it read.
    """
    if not (sample := _sample(texts)):
        return None
    model = load_model(served)
    if not (knows_usual(model) or knows_usual(model := load_model(candidate))):
        return None
    health = check(model, sample)
    uncovered = health.new_share * health.is_stale
    if uncovered and not set(model.record.learnt).issuperset(map(text_hash, labeled)):
        del model  # It may have a large encoder.
        uncovered = min(uncovered, _share_of_misfits(load_model(candidate), sample, labeled))
    return NewTexts(lines=health.lines(), is_stale=health.is_stale, uncovered=uncovered)


def _sample(texts: Iterable[str]) -> list[str]:
    return heapq.nsmallest(MAX_TEXTS, filter(str.strip, texts), key=text_hash)


def _share_of_misfits(model: Model, texts: list[str], labeled: list[str]) -> float:
    """Those in clusters that the new labels have not reached, as `ssvae suggest` finds them."""
    learnt = set(model.record.learnt)
    if not (pool := [text for text in texts if text_hash(text) not in learnt]):
        return 0.0
    predictions, text_map = read_texts(model, pool + _sample(labeled))
    found = misfits(model, predictions.take(np.arange(len(pool))), text_map)
    return sum(len(cluster.rows) for cluster, _ in found) / len(texts)
