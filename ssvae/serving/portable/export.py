"""Writes a model as a folder that predicts without TensorFlow."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ssvae.base.errors import InputError
from ssvae.base.files import locked, scratch_folder
from ssvae.features.encoder.onnx_graph import with_graph
from ssvae.models.abilities import Ability, require
from ssvae.models.base_models import NgramBase
from ssvae.models.ensemble import Ensemble
from ssvae.models.model import Model
from ssvae.runtime import Classifier
from ssvae.runtime.weights import in_int8
from ssvae.serving.notices import write_notices
from ssvae.serving.portable import folder as layout
from ssvae.serving.portable.made_up import made_up_texts
from ssvae.serving.portable.trial import Trial

_MADE_UP_TEXTS = 300
# Without an encoder int8 saves only space, so n-grams of fewer weights than this stay exact.
_FEW_WEIGHTS = 3_500_000
# The arrays of which the runtime reads only some rows.
_TABLES = re.compile(r"kernel|piece_kernel|words\.\d+")


class Export(NamedTuple):
    int8: bool
    trial: Trial | None


def export_portable(
    model: Model, folder: Path, weights: str = "auto", texts: Sequence[str] = ()
) -> Export:
    """With `weights="auto"`, int8 is tried on `texts`, or failing those on made-up ones."""
    require(Ability.CLASSIFY, model.abilities)
    layout.check_exportable(model.classifier is not None, weights)
    layout.check_destination(folder)
    ngrams = _ngrams_of(model)
    if ngrams is None and weights == "int8":
        raise InputError("int8 is for the default model's encoder and n-grams; use float32")
    with locked(folder), scratch_folder(folder) as scratch:
        draft, int8, trial = scratch / "int8", False, None
        if ngrams and (weights == "int8" or (weights == "auto" and gains_by_int8(model))):
            _write(model, draft, int8=True)
            if weights == "auto" or texts:
                tried = list(
                    texts or made_up_texts(ngrams, model.record.length_counts, _MADE_UP_TEXTS)
                )
                trial = Trial.of(model, Classifier.load(draft / layout.WEIGHTS), tried, bool(texts))
            int8 = weights == "int8" or bool(trial and trial.passed)
        if not int8:
            _write(model, draft := scratch / "float32", int8=False)
        write_notices(model, draft)
        layout.move_into(draft, folder)
    return Export(int8, trial)


def _ngrams_of(model: Model) -> NgramBase | None:
    base_models = model.base_models.values() if isinstance(model, Ensemble) else ()
    return next((each for each in base_models if isinstance(each, NgramBase)), None)


def gains_by_int8(model: Model) -> bool:
    weighted = model.weighted.values() if isinstance(model, Ensemble) else ()
    sizes = (each.weights.count_params() for each in weighted if isinstance(each, NgramBase))
    return any(each.is_slow for each in weighted) or sum(sizes) > _FEW_WEIGHTS


def _write(model: Model, draft: Path, int8: bool) -> None:
    index, weights = model.describe()
    for name, config in index["base_models"].items():
        arrays = weights[name]
        if config["kind"] == "encoder":
            arrays = with_graph(config, arrays, int8)
        for table in [key for key in arrays if int8 and _TABLES.fullmatch(key)]:
            arrays |= in_int8(table, arrays[table])
        config["arrays"] = list(arrays)
        (folder := draft / layout.WEIGHTS / name).mkdir(parents=True)
        for key, values in arrays.items():
            np.save(folder / f"{key}.npy", np.asarray(values, order="C"))
    layout.finish(draft, index | {"int8": int8})
