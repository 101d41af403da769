"""Making `Settings` from a preset and the user's choices."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

from pydantic import ValidationError

from ssvae.base.errors import InputError
from ssvae.settings.tree import Settings

PRESETS: dict[str, dict[str, Any]] = {
    "regular": {},
    # Table IX of the paper.
    "sparse": {
        "text": {"window": 200},
        "ssvae": {
            "classifier": "attention",
            "decoder": "clstm1",
            "estimator": "s2",
            "reweighting": True,
            # A strong reward would have the classifier sort the texts by their other words.
            "per_token_reward": True,
            "label_bias": False,
            "alpha": 2.0,
        },
    },
    # Section VI-A of the paper, and the poster.
    "paper": {
        "text": {"window": 400},
        "ssvae": {
            "embedding_dim": 300,
            "units": 512,
            "latent_dim": 50,
            "pooling": "last",
            "label_bias": False,
            "negatives": 1024,
            "batch_norm": True,
            "alpha": 2.0,
            "kl_annealing": True,
            "class_prior": "uniform",
            "per_token_reward": True,
        },
        "nvdm": {"softmax_labels": True},
        "training": {"learning_rate": 3e-4, "decay": False, "weight_decay": 0.0, "warmup_steps": 0},
    },
}
# Under any preset, for what the tree leaves open because it depends on the kind of network.
NETWORKS: dict[str, dict[str, Any]] = {
    "ssvae": {
        "text": {"vocabulary_size": 20_000},
        "ssvae": {"alpha": 10.0},
        "training": {
            "learning_rate": 1e-2,
            "weight_decay": 0.0,
            "unlabeled_batch_size": 48,
            "warmup_steps": 150,
        },
    },
    "nvdm": {
        "text": {"vocabulary_size": 10_000},
        "nvdm": {"alpha": 30.0},
        "training": {
            "learning_rate": 2e-3,
            "weight_decay": 0.3,
            "unlabeled_batch_size": 128,
            "warmup_steps": 0,
        },
    },
}
# What `regular` means in `auto`, over `sparse`: the other base models find a text's topic, so the
# SSVAE beside them attends to its telling phrases.
IN_AN_ENSEMBLE: dict[str, Any] = {
    "text": {"window": 128},
    "training": {"unlabeled_batch_size": 32},
}


def make_settings(*layers: Mapping[str, Any]) -> Settings:
    """Lay nested choices over their preset. A later layer wins."""
    choices = merged(*layers)
    preset = PRESETS.get(str(choices.get("preset")), {})
    try:
        settings = Settings.model_validate(_merge(preset, choices))
    except ValidationError as error:
        raise InputError(_describe(error)) from None
    _check_combination(settings)
    return settings


def merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    return reduce(_merge, layers, {})


def nested(dotted_key: str, value: Any) -> dict[str, Any]:
    for name in reversed(dotted_key.split(".")):
        value = {name: value}
    return value


def _merge(base: dict[str, Any], layer: Mapping[str, Any]) -> dict[str, Any]:
    tree = dict(base)
    for key, value in layer.items():
        if isinstance(value, Mapping) and isinstance(tree.get(key, {}), dict):
            value = _merge(tree.get(key, {}), value)
        tree[key] = value
    return tree


def _describe(error: ValidationError) -> str:
    # Where a setting has two forms, the deeper error is about the one that was meant.
    problem = max(error.errors(), key=lambda each: len(each["loc"]))
    *sections, _ = problem["loc"]
    name = ".".join(str(part) for part in problem["loc"] if "[" not in str(part))
    if problem["loc"][:2] == ("tune", "space"):
        return (
            "each setting under tune.space takes a list of choices, "
            "{min = A, max = B, log = true}, or false"
        )
    if problem["type"] == "extra_forbidden":
        section = reduce(getattr, map(str, sections), Settings())
        known = (".".join(map(str, (*sections, key))) for key in type(section).model_fields)
        return f"there is no setting {name!r}; beside it are {', '.join(known)}"
    return f"setting {name} cannot be {problem['input']!r}: {problem['msg'].replace('Input', 'it')}"


def _check_combination(settings: Settings) -> None:
    ssvae = settings.ssvae
    if ssvae.estimator in (None, "s2") and ssvae.samples == 1:
        raise InputError("ssvae.samples = 1 needs ssvae.estimator = s1: S2 compares two or more")
