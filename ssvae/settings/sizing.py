"""Sizing the settings to the data. This reads no file: the caller brings the facts."""

from typing import Any, NamedTuple

from ssvae.base.errors import InputError
from ssvae.base.limits import MAX_CLASSES
from ssvae.base.wording import listed
from ssvae.data.examples import DataSummary
from ssvae.data.relabeling import Relabeling, renamed
from ssvae.settings.presets import IN_AN_ENSEMBLE, NETWORKS, PRESETS, make_settings, merged
from ssvae.settings.tree import AUTO_ENCODER, NO_ENCODER, Settings

# Enumeration decodes a text once per class. Past this many, sampling is much cheaper.
MAX_CLASSES_TO_ENUMERATE = 6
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


class Earlier(NamedTuple):
    """The model that `start_from` names."""

    settings: Settings
    multi_label: bool | None  # None if it has no classes
    has_own_classifier: bool
    uses_network: bool = False  # in its ensemble
    had_to_do_without: bool = False  # the encoder that was chosen for it


def resolve(
    settings: Settings,
    summary: DataSummary,
    earlier: Earlier | None = None,
    vector_width: int | None = None,
) -> Settings:
    """Return the settings with nothing left open. What the user chose stays as it is."""
    if earlier is not None:
        settings = _continuing(settings, earlier, summary)
    if settings.auto.classes and settings.model != "auto":
        raise InputError("--classes needs --model auto")
    summary = summary.with_classes(settings.auto.classes)
    _check_data(settings, summary)
    _check_auto(settings, summary)
    network = "nvdm" if settings.model == "nvdm" or summary.multi_label else "ssvae"
    fixed: dict[str, Any] = {"encoder": _encoder(settings)}
    if vector_width is not None:
        if network == "nvdm":
            raise InputError("NVDM reads bags of words and has no use for --vectors")
        if earlier is not None and vector_width != settings.ssvae.embedding_dim:
            raise InputError(f"--from needs vectors of width {settings.ssvae.embedding_dim}")
        fixed["ssvae"] = {"embedding_dim": vector_width}
    chosen = settings.model_dump(exclude_unset=True, exclude_none=True)
    if settings.auto.network is None:  # From scratch, it adds nothing to the other base models.
        fixed["auto"] = {"network": "none" if settings.vectors is None else "vae"}
    if (settings.model, settings.preset, network) == ("auto", "regular", "ssvae"):
        chosen = merged(_base_model(settings), chosen)
    sized = _sized(network, make_settings(chosen), summary)
    return make_settings(NETWORKS[network], sized, chosen, fixed)


def relabeled(settings: Settings, relabeling: Relabeling) -> Settings:
    """With the new names wherever classes are named. Descriptions that merge are joined."""
    auto: dict[str, Any] = {}
    for name, description in settings.auto.classes.items():
        classes, new = auto.setdefault("classes", {}), renamed(name, relabeling)
        classes[new] = "; ".join(filter(None, [classes.get(new), description]))
    if isinstance(weights := settings.auto.class_weights, dict) and weights:
        auto["class_weights"] = {renamed(name, relabeling): weights[name] for name in weights}
    update = {"auto": settings.auto.model_copy(update=auto)} if auto else {}
    return settings.model_copy(update={"relabel": dict(relabeling), **update})


def _encoder(settings: Settings) -> str:
    return (settings.encoder or AUTO_ENCODER) if settings.model == "auto" else NO_ENCODER


def _continuing(settings: Settings, earlier: Earlier, summary: DataSummary) -> Settings:
    """The settings, with the earlier model's kind and shape, and its `auto` section."""
    folder = settings.start_from
    if earlier.has_own_classifier:
        raise InputError(f"cannot continue from {folder}, which has a classifier of its own")
    if earlier.multi_label not in (None, summary.multi_label):
        raise InputError(
            f"cannot continue from {folder}: only one of it and the data is multi-label"
        )
    chosen = settings.model_dump(exclude_unset=True, exclude_none=True)
    inherited = earlier.settings.model_dump(
        include={"model", "preset", "encoder", "raw_text", "auto"}
    )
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
    if isinstance(weights := inherited["auto"]["class_weights"], dict):
        kept = {name: weight for name, weight in weights.items() if name in summary.classes}
        inherited["auto"]["class_weights"] = kept
    if not earlier.uses_network:
        inherited["auto"]["network"] = None
    if earlier.had_to_do_without and inherited["encoder"] == NO_ENCODER:
        inherited["encoder"] = AUTO_ENCODER
    if settings.auto.classes:
        inherited["auto"]["classes"] = {}
    return make_settings(inherited, shape, chosen)


def _check_auto(settings: Settings, summary: DataSummary) -> None:
    weights = settings.auto.class_weights
    if settings.model != "auto" and (weights or settings.named_encoder):
        option = "auto.class_weights" if weights else "--encoder"
        raise InputError(f"{option} needs --model auto")
    if settings.auto.fine_tune is True and (
        summary.multi_label or _encoder(settings) == NO_ENCODER
    ):
        raise InputError("auto.fine_tune needs the default model, an encoder, and one label a text")
    if settings.model == "auto" and not (summary.labeled or settings.auto.encoded_rows):
        raise InputError("with no labels, auto.encoded_rows must be above 0")
    if weights != "balanced" and (unknown := sorted(weights.keys() - summary.classes.keys())):
        raise InputError(
            f"auto.class_weights names {listed(unknown)}; the classes are {listed(summary.classes)}"
        )


def _base_model(settings: Settings) -> dict[str, Any]:
    base = merged(PRESETS["sparse"], IN_AN_ENSEMBLE)
    if "classifier" in settings.ssvae.model_fields_set:
        base["ssvae"]["reweighting"] = settings.ssvae.classifier == "attention"
    return base


def _check_data(settings: Settings, summary: DataSummary) -> None:
    if not summary.rows:
        raise InputError("the data has no rows")
    by_names_alone = len(settings.auto.classes) > 1 and not settings.supervised
    if not (summary.labeled or by_names_alone):
        if settings.model == "nvdm" and not settings.supervised:
            return
        raise InputError(
            "no row has a label: name the column with --label-column, name the classes "
            "with --classes, or learn topics without labels with --model nvdm"
        )
    if len(summary.classes) < 2:
        found = f"only {next(iter(summary.classes))!r}" if summary.classes else "none"
        raise InputError(f"a classifier needs at least two classes, and the labels hold {found}")
    if len(summary.classes) > MAX_CLASSES:
        raise InputError(
            f"{len(summary.classes):,} classes are past the limit of {MAX_CLASSES:,}; if the "
            "labels are in another column, name it with --label-column"
        )
    if summary.labeled < 2 and not by_names_alone:
        raise InputError("a classifier needs at least two labelled rows")
    if summary.multi_label and settings.model == "ssvae":
        raise InputError("SSVAE cannot sum over sets of labels: use --model auto or nvdm")


def _sized(network: str, settings: Settings, summary: DataSummary) -> dict[str, Any]:
    few_labels = summary.labeled < FEW_LABELS
    if network == "nvdm":
        return {"training": {"labeled_batch_size": 32 if few_labels else 128}}
    enumerable = len(summary.classes) <= MAX_CLASSES_TO_ENUMERATE
    estimator = settings.ssvae.estimator or ("exact" if enumerable else "s2")
    return {
        "ssvae": {"estimator": estimator, "samples": 1 if estimator == "s1" else 2},
        "training": {"labeled_batch_size": 16 if few_labels else 32},
    }
