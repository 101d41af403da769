"""Hashes of what TFX's cache cannot see: the files behind a path, the code behind a name."""

import hashlib
from collections.abc import Iterable, Sequence
from importlib import metadata, resources
from itertools import chain
from pathlib import Path

from ssvae.data.reading.paths import files_in

_PACKAGES = ("keras_models", "ssvae", "ssvae_tfx.components", "ssvae_tfx.pipeline")
_LIBRARIES = ("keras", "tensorflow", "tensorflow-text", "tensorflow-probability", "tfx")


def hash_files(paths: Iterable[Path]) -> str:
    """A hash of the files' contents, in order."""
    whole = hashlib.sha256()
    for path in chain.from_iterable(files_in(each) if each.is_dir() else [each] for each in paths):
        part = hashlib.sha256()
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                part.update(block)
        whole.update(part.digest())
    return whole.hexdigest()


def hash_data(paths: Sequence[Path]) -> str:
    """In a folder of texts, the names are the labels."""
    names = [file.relative_to(path) for path in paths if path.is_dir() for file in files_in(path)]
    return hashlib.sha256(ascii((hash_files(paths), names)).encode()).hexdigest()


def hash_folder(folder: Path, pattern: str = "*") -> str:
    return hash_files(sorted(path for path in folder.rglob(pattern) if path.is_file()))


def hash_code() -> str:
    """A hash of this project's source, and of the versions of the libraries that shape a model."""
    parts = [hash_folder(Path(str(resources.files(name))), "*.py") for name in _PACKAGES]
    parts += map(metadata.version, _LIBRARIES)
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()
