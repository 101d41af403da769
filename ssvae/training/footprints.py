"""The size and the speed of a model and of its student, for people who must choose one."""

import time

from ssvae.features.encoder.cache import CachedEncoder
from ssvae.features.encoder.text_encoder import TextEncoder
from ssvae.models.ensemble import Ensemble
from ssvae.models.model import Model, as_tensor
from ssvae.models.record import Footprint
from ssvae.settings.tree import resolved
from ssvae.storage.folder import size_of


def record_footprints(
    ensemble: Ensemble, encoder: CachedEncoder, fine_tuned: TextEncoder | None, texts: list[str]
) -> None:
    """The student is timed without its graph, which would take longer to trace than to train."""
    small, started = ensemble.small(), time.monotonic()
    small.score(as_tensor(texts))
    seconds = (time.monotonic() - started) / len(texts)

    def footprint(model: Model, seconds: float) -> Footprint:
        size = sum(map(size_of, model.parts.values()))
        return Footprint(megabytes=size / 1e6, texts_a_second=1 / max(seconds, 1e-9))

    record = resolved(ensemble.record.ensemble)
    encoders = [encoder.in_float32(), *([CachedEncoder(fine_tuned)] if fine_tuned else [])]
    record.full = footprint(
        ensemble, seconds + sum(each.seconds_a_text(texts) for each in encoders)
    )
    record.small = footprint(small, seconds)
