"""The index of a model's folder. Reading it needs no TensorFlow."""

import hashlib
import json
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, StringConstraints, ValidationError

from ssvae.base.errors import InputError
from ssvae.settings.tree import Settings

MANIFEST_NAME = "manifest.json"
FORMAT_VERSION = 1

# A file's name begins with the digest of its content: see `ssvae.storage.save_model`.
PartName = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{12}\.[a-z0-9.]+$")]


class Parts(BaseModel):
    vocabulary: PartName
    weights: PartName
    record: PartName
    encoder: PartName | None = None

    def names(self) -> set[str]:
        return set(self.model_dump(exclude_none=True).values())


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    tokenizer_version: int
    classes: list[str]
    multi_label: bool
    files: Parts
    settings: Settings
    classifier: dict[str, Any] | None  # the Keras config of a user's own classifier
    pair_count: int = 0  # the word pairs that `auto` knows
    has_network: bool = True  # `auto` leaves it out when time is short

    @property
    def vae(self) -> str | None:
        return self.settings.vae(self.multi_label) if self.has_network else None


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST_NAME
    if not path.is_file():
        reason = f"it has no {MANIFEST_NAME}" if folder.exists() else "no such folder"
        raise InputError(f"{folder} is not a model: {reason}")
    try:
        content = json.loads(path.read_bytes())
        is_newer = content["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged, or is not a model's manifest") from error
    if is_newer:
        raise InputError(f"{folder} was saved by a newer version of ssvae; upgrade to open it")
    try:
        return Manifest.model_validate(content)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        raise InputError(
            f"{path} is damaged, or from a newer version of ssvae ({key}: {problem['msg']})"
        ) from error


def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:12]


def checked_part(folder: Path, name: str) -> Path:
    """The path of a file that the manifest names, once it is known to be intact."""
    path = folder / name
    if not path.is_file():
        raise InputError(f"the model {folder} is damaged: {name} is missing")
    if not name.startswith(digest(path)):
        raise InputError(f"the model {folder} is damaged: {name} has changed since it was saved")
    return path


def read_record(folder: Path, manifest: Manifest) -> dict[str, Any]:
    return json.loads(checked_part(folder, manifest.files.record).read_bytes())


def learnt_texts(record: dict[str, Any]) -> frozenset[int]:
    """The `text_hash` of each labelled text that has shaped the model."""
    return frozenset(record.get("learnt", ()))
