"""Checking that the data can be trained on, and filling in the settings that depend on it."""

from pathlib import Path
from typing import Any

from ssvae.base.errors import InputError
from ssvae.base.limits import MOST_CLASSES
from ssvae.base.wording import listed
from ssvae.data.examples import DataSummary
from ssvae.features.encoder.spec import read_spec
from ssvae.features.word_vectors import vector_width
from ssvae.settings.presets import PRESETS, make_settings, merged
from ssvae.settings.tree import Settings
from ssvae.storage.manifest import read_manifest

# Enumeration decodes a text once per class. Past this many, sampling is much cheaper.
MOST_CLASSES_TO_ENUMERATE = 6
FEW_LABELS = 1000
# What decides the shapes of a network's weights.
SHAPE: dict[str, Any] = {
    "ssvae": {
        "embedding_dim",
        "units",
        "latent_dim",
        "classifier",
        "decoder",
        "label_bias",
        "batch_norm",
        "pooling",
    },
    "nvdm": {"hidden_units", "latent_dim", "classifier", "classifier_units"},
}


def resolve(settings: Settings, summary: DataSummary) -> Settings:
    """Return the settings with nothing left open. What the user chose stays as it is."""
    if settings.start_from is not None:
        settings = _continuing(settings, Path(settings.start_from), summary)
    _check_data(settings, summary)
    _check_auto(settings, summary)
    fixed: dict[str, Any] = {}
    reads_bags = settings.model == "nvdm" or summary.multi_label
    if settings.vectors is not None:
        if reads_bags:
            raise InputError("NVDM reads bags of words and has no use for --vectors")
        fixed["ssvae"] = {"embedding_dim": vector_width(settings.vectors)}
        if (
            settings.start_from is not None
            and fixed["ssvae"]["embedding_dim"] != settings.ssvae.embedding_dim
        ):
            raise InputError(f"--from needs vectors of width {settings.ssvae.embedding_dim}")
    chosen = settings.model_dump(exclude_unset=True, exclude_none=True)
    if reads_bags:
        return make_settings(_nvdm_defaults(summary), chosen)
    if settings.model == "auto" and settings.preset == "regular":
        chosen = merged(_committee_member(settings), chosen)
    return make_settings(_ssvae_defaults(make_settings(chosen), summary), chosen, fixed)


def _continuing(settings: Settings, folder: Path, summary: DataSummary) -> Settings:
    """The settings, with the earlier model's kind and shape, and its `auto` section."""
    earlier = read_manifest(folder)
    if earlier.classifier is not None:
        raise InputError(f"cannot continue from {folder}, which has a classifier of its own")
    if earlier.classes and earlier.multi_label != summary.multi_label:
        raise InputError(
            f"cannot continue from {folder}: only one of it and the data is multi-label"
        )
    chosen = settings.model_dump(exclude_unset=True, exclude_none=True)
    inherited = earlier.settings.model_dump(include={"model", "preset", "encoder", "auto"})
    shape = earlier.settings.model_dump(include={"model": True, **SHAPE})
    if (wanted := merged(shape, chosen)) != merged(chosen, shape):
        clashes = [
            f"{part}.{key}"
            for part in SHAPE
            for key in SHAPE[part]
            if wanted[part][key] != shape[part][key]
        ]
        raise InputError(
            f"to continue from {folder}, {', '.join(clashes) or 'model'} must stay as it is"
        )
    return make_settings(inherited, shape, chosen)


def _check_auto(settings: Settings, summary: DataSummary) -> None:
    weights = settings.auto.class_weights
    if settings.model != "auto" and (weights or settings.encoder):
        option = "auto.class_weights" if weights else "--encoder"
        raise InputError(f"{option} needs --model auto")
    if weights != "balanced" and (unknown := sorted(weights.keys() - summary.classes.keys())):
        raise InputError(
            f"auto.class_weights names {listed(unknown)}; the classes are {listed(summary.classes)}"
        )
    if settings.encoder is not None:
        read_spec(settings.encoder, settings.auto.prefix)


def _committee_member(settings: Settings) -> dict[str, Any]:
    """N-grams find a text's topic, so the SSVAE beside them attends to its telling phrases."""
    member = merged(
        PRESETS["sparse"], {"text": {"window": 128}, "training": {"unlabeled_batch_size": 32}}
    )
    if "classifier" in settings.ssvae.model_fields_set:
        member["ssvae"]["reweighting"] = settings.ssvae.classifier == "attention"
    return member


def _check_data(settings: Settings, summary: DataSummary) -> None:
    if not summary.rows:
        raise InputError("the data has no rows")
    if not summary.labeled:
        if settings.model == "nvdm" and not settings.supervised:
            return
        raise InputError(
            "no row has a label: name the column with --label-column, "
            "or learn topics without labels with --model nvdm"
        )
    if len(summary.classes) < 2:
        found = f"only {next(iter(summary.classes))!r}" if summary.classes else "none"
        raise InputError(f"a classifier needs at least two classes, and the labels hold {found}")
    if len(summary.classes) > MOST_CLASSES:
        raise InputError(
            f"{len(summary.classes):,} classes are past the limit of {MOST_CLASSES:,}; if the "
            "labels are in another column, name it with --label-column"
        )
    if summary.labeled < 2:
        raise InputError("a classifier needs at least two labelled rows")
    if summary.multi_label and settings.model == "ssvae":
        raise InputError("SSVAE cannot sum over sets of labels: use --model auto or nvdm")


def _ssvae_defaults(settings: Settings, summary: DataSummary) -> dict[str, Any]:
    enumerable = len(summary.classes) <= MOST_CLASSES_TO_ENUMERATE
    estimator = settings.ssvae.estimator or ("exact" if enumerable else "s2")
    few_labels = summary.labeled < FEW_LABELS
    return {
        "text": {"vocabulary_size": 20_000},
        "ssvae": {
            "alpha": 10.0,
            "estimator": estimator,
            "samples": 1 if estimator == "s1" else 2,
        },
        "training": {
            "learning_rate": 1e-2,
            "weight_decay": 0.0,
            "labeled_batch_size": 16 if few_labels else 32,
            "unlabeled_batch_size": 48,
            "warmup_steps": 150,
        },
    }


def _nvdm_defaults(summary: DataSummary) -> dict[str, Any]:
    return {
        "text": {"vocabulary_size": 10_000},
        "nvdm": {"alpha": 30.0},
        "training": {
            "learning_rate": 2e-3,
            "weight_decay": 0.3,
            "labeled_batch_size": 32 if summary.labeled < FEW_LABELS else 128,
            "unlabeled_batch_size": 128,
            "warmup_steps": 0,
        },
    }
