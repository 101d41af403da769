"""Settling which pretrained encoder a run has. This is the one step that may download."""

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, TextIO

from ssvae.base.errors import InputError
from ssvae.features.encoder.choice import choose_encoder
from ssvae.features.encoder.download import download_size, fetch
from ssvae.features.encoder.spec import read_spec
from ssvae.settings.tree import AUTO_ENCODER, NO_ENCODER, USUAL_MINUTES, Settings

if TYPE_CHECKING:
    from ssvae.training.corpus import Corpus


def with_encoder(
    settings: Settings, sample: Sequence[str], labeled: int, unlabeled: int, stream: TextIO | None
) -> Settings:
    """Resolved settings whose encoder is on this machine, or is none. `sample` is some texts."""
    if name := settings.named_encoder:
        _obtain(name, settings, "", stream)
    if settings.encoder != AUTO_ENCODER:
        return settings
    unlabeled = 0 if settings.supervised else min(unlabeled, settings.auto.encoded_rows)
    name, reason = choose_encoder(sample, labeled, unlabeled, settings.minutes or USUAL_MINUTES)
    try:
        _obtain(name, settings, f"The encoder is {name}, because {reason}.", stream)
    except InputError as error:
        name, message = NO_ENCODER, f"Going on without an encoder, which costs accuracy: {error}"
        if stream is None:
            warnings.warn(message, stacklevel=2)
        else:
            print(message, file=stream, flush=True)
    return settings.model_copy(update={"encoder": name})


def with_encoder_for(corpus: "Corpus", settings: Settings, stream: TextIO | None) -> Settings:
    if settings.encoder == NO_ENCODER:
        return settings
    rows = len(corpus.labels), corpus.counts.unlabeled_rows
    return with_encoder(settings, corpus.some_texts(), *rows, stream)


def _obtain(name: str, settings: Settings, opening: str, stream: TextIO | None) -> None:
    if size := download_size(name):
        opening = opening or f"The encoder is {name}."
        opening += f" It needs a download of {size / 1e6:,.0f} MB from Hugging Face."
    if opening and stream is not None:
        print(opening, file=stream, flush=True)
    fetch(name)
    read_spec(name, settings.auto.prefix)
