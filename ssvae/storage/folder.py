"""Saves and loads a model's folder. docs/serving.md describes the format.

TensorFlow is imported only inside the functions, so that a bad path is reported at once.
"""

from __future__ import annotations

import hashlib
import json
import math
import re
import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ssvae.base.errors import InputError
from ssvae.base.files import check_writable_folder, locked, scratch_folder
from ssvae.base.forks import check_not_forked
from ssvae.base.temporary import HIDDEN_PREFIX, clear_abandoned
from ssvae.models.abilities import Ability
from ssvae.models.predictor import Predictor
from ssvae.models.rules import FAST, SMALL, Rule, of_student
from ssvae.storage.decisions import (
    RULEBOOK,
    read_rulebook,
    read_scored,
    write_scored,
)
from ssvae.storage.manifest import (
    FORMAT_VERSION,
    MANIFEST_NAME,
    Contents,
    Manifest,
    Parts,
    checked_part,
    digest,
    read_cleaner,
    read_manifest,
    read_structure,
)
from ssvae.storage.runtime_part import read_predictor, write_runtime_part

if TYPE_CHECKING:
    import keras

    from ssvae.models.model import Basis, Model

REPORT_NAME = "report.html"
_HDF5_OVERHEAD = 2_000_000
_WORTH_A_GPU, _WORTH_A_GRAPH = 100_000, 10_000_000  # characters
_PART = re.compile(
    r"[0-9a-f]{12}\."
    r"((vocabulary|record|structure|encoder|rules|runtime|classes|cleaner)\.json"
    r"|scores\.npz|arrays\.bin|\w+\.weights\.h5)"
)


def check_destination(path: str | Path) -> None:
    """Raises InputError unless `path` is new, an empty folder or a model, and can be written."""
    folder = Path(path)
    check_writable_folder(folder)
    # A first save that was cut off leaves parts and no manifest.
    if any(not _is_part(path) for path in folder.glob("[!.]*")):
        try:
            read_manifest(folder)
        except InputError as error:
            raise InputError(f"will not write to a folder that is in use ({error})") from error


def save_model(
    model: Model, path: str | Path, revise: Callable[[Model], Model] | None = None
) -> None:
    """Writes `model` to the folder `path`, in place of any model that is there.

    Files are named after their content, so the new ones lie beside the old until one rename
    swaps the manifest. A failure at any point leaves a whole model, and other files stay.

    `revise` gives the model to write instead. No other writer can change the folder meanwhile.
    """
    folder = Path(path)
    check_writable_folder(folder)
    with locked(folder):
        check_destination(folder)
        clear_abandoned(folder, HIDDEN_PREFIX)  # Of any machine: the lock keeps their saves out.
        model = revise(model) if revise else model
        with scratch_folder(folder) as scratch:
            fingerprints = _frozen_fingerprints(model)
            kept = _unchanged_parts(folder, fingerprints)
            new_names = _write(model, scratch, fingerprints, kept).files.names()
            for name in [*new_names.difference(path.name for path in kept.values()), MANIFEST_NAME]:
                (scratch / name).replace(folder / name)
            if model.report is None:
                (folder / REPORT_NAME).unlink(missing_ok=True)  # It would pass for this model's.
            else:
                (scratch / REPORT_NAME).replace(folder / REPORT_NAME)
        _keep_only(folder, new_names)


def _frozen_fingerprints(model: Model) -> dict[str, str]:
    import tensorflow as tf

    from ssvae.models.model import FROZEN

    def fingerprint(part: keras.Model) -> str:
        # In place, and several times faster than SHA-256 of a copy.
        each = [
            (tuple(weight.shape), tf.fingerprint(tf.reshape(weight, [1, -1])).numpy().tobytes())
            for weight in part.weights
        ]
        return hashlib.sha256(ascii(each).encode()).hexdigest()

    return {name: fingerprint(part) for name, part in model.parts.items() if name.endswith(FROZEN)}


def _unchanged_parts(folder: Path, fingerprints: Mapping[str, str]) -> dict[str, Path]:
    """The files in `folder` that are intact and hold these values already, by part."""
    with suppress(InputError):  # There is no model, or a damaged one.
        earlier = read_manifest(folder)
        if earlier.format_version == FORMAT_VERSION:
            return {
                name: checked_part(folder, file)
                for name, file in earlier.files.weights.items()
                if name in fingerprints
                and earlier.files.fingerprints.get(name) == fingerprints[name]
            }
    return {}


def save_rules(folder: Path, manifest: Manifest, rulebook: Mapping[str, list[Rule]]) -> None:
    """Replaces the rules alone, as safely. `manifest` is of the model that they were chosen for."""
    check_writable_folder(folder)
    if manifest.format_version == 1:
        # In its old format, an old version of ssvae would open it and ignore the rules.
        model = load_model(folder)
        _check_unchanged(folder, manifest)
        save_model(model.with_rules(rulebook), folder)
        return
    with locked(folder), scratch_folder(folder) as scratch:
        _check_unchanged(folder, manifest)
        name = _rules_part(scratch, rulebook)
        files = manifest.files.model_copy(update={"rules": name})
        _write_json(scratch / MANIFEST_NAME, manifest.model_dump() | {"files": files.model_dump()})
        for each in filter(None, [name, MANIFEST_NAME]):
            (scratch / each).replace(folder / each)
        _keep_only(folder, files.names())


def _check_unchanged(folder: Path, manifest: Manifest) -> None:
    if read_manifest(folder) != manifest:
        raise InputError(f"another run has changed {folder} meanwhile; try again")


def _keep_only(folder: Path, names: set[str]) -> None:
    for part in filter(_is_part, list(folder.iterdir())):
        if part.name not in names:
            part.unlink()


def _is_part(path: Path) -> bool:
    return bool(_PART.fullmatch(path.name))


def load_model(
    path: str | Path,
    custom_objects: Mapping[str, Any] | None = None,
    *,
    small: bool = False,
    words: list[str] | None = None,
) -> Model:
    """`custom_objects` names the classes of a user's own classifier, as it does in Keras.

    With `small`, only its student is read. `words` take the place of its vocabulary.
    """
    check_not_forked()
    folder = Path(path)
    manifest, record, own_words = Contents.read(folder)

    from ssvae.features.tokenizer import TOKENIZER_VERSION
    from ssvae.models.model import Basis

    version = manifest.tokenizer_version
    if version > TOKENIZER_VERSION:
        raise InputError(f"{folder} needs version {version} of the tokeniser; upgrade to open it")
    words, cleaner = words or own_words, read_cleaner(folder, manifest)
    basis = Basis(
        manifest.settings, manifest.classes, manifest.multi_label, words, version, cleaner
    )
    classifier = manifest.classifier and _rebuild_classifier(
        folder, manifest.classifier, custom_objects
    )
    try:
        model = _with_weights(folder, manifest, basis, classifier, small)
    except InputError:
        raise
    except (KeyError, ValueError) as error:
        raise InputError(
            f"the model {folder} is damaged: its weights do not fit its manifest"
        ) from error
    model.record = record.of_student() if small else record
    model.rulebook = read_rulebook(folder, manifest)
    model.scored, frozen = read_scored(folder, manifest)
    if small and _has_student(folder, manifest):
        model.rulebook, model.scored = of_student(model.rulebook), of_student(model.scored)
    else:
        model.frozen_scored = frozen
    if (folder / REPORT_NAME).exists():
        model.report = (folder / REPORT_NAME).read_text(encoding="utf-8", errors="replace")
    return model


def load_size(folder: Path, size: str) -> Model:
    """The model itself, its student or its cascade."""
    read_manifest(folder, Ability.SHRINK if size == SMALL else None)
    model = load_model(folder, small=size == SMALL)
    return model.fast() if size == FAST else model


def load_predictor(folder: Path, size: str, characters: float = 0) -> Predictor:
    """Whatever is soonest done with texts of so many `characters`.

    That is the runtime, unless TensorFlow would make up for its start: on a GPU, or with its
    faster tokeniser where there is no encoder to wait for.
    """
    manifest = read_manifest(folder, Ability.CLASSIFY)
    if size != SMALL and manifest.files.fingerprints:  # An encoder is the one frozen part.
        limit = _WORTH_A_GPU if shutil.which("nvidia-smi") else math.inf
    else:
        limit = _WORTH_A_GRAPH
    predictor = read_predictor(folder, manifest, size) if characters <= limit else None
    return predictor or load_size(folder, size)


def _has_student(folder: Path, manifest: Manifest) -> bool:
    return bool(read_structure(folder, manifest).get("small_combiner"))


def _with_weights(
    folder: Path, manifest: Manifest, basis: Basis, classifier: keras.Model | None, small: bool
) -> Model:
    from ssvae.models.ensemble import Ensemble
    from ssvae.models.model import FROZEN
    from ssvae.models.network_kinds import build_network_model
    from ssvae.models.scope import Scope
    from ssvae.storage.format_1_ensemble import load_ensemble

    model: Model
    if basis.settings.model != "auto":
        model = build_network_model(basis, classifier)
        if scope := read_structure(folder, manifest).get("scope"):
            model.scope = Scope(**scope)
    elif manifest.format_version == 1:
        return load_ensemble(folder, manifest, basis)
    else:
        model = Ensemble.from_structure(basis, read_structure(folder, manifest), small)
    files = manifest.files.weights
    for name, part in model.parts.items():
        # Format 2 has a base model's frozen layers in its one file, where each part finds its own.
        file = files[name if name in files else name.removesuffix(FROZEN)]
        part.load_weights(checked_part(folder, file))
    return model


def _write(
    model: Model, folder: Path, fingerprints: dict[str, str], kept: Mapping[str, Path]
) -> Manifest:
    """All but the parts that are `kept`, whose files it only names."""
    import keras

    def json_part(name: str, value: Any) -> str:
        _write_json(folder / f"{name}.json", value)
        return _name_after_content(folder / f"{name}.json")

    def weights_part(name: str, part: keras.Model) -> str:
        path = folder / f"{name}.weights.h5"
        # HDF5 crashes the process on a full disk, so a plain write finds that out first.
        path.write_bytes(bytes(size_of(part) + _HDF5_OVERHEAD))
        part.save_weights(path)
        return _name_after_content(path)

    def scores_part() -> str:
        write_scored(folder / "scores.npz", model.scored, model.frozen_scored)
        return _name_after_content(folder / "scores.npz")

    if model.report is not None:
        (folder / REPORT_NAME).write_text(model.report, encoding="utf-8")
    described = [
        {"class": name, "description": text} for name, text in model.settings.auto.classes.items()
    ]
    weights = {
        name: kept.get(name) or folder / weights_part(name, part)
        for name, part in model.parts.items()
    }
    runtime = arrays = None
    if model.can(Ability.CLASSIFY) and model.classifier is None:
        content = write_runtime_part(model, weights.values(), folder / "arrays.bin")
        runtime = json_part("runtime", content)
        arrays = _name_after_content(folder / "arrays.bin")
    manifest = Manifest(
        tokenizer_version=model.tokenizer.version,
        classes=model.classes,
        multi_label=model.multi_label,
        abilities=[ability for ability in Ability if model.can(ability)],
        files=Parts(
            vocabulary=json_part("vocabulary", model.words),
            record=json_part("record", model.record.model_dump()),
            structure=json_part("structure", model.structure()),
            weights={name: path.name for name, path in weights.items()},
            runtime=runtime,
            arrays=arrays,
            fingerprints=fingerprints,
            rules=_rules_part(folder, model.rulebook),
            scores=scores_part() if model.scored else None,
            classes=json_part("classes", described) if described else None,
            cleaner=json_part("cleaner", model.cleaner.as_json()),
        ),
        settings=model.settings,
        classifier=keras.saving.serialize_keras_object(model.classifier),
    )
    _write_json(folder / MANIFEST_NAME, manifest.model_dump())
    return manifest


def _rules_part(folder: Path, rulebook: Mapping[str, list[Rule]]) -> str | None:
    if not rulebook:
        return None
    _write_json(folder / "rules.json", RULEBOOK.dump_python(dict(rulebook)))
    return _name_after_content(folder / "rules.json")


def size_of(part: keras.Model) -> int:
    """In bytes."""
    return sum(math.prod(each.shape) * each.value.dtype.size for each in part.variables)


def _write_json(path: Path, value: Any) -> None:
    text = json.dumps(value, indent=1, ensure_ascii=False) + "\n"
    path.write_text(text, encoding="utf-8", errors="backslashreplace")


def _name_after_content(path: Path) -> str:
    return path.rename(path.with_name(f"{digest(path)}.{path.name}")).name


def _rebuild_classifier(
    folder: Path, config: dict[str, Any], custom_objects: Mapping[str, Any] | None
) -> keras.Model:
    import keras

    try:
        return keras.saving.deserialize_keras_object(
            config, custom_objects=dict(custom_objects or {}), safe_mode=True
        )
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{folder} has a classifier of its own ({config.get('class_name')}); open it in Python "
            "with its classes in custom_objects, and with a Keras no older than the one that "
            "saved it. Python lambdas are never loaded"
        ) from error
