"""Reading the training texts with a pretrained encoder, for as long as there is time."""

import math
import time
from typing import TextIO

import numpy as np

from ssvae.base.chunks import chunks
from ssvae.base.wording import counted
from ssvae.features.encoder.cache import CachedEncoder
from ssvae.settings.tree import resolved
from ssvae.training.auto.context import FitContext
from ssvae.training.auto.pool import texts_at
from ssvae.training.devices import now
from ssvae.training.progress_bar import ProgressBar
from ssvae.training.schedule import part_way

# A large chunk has enough texts of each length to fill its batches.
CHUNK_SECONDS, MIN_CHUNK_ROWS = 2.0, 16
# Of the time that is left.
ENCODING_AT_MOST = 0.6


def encode_texts(context: FitContext) -> tuple[CachedEncoder, np.ndarray] | None:
    """The encoder, if there is one, and `(texts, layers, width)` in the order of `CrossFit`."""
    settings, corpus = context.settings, context.task.corpus
    if (name := settings.named_encoder) is None:
        return None
    encoder = CachedEncoder.pretrained(
        name, settings.auto.prefix, settings.auto.layers, settings.auto.int8
    )
    encoder = encoder.knowing(corpus.encoded)
    positions = context.pool.positions[: settings.auto.encoded_rows]
    unlabeled = texts_at(resolved(corpus.unlabeled_texts), positions)
    # Workers' caches differ, so each reads by its own clock.
    deadline = part_way(context.deadline, ENCODING_AT_MOST) + time.monotonic() - now()
    vectors = read_texts(encoder, corpus.clean_labeled_texts, unlabeled, deadline, context.stream)
    return encoder, np.concatenate([vectors, encoder.layers(context.class_texts.texts)])


def read_texts(
    encoder: CachedEncoder,
    labeled: list[str],
    unlabeled: list[str],
    deadline: float,
    stream: TextIO | None,
) -> np.ndarray:
    """The vectors of every labelled text, and then of as many unlabelled ones as time allows."""
    encoder = encoder.knowing(encoder.found(labeled + unlabeled))
    needed, optional = encoder.missing(labeled), encoder.missing(unlabeled)
    if not (needed or optional):
        return encoder.layers(labeled + unlabeled)
    seconds_each = encoder.seconds_a_text(needed + optional)
    started = time.monotonic()
    affordable = max(deadline - started, 0) / seconds_each - len(needed)
    planned = len(needed) + int(np.clip(affordable, 0, len(optional)))
    if stream is not None:
        cached = len(set(labeled + unlabeled)) - len(set(needed + optional))
        print(
            f"The encoder will read {counted(len(needed), 'labelled text')} and "
            f"{planned - len(needed):,} unlabelled, in about "
            f"{counted(math.ceil(planned * seconds_each / 60), 'minute')}; {cached:,} are cached.",
            file=stream,
        )

    new, done, vectors = set(needed + optional), 0, list[np.ndarray]()
    with ProgressBar("encoding", stream) as bar:
        for must_read, texts in ((True, labeled), (False, unlabeled)):
            for chunk in chunks(texts, max(int(CHUNK_SECONDS / seconds_each), MIN_CHUNK_ROWS)):
                cost = len(new.intersection(chunk))
                is_late = cost and time.monotonic() + cost * seconds_each > deadline
                if is_late and vectors and not must_read:
                    break
                vectors.append(encoder.layers(chunk))
                done += cost
                bar.move_to(done / max(planned, 1))
        bar.move_to(1.0)
    return np.concatenate(vectors)
