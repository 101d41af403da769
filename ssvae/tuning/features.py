"""The rows and the sentence vectors that all of a search's trials share.

They are read before the first trial, for a share of the search's minutes. So the search ends on
time from a cold cache, and no trial wins by having seen more texts than another.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import TextIO

import numpy as np
from pydantic import BaseModel

from ssvae.base.chunks import chunks
from ssvae.base.files import locked, replacing
from ssvae.base.wording import counted
from ssvae.features.encoder.cache import CachedEncoder
from ssvae.settings.tree import NO_ENCODER, Settings, resolved
from ssvae.training.auto.pool import pool_order, texts_at
from ssvae.training.corpus import Corpus
from ssvae.training.progress_bar import ProgressBar
from ssvae.tuning.scoring import with_rows
from ssvae.tuning.space import ENCODER, LAYERS, Space

SHARE_OF_MINUTES = 0.5
# Another encoder is tried only if it leaves time for the labels and this many unlabelled texts.
MIN_POOL = 500
# So many are read whatever it takes, since fewer could not tell trials apart.
MIN_LABELS = 300
CHUNK_ROWS = 64
_PLAN = "rows.json"

Vectors = dict[str, np.ndarray]  # `(layers, width)`, by cleaned text
Encoders = dict[tuple[str, int], CachedEncoder]  # by name and number of layers


class Plan(BaseModel):
    """It is stored, so that workers and a resumed search have the same rows."""

    encoders: list[str]
    rows: int  # of the labelled texts, and then of the unlabelled ones


@dataclass(frozen=True)
class Features:
    corpus: Corpus
    vectors: Mapping[tuple[str, int], Vectors]  # by the encoder and its number of layers

    def corpus_for(self, settings: Settings) -> Corpus:
        key = resolved(settings.encoder), settings.auto.layers
        return replace(self.corpus, encoded=self.vectors.get(key, {}))


def keep_features(
    corpus: Corpus, space: Space, minutes: float, folder: Path, progress: TextIO | None
) -> tuple[Features, Space]:
    """Also gives the space without the encoders that are too slow. Its encoders must be at hand."""
    usual, deadline = space.settings({}), time.monotonic() + 60 * minutes * SHARE_OF_MINUTES
    if usual.named_encoder is None:
        return Features(corpus, {}), space
    labeled = np.random.default_rng(usual.seed).permutation(len(corpus.labels))
    pool = pool_order(corpus.counts.unlabeled_rows, usual.seed)[: usual.auto.encoded_rows]
    texts = [corpus.clean_labeled_texts[row] for row in labeled]
    texts += texts_at(resolved(corpus.unlabeled_texts), pool)
    names, layers = space.choices(ENCODER), space.choices(LAYERS)
    # The sentence vector is the last of any layers, so it needs no reading of its own.
    counts = [count for count in layers if count > 1] or [1]

    def load(name: str) -> Encoders:
        loaded = {}
        for count in counts if name != NO_ENCODER else ():
            known = corpus.encoded if (name, count) == (usual.encoder, usual.auto.layers) else {}
            encoder = CachedEncoder.pretrained(name, usual.auto.prefix, count, usual.auto.int8)
            loaded[name, count] = encoder.knowing(known)
        return loaded

    with locked(folder):
        if (folder / _PLAN).exists():
            plan = Plan.model_validate_json((folder / _PLAN).read_bytes())
            encoders = {key: each for name in plan.encoders for key, each in load(name).items()}
            vectors, _ = _read(encoders, texts[: plan.rows], plan.rows, deadline, progress)
        else:
            kept, encoders = _affordable(names, load, texts[: len(labeled) + MIN_POOL], deadline)
            vectors, rows = _read(
                encoders, texts, min(len(labeled), MIN_LABELS), deadline, progress
            )
            plan = Plan(encoders=kept, rows=rows)
            with replacing(folder / _PLAN) as draft:
                draft.write_text(plan.model_dump_json())

    for name, count in product(set(plan.encoders) - {NO_ENCODER}, set(layers) - set(counts)):
        vectors[name, count] = {text: each[-1:] for text, each in vectors[name, counts[0]].items()}
    labeled, pool = np.sort(labeled[: plan.rows]), pool[: max(plan.rows - len(labeled), 0)]
    if progress is not None:
        line = f"Each trial has {counted(len(labeled), 'label')} and {len(pool):,} other texts."
        if slow := [name for name in names if name not in plan.encoders]:
            line += f" It would take more minutes to try {' or '.join(slow)}."
        print(line, file=progress, flush=True)
    return Features(with_rows(corpus, labeled, pool), vectors), space.with_encoders(plan.encoders)


def _affordable(
    names: list[str], load: Callable[[str], Encoders], texts: Sequence[str], deadline: float
) -> tuple[list[str], Encoders]:
    """The first is the default, and stays whatever it costs. The others get ever slower."""
    kept, encoders = names[:1], load(names[0])
    for name in names[1:]:
        more = encoders | load(name)
        if time.monotonic() + _seconds(more, texts) > deadline:
            break
        kept, encoders = [*kept, name], more
    return kept, encoders


def _seconds(encoders: Encoders, texts: Sequence[str]) -> float:
    missing = ((each, each.missing(texts)) for each in encoders.values())
    return sum(len(new) * each.seconds_a_text(new) for each, new in missing if new)


def _read(
    encoders: Encoders,
    texts: Sequence[str],
    least: int,
    deadline: float,
    progress: TextIO | None,
) -> tuple[dict[tuple[str, int], Vectors], int]:
    """The first texts, by every encoder, and how many. Cached ones are read past the `deadline`."""
    vectors: dict[tuple[str, int], Vectors] = {key: {} for key in encoders}
    rows = 0
    with ProgressBar("encoding", progress) as bar:
        for chunk in chunks(texts, CHUNK_ROWS):
            is_late = rows >= least and time.monotonic() > deadline
            if is_late and any(each.missing(chunk) for each in encoders.values()):
                break
            for key, encoder in encoders.items():
                vectors[key].update(zip(chunk, encoder.layers(chunk), strict=True))
            rows += len(chunk)
            bar.move_to(rows / len(texts))
        bar.move_to(1.0)
    return vectors, rows
