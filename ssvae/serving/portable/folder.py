"""What an export's folder holds. This needs no TensorFlow."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

from ssvae import runtime
from ssvae.base.errors import InputError
from ssvae.base.files import check_writable_folder
from ssvae.runtime.encoder import PIECES
from ssvae.runtime.weights import INDEX_NAME
from ssvae.serving.notices import LICENCE_FILE, NOTICE_FILE

WEIGHTS = "weights"
WEIGHT_TYPES = ("auto", "int8", "float32")
_RUNTIME, _REQUIREMENTS, _SCRIPT = "runtime", "requirements.txt", "predict.py"
_ENTRIES = (WEIGHTS, _RUNTIME, _REQUIREMENTS, _SCRIPT, LICENCE_FILE, NOTICE_FILE)
_FORMAT = "ssvae portable"


def check_exportable(has_own_classifier: bool, weights: str) -> None:
    if has_own_classifier:
        raise InputError(
            "the portable format cannot hold a Keras classifier of your own; export a SavedModel"
        )
    if weights not in WEIGHT_TYPES:
        raise InputError(f"weights must be one of {', '.join(WEIGHT_TYPES)}, not {weights!r}")


def check_destination(folder: Path) -> None:
    """Raises InputError unless an export can be written there, over nothing but an earlier one."""
    check_writable_folder(folder)
    taken = [name for name in _ENTRIES if os.path.lexists(folder / name)]
    if taken and not _is_export(folder):
        raise InputError(
            f"will not replace {folder / taken[0]}, which is not from an earlier portable export; "
            "choose another folder"
        )


def finish(draft: Path, index: dict[str, Any]) -> None:
    """Adds all but the base models' weights and the notices."""
    (draft / WEIGHTS / INDEX_NAME).write_text(json.dumps({"format": _FORMAT} | index), "ascii")
    (draft / _RUNTIME).mkdir()
    shutil.copyfile(Path(__file__).with_name(_SCRIPT), draft / _SCRIPT)
    for source in Path(runtime.__file__).parent.glob("*.py"):
        shutil.copyfile(source, draft / _RUNTIME / source.name)
    packages = ["numpy>=1.23", "google-re2>=1.1"]
    for base in index["base_models"].values():
        if base["kind"] == "encoder":
            packages.append("onnxruntime>=1.20,<2")
            if PIECES in base["arrays"]:
                packages.append("sentencepiece>=0.2")
    (draft / _REQUIREMENTS).write_text("".join(f"{each}\n" for each in packages), "ascii")


def move_into(draft: Path, folder: Path) -> None:
    """Takes the place of an earlier export, which moves into `draft`. Other files stay."""
    for name in _ENTRIES:
        if os.path.lexists(folder / name):
            (folder / name).rename(draft / f"earlier-{name}")
        (draft / name).rename(folder / name)


def megabytes_of(folder: Path) -> float:
    """Of the export alone."""
    paths = (each for name in _ENTRIES for each in [folder / name, *(folder / name).rglob("*")])
    return sum(path.stat().st_size for path in paths if path.is_file()) / 1e6


def _is_export(folder: Path) -> bool:
    try:
        return json.loads((folder / WEIGHTS / INDEX_NAME).read_bytes())["format"] == _FORMAT
    except (OSError, ValueError, KeyError, TypeError):
        return False
