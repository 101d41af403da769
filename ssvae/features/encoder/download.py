"""Finding an encoder's files: in a folder, in Hugging Face's cache, or on its hub."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cache
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ssvae.base.errors import InputError
from ssvae.features.encoder.pins import PINS

if TYPE_CHECKING:
    from huggingface_hub import HfFileMetadata

WEIGHTS = "model.safetensors"
# The first of these that an encoder has is the one that is read.
VOCABULARIES = ("vocab.txt", "tokenizer.json", "sentencepiece.bpe.model")
SECONDS_TO_ANSWER = 6.0
_CONFIG = "config.json"
_SENTENCE_OPTIONS = ("modules.json", "sentence_bert_config.json", "1_Pooling/config.json")
_OPTIONS = (_CONFIG, *_SENTENCE_OPTIONS, "tokenizer_config.json")
_PROMPTS = "config_sentence_transformers.json"
_SIZE_OF_OPTIONS = 500


class _Plan(NamedTuple):
    """The bytes of each file that the cache lacks, and the cache's folder if it lacks none."""

    missing: dict[str, int]
    folder: Path | None


@cache
def fetch(name: str) -> Path:
    """The encoder's folder: `name` itself, or else a download from Hugging Face."""
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import hf_hub_download

    with _as_input_error(name):
        missing, folder = _plan(name)
        revision = PINS[name].revision if name in PINS else "main"
        if folder is not None:
            return folder
        if name in PINS:
            _ask_briefly(name, revision)
        # A file gets its name only once it is whole, and the weights come last.
        for file in missing:
            hf_hub_download(name, file, revision=revision)
        return Path(hf_hub_download(name, WEIGHTS, revision=revision)).parent


def download_size(name: str) -> int:
    """The bytes that `fetch` would download: 0 for a folder, or for what is cached.

    A pinned encoder needs no network for this. Another raises `InputError` if it cannot be had.
    """
    if Path(name).is_dir():
        return 0
    with _as_input_error(name):
        return sum(_plan(name).missing.values())


def _plan(name: str) -> _Plan:
    if pin := PINS.get(name):
        sizes = dict.fromkeys(_OPTIONS, _SIZE_OF_OPTIONS)
        sizes |= {pin.vocabulary_file: pin.vocabulary_bytes, WEIGHTS: pin.weights_bytes}
        return _compared_with_cache(name, pin.revision, sizes)
    try:
        revision = _ask_briefly(name, "main").commit_hash or "main"
    except Exception:
        if (folder := _snapshot(name, "main")) and _looks_whole(folder):
            return _Plan({}, folder)
        raise
    return _compared_with_cache(name, revision, _sizes_on_hub(name))


def _compared_with_cache(name: str, revision: str, sizes: dict[str, int]) -> _Plan:
    folder = _snapshot(name, revision)
    missing = {file: size for file, size in sizes.items() if not (folder and _has(folder, file))}
    return _Plan(missing, None if missing else folder)


def _snapshot(name: str, revision: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(name, _CONFIG, revision=revision)
    return Path(found).parent if isinstance(found, str) else None


def _has(folder: Path, file: str) -> bool:
    return (folder / file).is_file()


def _looks_whole(folder: Path) -> bool:
    """With no hub to list the files. A plain transformer has no sentence options at all."""
    return (
        _has(folder, WEIGHTS)
        and any(_has(folder, file) for file in VOCABULARIES)
        and len({_has(folder, file) for file in _SENTENCE_OPTIONS}) == 1
    )


def _sizes_on_hub(name: str) -> dict[str, int]:
    from huggingface_hub import get_hf_file_metadata, hf_hub_url
    from huggingface_hub.utils import HfHubHTTPError

    def first_of(*files: str) -> dict[str, int]:
        for file in files:
            try:
                return {file: get_hf_file_metadata(hf_hub_url(name, file)).size or 0}
            except HfHubHTTPError as error:
                if getattr(error.response, "status_code", None) != HTTPStatus.NOT_FOUND:
                    raise
        return {}

    if not (weights := first_of(WEIGHTS)):
        raise ValueError(f"it has no {WEIGHTS}")
    sizes: dict[str, int] = {}
    for file in (*_OPTIONS, _PROMPTS):
        sizes |= first_of(file)
    return sizes | first_of(*VOCABULARIES) | weights


def _ask_briefly(name: str, revision: str) -> "HfFileMetadata":
    """Whether the hub answers. A download would retry a dead network for minutes."""
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url

    if constants.HF_HUB_OFFLINE:
        raise ConnectionError("HF_HUB_OFFLINE is set")
    answer: Future[HfFileMetadata] = Future()

    def ask() -> None:
        try:
            url = hf_hub_url(name, _CONFIG, revision=revision)
            answer.set_result(get_hf_file_metadata(url, timeout=SECONDS_TO_ANSWER))
        except Exception as error:
            answer.set_exception(error)

    # The timeout covers neither the look-up of the host nor the sum over its addresses.
    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    thread.join(SECONDS_TO_ANSWER)
    if not answer.done():
        raise TimeoutError(f"Hugging Face gave no answer in {SECONDS_TO_ANSWER:g} seconds")
    return answer.result()


@contextmanager
def _as_input_error(name: str) -> Iterator[None]:
    try:
        yield
    # Versions of huggingface_hub use different HTTP clients, whose errors share no other base.
    except Exception as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        what = "is not cached" if name in PINS else "is not a folder"
        raise InputError(
            f"the encoder {name!r} {what}, and could not be downloaded: {cause}"
        ) from error
