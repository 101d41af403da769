"""Saves and loads a model's folder. docs/serving.md describes the format.

TensorFlow is imported only inside the functions, so that a bad path is reported at once.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple

from ssvae.base.errors import InputError
from ssvae.base.files import check_writable_folder, locked, scratch_folder
from ssvae.features.encoder.spec import EncoderSpec
from ssvae.storage.manifest import (
    MANIFEST_NAME,
    Manifest,
    Parts,
    checked_part,
    digest,
    read_manifest,
    read_record,
)

if TYPE_CHECKING:
    import keras

    from ssvae.models.trained_model import TrainedModel

REPORT_NAME = "report.html"
_HDF5_OVERHEAD = 2_000_000
_PART = re.compile(r"[0-9a-f]{12}\.((vocabulary|record|encoder)\.json|model\.weights\.h5)")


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


def save_model(model: TrainedModel, path: str | Path) -> None:
    """Writes `model` to the folder `path`, in place of any model that is there.

    Files are named after their content, so the new ones lie beside the old until one rename
    swaps the manifest. A failure at any point leaves a whole model, and other files stay.
    """
    folder = Path(path)
    check_writable_folder(folder)
    with locked(folder):
        check_destination(folder)
        with scratch_folder(folder) as scratch:
            new_names = _write(model, scratch).files.names()
            for name in [*new_names, MANIFEST_NAME]:
                (scratch / name).replace(folder / name)
            if model.report is None:
                (folder / REPORT_NAME).unlink(missing_ok=True)  # It would pass for this model's.
            else:
                (scratch / REPORT_NAME).replace(folder / REPORT_NAME)
        for part in filter(_is_part, list(folder.iterdir())):
            if part.name not in new_names:
                part.unlink()


def _is_part(path: Path) -> bool:
    return bool(_PART.fullmatch(path.name))


class Contents(NamedTuple):
    """All of a model's folder but its weights."""

    manifest: Manifest
    record: dict[str, Any]
    words: list[str]

    @classmethod
    def read(cls, folder: Path) -> Contents:
        manifest = read_manifest(folder)
        words = json.loads(checked_part(folder, manifest.files.vocabulary).read_bytes())
        return cls(manifest, read_record(folder, manifest), words)


def load_model(path: str | Path, custom_objects: Mapping[str, Any] | None = None) -> TrainedModel:
    """`custom_objects` names the classes of a user's own classifier, as it does in Keras."""
    folder = Path(path)
    manifest, record, words = Contents.read(folder)
    weights = checked_part(folder, manifest.files.weights)

    from ssvae.features.encoder.text_encoder import TextEncoder
    from ssvae.features.tokenizer import TOKENIZER_VERSION
    from ssvae.models.building import build_network
    from ssvae.models.committee_model import CommitteeModel
    from ssvae.models.trained_model import TrainedModel

    if manifest.tokenizer_version != TOKENIZER_VERSION:
        raise InputError(
            f"{folder} needs version {manifest.tokenizer_version} of the tokeniser, and this "
            f"version of ssvae has {TOKENIZER_VERSION}"
        )
    settings, classes, multi_label = manifest.settings, manifest.classes, manifest.multi_label
    model: TrainedModel
    if settings.model == "auto":
        encoder = None
        if name := manifest.files.encoder:
            spec = EncoderSpec.model_validate_json(checked_part(folder, name).read_bytes())
            encoder = TextEncoder(spec)
        pair_count = manifest.pair_count
        model = CommitteeModel.build(settings, classes, multi_label, words, pair_count, encoder)
        if not manifest.has_network:
            model.drop_network()
    else:
        classifier = None
        if manifest.classifier is not None:
            classifier = _rebuild_classifier(folder, manifest.classifier, custom_objects)
        network = build_network(settings, len(words), len(classes), multi_label, classifier)
        model = TrainedModel(settings, classes, multi_label, words, network, classifier=classifier)
    try:
        model.weights.load_weights(weights)
    except ValueError as error:
        raise InputError(
            f"the model {folder} is damaged: its weights do not fit its manifest"
        ) from error
    model.record = record
    if (folder / REPORT_NAME).exists():
        model.report = (folder / REPORT_NAME).read_text(encoding="utf-8", errors="replace")
    return model


def model_as_files(model: TrainedModel) -> dict[str, bytes]:
    with TemporaryDirectory(prefix="ssvae-") as folder:
        _write(model, Path(folder))
        return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def model_from_files(files: Mapping[str, bytes]) -> TrainedModel:
    with TemporaryDirectory(prefix="ssvae-") as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(content)
        return load_model(folder)


def _write(model: TrainedModel, folder: Path) -> Manifest:
    import keras

    from ssvae.features.tokenizer import TOKENIZER_VERSION
    from ssvae.models.committee_model import CommitteeModel

    def json_part(name: str, value: Any) -> str:
        _write_json(folder / name, value)
        return _name_after_content(folder / name)

    pair_count, encoder = 0, None
    if isinstance(model, CommitteeModel):
        pair_count = model.committee.ngrams.pair_count
        if model.text_encoder is not None:
            encoder = json_part("encoder.json", model.text_encoder.spec.model_dump())
    # HDF5 crashes the process on a full disk, so a plain write finds that out first.
    size = sum(weight.numpy().nbytes for weight in model.weights.variables) + _HDF5_OVERHEAD
    (folder / "model.weights.h5").write_bytes(bytes(size))
    model.weights.save_weights(folder / "model.weights.h5")
    if model.report is not None:
        (folder / REPORT_NAME).write_text(model.report, encoding="utf-8")
    manifest = Manifest(
        tokenizer_version=TOKENIZER_VERSION,
        classes=model.classes,
        multi_label=model.multi_label,
        files=Parts(
            vocabulary=json_part("vocabulary.json", model.words),
            weights=_name_after_content(folder / "model.weights.h5"),
            record=json_part("record.json", model.record),
            encoder=encoder,
        ),
        settings=model.settings,
        classifier=keras.saving.serialize_keras_object(model.classifier),
        pair_count=pair_count,
        has_network=model.network is not None,
    )
    _write_json(folder / MANIFEST_NAME, manifest.model_dump())
    return manifest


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
