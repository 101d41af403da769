"""Which settings a search varies, and over what values. Nothing here imports TensorFlow."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

from ssvae.base.errors import InputError
from ssvae.data.examples import DataSummary
from ssvae.features.encoder.choice import alternatives
from ssvae.settings.presets import make_settings, merged, nested
from ssvae.settings.tree import AUTO_ENCODER, NO_ENCODER, Range, Settings
from ssvae.training.preparing import prepare

Value = bool | int | float | str
Dimension = list[Any] | Range

ENCODER, LAYERS = "encoder", "auto.layers"
# What matters most comes first, since a short search gets no further. `with_chosen_encoder` adds
# the encoder before them all.
DEFAULT_SPACES: dict[str, dict[str, Dimension]] = {
    "auto": {
        LAYERS: [1, 4],
        "auto.head.layer_weight": Range(min=0, max=1.5),
        "auto.head.alpha": Range(min=0.1, max=10, log=True),
        "auto.head.variance": Range(min=4, max=100, log=True),
        "auto.head.noise": Range(min=0.2, max=2),
        "auto.head.word_weight": Range(min=0, max=1.2),
        "auto.penalty": Range(min=0.03, max=3, log=True),
        "auto.pseudo_weight": Range(min=0.05, max=0.9, log=True),
        "auto.piece_weight": Range(min=0, max=2),
        "auto.fine_tune": [True],  # Last, since it may take all the time that is left.
    },
    "ssvae": {
        "ssvae.alpha": Range(min=1, max=50, log=True),
        "ssvae.dropout": Range(min=0.2, max=0.7),
        "ssvae.units": [32, 64, 128],
        "training.learning_rate": Range(min=2e-3, max=2e-2, log=True),
    },
    "nvdm": {
        "nvdm.alpha": Range(min=3, max=300, log=True),
        "nvdm.dropout": Range(min=0.1, max=0.7),
        "nvdm.latent_dim": [25, 50, 100, 200],
        "training.learning_rate": Range(min=5e-4, max=5e-3, log=True),
    },
}
# A default space leaves out the settings that would do nothing.
_OF_AN_ENCODER = (LAYERS, "auto.head.layer_weight", "auto.fine_tune")
_OF_THE_POOL = ("auto.head.variance", "auto.head.word_weight", "auto.pseudo_weight")
_OF_SINGLE_LABELS = ("auto.head.", "auto.fine_tune")
# All trials share their vocabulary, their rows and what the encoders read. They write no logs, and
# those of `auto` have no network.
_SHARED = {
    *("text.vocabulary_size", "training.log_dir", "auto.vocabulary_size", "auto.encoded_rows"),
    *("auto.prefix", "auto.network", "auto.network_steps", "auto.classes", "auto.class_weights"),
    "auto.int8",
}
_SEARCHED = {
    "auto": (ENCODER, "auto"),
    "ssvae": ("ssvae", "text", "training"),
    "nvdm": ("nvdm", "training"),
}


@dataclass(frozen=True)
class Space:
    chosen: dict[str, Any]  # what the user set, nested
    summary: DataSummary
    defaults: dict[str, Value]
    dimensions: dict[str, Dimension]  # each holds its default

    @classmethod
    def of(cls, settings: Settings, summary: DataSummary) -> "Space":
        """From unresolved `settings`. What the user set stays, unless `tune.space` names it."""
        usual = prepare(settings, summary)
        if not summary.labeled:
            raise InputError("a search needs labels, to score its trials")
        if settings.start_from is not None:
            raise InputError("a search starts each trial afresh, so it cannot take --from")
        chosen = settings.model_dump(exclude_unset=True, exclude_none=True, exclude={"tune"})
        fixed = {key for key, _ in _dotted(chosen)}
        idle = _OF_THE_POOL * (settings.supervised or summary.labeled == summary.rows)
        idle += _OF_SINGLE_LABELS * summary.multi_label
        idle += _OF_AN_ENCODER * (usual.encoder == NO_ENCODER)
        asked: dict[str, Any] = {ENCODER: False} | {
            key: values
            for key, values in DEFAULT_SPACES[settings.model].items()
            if key not in fixed and not key.startswith(idle)
        }
        asked |= dict(_dotted(settings.tune.space))
        if settings.model == "auto" and usual.encoder == NO_ENCODER:
            asked[ENCODER] = False  # The texts are not kept for one.
        space = cls(chosen, summary, {}, {})
        for key, dimension in asked.items():
            if dimension is not False:
                space._add(key, dimension, usual)
        if not space.dimensions:
            raise InputError("every setting of the search is fixed; name others in tune.space")
        return space

    def settings(self, values: Mapping[str, Value]) -> Settings:
        return prepare(make_settings(with_values(self.chosen, values)), self.summary)

    def choices(self, key: str) -> list[Any]:
        """Of a setting that takes no range. Its default comes first."""
        found = self.dimensions.get(key)
        return found if isinstance(found, list) else [_value_of(self.settings({}), key)]

    def with_encoders(self, names: list[str]) -> "Space":
        if ENCODER not in self.dimensions:
            return self
        return replace(self, dimensions=self.dimensions | {ENCODER: names})

    def typed(self, values: Mapping[str, Value]) -> dict[str, Value]:
        """The values as the settings hold them. Keras Tuner turns true and false into numbers."""
        settings = make_settings(with_values(self.chosen, values))
        return {key: _value_of(settings, key) for key in self.dimensions}

    def _add(self, key: str, dimension: Dimension, usual: Settings) -> None:
        ends = [dimension.min, dimension.max] if isinstance(dimension, Range) else dimension
        tried = [self.settings({key: value}) for value in ends]
        if key in _SHARED or key.partition(".")[0] not in _SEARCHED[usual.model]:
            raise InputError(f"a search of --model {usual.model} cannot vary {key}")
        values = [_value_of(each, key) for each in tried]
        default = self.defaults[key] = _value_of(usual, key)
        values = list(dict.fromkeys([default, *values]))
        if not isinstance(dimension, Range):
            self.dimensions[key] = values
        elif type(default) not in (int, float):
            raise InputError(f"tune.space.{key} is not a number, so it takes a list of choices")
        elif key == LAYERS:
            raise InputError(f"tune.space.{key} takes a list of choices, since each is read anew")
        elif dimension.log and min(values) <= 0:
            raise InputError(f"tune.space.{key} cannot have log = true: it or its default has 0")
        else:
            self.dimensions[key] = Range(min=min(values), max=max(values), log=dimension.log)


def with_chosen_encoder(settings: Settings, name: str) -> Settings:
    """Unresolved `settings` under the encoder that they came to.

    If that choice was left to `auto`, a search may try the others for the same languages.
    """
    space: dict[str, Any] = settings.tune.space
    if settings.encoder in (None, AUTO_ENCODER) and name != NO_ENCODER:
        space = {ENCODER: alternatives(name)} | space
    tune = settings.tune.model_copy(update={"space": space})
    return settings.model_copy(update={"encoder": name, "tune": tune})


def with_values(choices: Mapping[str, Any], values: Mapping[str, Value]) -> dict[str, Any]:
    """Nested `choices`, with a trial's values over them. Hyperband adds keys of its own."""
    ours = (nested(key, value) for key, value in values.items() if not key.startswith("tuner/"))
    return merged(choices, *ours)


def _value_of(settings: Settings, key: str) -> Any:
    return attrgetter(key)(settings)


def _dotted(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in tree.items():
        if isinstance(value, dict):
            yield from _dotted(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value
