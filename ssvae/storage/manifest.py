"""The index of a model's folder. Reading it needs no TensorFlow."""

import hashlib
import json
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, StringConstraints, ValidationError

from ssvae.base.errors import InputError
from ssvae.data.relabeling import renamed_classes
from ssvae.models.abilities import Ability, require
from ssvae.models.record import Record
from ssvae.runtime.cleaner import Cleaner
from ssvae.settings.tree import Settings
from ssvae.storage import format_1, format_2

MANIFEST_NAME = "manifest.json"
FORMAT_VERSION = 3

# A file's name begins with the digest of its content: see `save_model`.
PartName = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{12}\.[a-z0-9._]+$")]


class Parts(BaseModel):
    vocabulary: PartName
    record: PartName
    structure: PartName | None
    weights: dict[str, PartName]
    fingerprints: dict[str, str] = {}  # of the values in each frozen part
    rules: PartName | None = None
    scores: PartName | None = None
    classes: PartName | None = None  # what `--classes` gave, as a table to give it again
    cleaner: PartName | None = None
    runtime: PartName | None = None  # this and the next answer with no TensorFlow
    arrays: PartName | None = None

    def names(self) -> set[str]:
        return {
            self.vocabulary,
            self.record,
            *filter(None, [self.structure, self.rules, self.scores, self.classes, self.cleaner]),
            *filter(None, [self.runtime, self.arrays]),
            *self.weights.values(),
        }


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    tokenizer_version: int
    classes: list[str]
    multi_label: bool
    abilities: list[Ability]
    files: Parts
    settings: Settings
    classifier: dict[str, Any] | None  # the Keras config of a user's own classifier


def read_manifest(folder: Path, needed: Ability | None = None) -> Manifest:
    """Of any format so far. Raises InputError if the model lacks the `needed` ability."""
    path = folder / MANIFEST_NAME
    if not path.is_file():
        reason = f"it has no {MANIFEST_NAME}" if folder.exists() else "no such folder"
        raise InputError(f"{folder} is not a model: {reason}")
    try:
        content = json.loads(path.read_bytes())
        is_newer = content["format_version"] > FORMAT_VERSION
        if content["format_version"] == 1:
            content = format_1.manifest(content)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged, or is not a model's manifest") from error
    if is_newer:
        raise InputError(f"{folder} was saved by a newer version of ssvae; upgrade to open it")
    try:
        manifest = Manifest.model_validate(content)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        raise InputError(
            f"{path} is damaged, or from a newer version of ssvae ({key}: {problem['msg']})"
        ) from error
    if needed is not None:
        require(needed, manifest.abilities, folder)
    return manifest


def digest(path: Path) -> str:
    content = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            content.update(block)
    return content.hexdigest()[:12]


def checked_part(folder: Path, name: str) -> Path:
    """The path of a file that the manifest names, once it is known to be intact."""
    path = folder / name
    if not path.is_file():
        raise InputError(f"the model {folder} is damaged: {name} is missing")
    if not name.startswith(digest(path)):
        raise InputError(f"the model {folder} is damaged: {name} has changed since it was saved")
    return path


def read_part(folder: Path, name: str) -> Any:
    return json.loads(checked_part(folder, name).read_bytes())


def read_record(folder: Path, manifest: Manifest) -> Record:
    content = read_part(folder, manifest.files.record)
    migration = {1: format_1.record, 2: format_2.record}.get(manifest.format_version, dict)
    return Record(**migration(content))


def read_structure(folder: Path, manifest: Manifest) -> dict[str, Any]:
    content = read_part(folder, name) if (name := manifest.files.structure) else {}
    return format_2.structure(content) if manifest.format_version == 2 else content


def read_cleaner(folder: Path, manifest: Manifest) -> Cleaner:
    """A model from before there was cleaning has none, and so reads texts as it always did."""
    return Cleaner.from_json(read_part(folder, name) if (name := manifest.files.cleaner) else {})


class Contents(NamedTuple):
    """All of a model's folder but its weights."""

    manifest: Manifest
    record: Record
    words: list[str]

    @classmethod
    def read(cls, folder: Path) -> "Contents":
        manifest = read_manifest(folder)
        words = read_part(folder, manifest.files.vocabulary)
        return cls(manifest, read_record(folder, manifest), words)

    def relabeled(self, later: Settings) -> "Contents":
        """With the names that its classes have in a model of the `later` settings."""
        relabeling = later.relabel or {}
        classes = sorted(renamed_classes(self.manifest.classes, relabeling))
        manifest = self.manifest.model_copy(update={"classes": classes})
        return self._replace(manifest=manifest, record=self.record.relabeled(relabeling))
