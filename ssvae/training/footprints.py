"""The size and the speed of a model and of its student, for people who must choose one."""

import time

from ssvae.models.committee import Committee
from ssvae.models.model import Model
from ssvae.models.record import Footprint
from ssvae.settings.tree import resolved
from ssvae.storage.folder import size_of

_LEAST_SECONDS = 0.3
_FEWEST_TEXTS, _MOST_TEXTS = 16, 4096


def record_footprints(committee: Committee, texts: list[str]) -> None:
    record = resolved(committee.record.committee)
    record.full, record.small = _footprint(committee, texts), _footprint(committee.small(), texts)


def _footprint(model: Model, texts: list[str]) -> Footprint:
    size = sum(map(size_of, model.parts.values()))
    model.predict(texts[:1])  # builds the graph
    count, seconds = _FEWEST_TEXTS // 4, 0.0
    while seconds < _LEAST_SECONDS and count < _MOST_TEXTS:
        count *= 4
        batch = [texts[index % len(texts)] for index in range(count)]
        started = time.monotonic()
        model.predict(batch)
        seconds = time.monotonic() - started
    return Footprint(megabytes=size / 1e6, texts_a_second=count / max(seconds, 1e-6))
