"""Reading the training texts with a pretrained encoder, for as long as there is time."""

import math
import time
from typing import TextIO

import numpy as np

from ssvae.base.chunks import chunks
from ssvae.base.wording import counted
from ssvae.features.encoder.cache import CachedEncoder
from ssvae.training.progress_bar import ProgressBar

CHUNK_ROWS = 64
TIMED_ROWS = 16


def read_texts(
    encoder: CachedEncoder,
    labeled: list[str],
    unlabeled: list[str],
    deadline: float,
    stream: TextIO | None,
) -> np.ndarray:
    """The vectors of every labelled text, and then of as many unlabelled ones as time allows."""
    needed, optional = encoder.missing(labeled), encoder.missing(unlabeled)
    seconds_each = _seconds_a_text(encoder, needed + optional)
    started = time.monotonic()
    affordable = max(deadline - started, 0) / seconds_each - len(needed)
    planned = len(needed) + int(np.clip(affordable, 0, len(optional)))
    if stream is not None:
        cached = len(set(labeled + unlabeled)) - len(set(needed + optional))
        print(
            f"The encoder will read {counted(len(needed), 'labelled text')} and "
            f"{planned - len(needed):,} unlabelled, in about "
            f"{counted(math.ceil(planned * seconds_each / 60), 'minute')}; {cached:,} are cached. "
            f"It adds {1000 * seconds_each:.0f} ms to each prediction.",
            file=stream,
        )

    new, done, vectors = set(needed + optional), 0, list[np.ndarray]()
    with ProgressBar("encoding", stream) as bar:
        for must_read, texts in ((True, labeled), (False, unlabeled)):
            for chunk in chunks(texts, CHUNK_ROWS):
                cost = len(new.intersection(chunk))
                is_late = cost and time.monotonic() + cost * seconds_each > deadline
                if is_late and vectors and not must_read:
                    break
                vectors.append(encoder(chunk))
                done += cost
                bar.move_to(done / max(planned, 1))
        bar.move_to(1.0)
    return np.concatenate(vectors)


def _seconds_a_text(encoder: CachedEncoder, texts: list[str]) -> float:
    """Timed on a sample of `texts`, after a first call that builds the graph."""
    encoder.encode([""])
    sample = texts[:: max(len(texts) // TIMED_ROWS, 1)] or [""]
    started = time.monotonic()
    encoder.encode(sample)
    return (time.monotonic() - started) / len(sample)
