"""The size and the speed of a model and of its student, for people who must choose one."""

import time

from ssvae.features.encoder.cache import CachedEncoder
from ssvae.models.ensemble import Ensemble
from ssvae.models.model import Model, as_tensor
from ssvae.models.record import Footprint
from ssvae.settings.tree import resolved
from ssvae.storage.folder import size_of


def record_footprints(ensemble: Ensemble, encoder: CachedEncoder, texts: list[str]) -> None:
    """The student is timed without its graph, which would take longer to trace than to train."""
    small, started = ensemble.small(), time.monotonic()
    small.score(as_tensor(texts))
    seconds = (time.monotonic() - started) / len(texts)

    def footprint(model: Model, seconds: float) -> Footprint:
        size = sum(map(size_of, model.parts.values()))
        return Footprint(megabytes=size / 1e6, texts_a_second=1 / max(seconds, 1e-9))

    record = resolved(ensemble.record.ensemble)
    exact = CachedEncoder(encoder.encoder)  # as `predict` runs it
    record.full = footprint(ensemble, seconds + exact.seconds_a_text(texts))
    record.small = footprint(small, seconds)
