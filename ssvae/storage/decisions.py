"""A folder's rules, and the held-out scores that new ones are chosen by. Needs no TensorFlow."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from ssvae.base.errors import InputError
from ssvae.models.rules import Rule
from ssvae.models.scored import Scored
from ssvae.storage.manifest import Manifest, checked_part, read_manifest

_FROZEN = "frozen"
RULEBOOK = TypeAdapter(dict[str, list[Rule]])


def stored_rules(folder: Path) -> dict[str, list[Rule]]:
    """Empty if there is no model. Damaged rules are an error, or they would be lost unseen."""
    try:
        manifest = read_manifest(folder)
    except InputError:
        return {}
    try:
        return read_rulebook(folder, manifest)
    except InputError as error:
        raise InputError(f"{error}; `ssvae threshold --reset` removes its rules") from error


def read_rulebook(folder: Path, manifest: Manifest) -> dict[str, list[Rule]]:
    """The rules of each size."""
    name = manifest.files.rules
    return RULEBOOK.validate_json(checked_part(folder, name).read_bytes()) if name else {}


def read_scored(folder: Path, manifest: Manifest) -> tuple[dict[str, Scored], Scored | None]:
    """Of each size; and of the model before it was fine-tuned, if it was."""
    if manifest.files.scores is None:
        return {}, None
    by_size: dict[str, dict[str, np.ndarray]] = {}
    with np.load(checked_part(folder, manifest.files.scores), allow_pickle=False) as arrays:
        for key, array in arrays.items():
            size, field = key.split(".")
            by_size.setdefault(size, {})[field] = array
    scored = {size: Scored(**fields) for size, fields in by_size.items()}
    frozen = scored.pop(_FROZEN, None)
    return scored, frozen


def write_scored(path: Path, by_size: Mapping[str, Scored], frozen: Scored | None) -> None:
    by_size = {**by_size, **({_FROZEN: frozen} if frozen else {})}
    arrays = {
        f"{size}.{field}": array
        for size, scored in by_size.items()
        for field, array in scored._asdict().items()
        if array is not None
    }
    np.savez_compressed(path, **arrays)
