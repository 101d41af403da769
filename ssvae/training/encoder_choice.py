"""Settling which pretrained encoder a run has. This is the one step that may download."""

import shutil
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, TextIO

from ssvae.base.errors import InputError
from ssvae.features.encoder import download
from ssvae.features.encoder.choice import choose_encoder, closest_encoder
from ssvae.features.encoder.spec import read_spec
from ssvae.settings.tree import AUTO_ENCODER, DEFAULT_MINUTES, NO_ENCODER, Settings

if TYPE_CHECKING:
    from ssvae.training.corpus import Corpus


class Settled(NamedTuple):
    settings: Settings  # whose encoder is on this machine, or is none
    warnings: list[str]  # for the model's record, if that is not the encoder that was chosen


def with_encoder(
    settings: Settings, sample: Sequence[str], labeled: int, unlabeled: int, stream: TextIO | None
) -> Settled:
    """`settings` are resolved, and `sample` is some of the texts."""
    if name := settings.named_encoder:
        obtain(name, settings, "", stream)
    if settings.encoder != AUTO_ENCODER:
        return Settled(settings, [])
    unlabeled = 0 if settings.supervised else min(unlabeled, settings.auto.encoded_rows)
    minutes = settings.minutes or DEFAULT_MINUTES
    name, reason = choose_encoder(sample, labeled, unlabeled, minutes, _has_gpu())
    found = []
    try:
        obtain(name, settings, f"The encoder is {name}, because {reason}.", stream)
    except download.DownloadError as error:
        name, warning = _fall_back(name, error)
        found.append(warning)
        message = f"Going on {'without an encoder' if name == NO_ENCODER else f'with {name}'}"
        warn(f"{message}, which may cost accuracy: {error}", stream)
    return Settled(settings.model_copy(update={"encoder": name}), found)


def with_encoder_for(corpus: "Corpus", settings: Settings, stream: TextIO | None) -> Settled:
    if settings.encoder == NO_ENCODER:
        return Settled(settings, [])
    rows = len(corpus.labels), corpus.counts.unlabeled_rows
    return with_encoder(settings, corpus.some_texts(), *rows, stream)


def obtain(name: str, settings: Settings, opening: str, stream: TextIO | None) -> None:
    if size := download.download_size(name):
        opening = opening or f"The encoder is {name}."
        opening += f" It needs a download of {size / 1e6:,.0f} MB from Hugging Face."
    if opening and stream is not None:
        print(opening, file=stream, flush=True)
    read_spec(name, settings.auto.prefix)  # One that cannot be run is refused before its weights.
    download.fetch(name)


def warn(message: str, stream: TextIO | None) -> None:
    if stream is None:
        warnings.warn(message, stacklevel=3)
    else:
        print(message, file=stream, flush=True)


def _has_gpu() -> bool:
    """Without NVIDIA's driver, the answer need not wait for TensorFlow to load."""
    if not shutil.which("nvidia-smi"):
        return False
    import tensorflow as tf

    return bool(tf.config.get_visible_devices("GPU"))


def _fall_back(wanted: str, error: download.DownloadError) -> tuple[str, str]:
    """An encoder, and a warning. That is passed on with the model, so it quotes no error."""
    if cached := download.cached_pins():
        name = closest_encoder(wanted, cached)
        return name, (
            f"The encoder {wanted} could not be downloaded, so the model has {name}, which was "
            "cached. That may cost accuracy: train again when the download works."
        )
    if isinstance(error, download.NoConnectionError):
        return NO_ENCODER, (
            f"The model has no encoder, since there was no connection to download {wanted}. "
            "That costs accuracy: train again with a connection, or give --encoder a folder."
        )
    raise InputError(
        f"{error}. Try again, give --encoder a folder, or train a less accurate model with "
        "--encoder none"
    ) from error
