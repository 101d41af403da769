"""Checking that the data can be trained on, and filling in the settings that depend on it."""

from typing import Any

from ssvae.errors import InputError
from ssvae.examples import DataSummary
from ssvae.presets import make_settings
from ssvae.settings import Settings
from ssvae.vectors import vector_width

# Enumeration decodes a text once per class. Past this many, sampling is much cheaper.
MOST_CLASSES_TO_ENUMERATE = 6
FEW_LABELS = 1000


def resolve(settings: Settings, summary: DataSummary) -> Settings:
    """Return the settings with nothing left open. What the user chose stays as it is."""
    model = settings.model
    if model == "auto":
        model = "nvdm" if summary.multi_label else "ssvae"
    _check_data(settings, model, summary)
    fixed: dict[str, Any] = {"model": model}
    if settings.vectors is not None:
        if model == "nvdm":
            raise InputError("NVDM reads bags of words and has no use for --vectors")
        fixed["ssvae"] = {"embedding_dim": vector_width(settings.vectors)}
    defaults = _nvdm_defaults(summary) if model == "nvdm" else _ssvae_defaults(settings, summary)
    return make_settings(defaults, settings.model_dump(exclude_none=True), fixed)


def _check_data(settings: Settings, model: str, summary: DataSummary) -> None:
    if not summary.rows:
        raise InputError("the data has no rows")
    if not summary.labeled:
        if model == "nvdm" and not settings.supervised:
            return
        raise InputError(
            "no row has a label: name the column with --label-column, "
            "or learn topics without labels with --model nvdm"
        )
    if len(summary.classes) < 2:
        found = f"only {next(iter(summary.classes))!r}" if summary.classes else "none"
        raise InputError(f"a classifier needs at least two classes, and the labels hold {found}")
    if summary.labeled < 2:
        raise InputError("a classifier needs at least two labelled rows")
    if summary.multi_label and model == "ssvae":
        raise InputError("SSVAE cannot sum over sets of labels: use --model nvdm for this data")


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
