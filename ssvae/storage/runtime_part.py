"""The part of a model's folder by which the runtime answers, with no TensorFlow.

It is the model's description, with the place of each array. Nearly all of them lie in Keras's own
files, whole and uncompressed, so they are mapped from there, and are not stored twice.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ssvae.models.predictor import RuntimePredictor
from ssvae.models.rules import FULL
from ssvae.runtime import Classifier
from ssvae.runtime.encoder import Encoder
from ssvae.runtime.weights import Weights
from ssvae.storage.decisions import read_rulebook
from ssvae.storage.manifest import Manifest, checked_part, read_part

if TYPE_CHECKING:
    from ssvae.models.model import Model

# What a model's sizes do not share, beside their rules.
_OF_A_SIZE = ("combiner", "cascade")
_ALIGNMENT, _KEY_BYTES = 64, 256


class Place(NamedTuple):
    file: str | None  # None for the file of the arrays that are in no other
    offset: int
    dtype: str
    shape: tuple[int, ...]

    def array(self, content: np.ndarray) -> np.ndarray:
        """`content` is the file's bytes."""
        return np.ndarray(self.shape, self.dtype, content, self.offset)


def write_runtime_part(model: Model, weights_files: Iterable[Path], rest: Path) -> dict[str, Any]:
    """Returns the part's JSON. Arrays that the `weights_files` lack are written to `rest`."""
    stored = defaultdict(list)
    for path in weights_files:
        for place, array in _arrays_in(path):
            stored[_key(array)].append((place, array))
    part: dict[str, Any] = {"sizes": {}, "base_models": {}, "places": {}}
    with rest.open("wb") as file:
        file.write(bytes(_ALIGNMENT))  # An empty file cannot be mapped.

        def place_of(array: np.ndarray) -> Place:
            for place, candidate in stored[_key(array)]:
                if np.array_equal(array, candidate):
                    return place
            file.write(bytes(-file.tell() % _ALIGNMENT))
            place = Place(None, file.tell(), array.dtype.str, array.shape)
            file.write(array.tobytes())
            return place

        for size, each in model.with_rules({}).sizes.items():
            index, weights = each.describe()
            part["sizes"][size] = {key: index.pop(key) for key in _OF_A_SIZE}
            part |= index | {"base_models": part["base_models"] | index["base_models"]}
            for name in sorted(weights.keys() - part["places"].keys()):
                part["places"][name] = {key: place_of(v) for key, v in weights[name].items()}
    return part


def read_predictor(folder: Path, manifest: Manifest, size: str) -> RuntimePredictor | None:
    """None if the folder has no such part, as an earlier version's has not, or no such size."""
    files = manifest.files
    if files.runtime is None or files.arrays is None:
        return None
    part, rest = read_part(folder, files.runtime), files.arrays
    # A model with no encoder is its own student and cascade, and a cascade may be saved as one.
    if size not in part["sizes"]:
        has_encoder = any(each["kind"] == "encoder" for each in part["base_models"].values())
        if has_encoder and not part["sizes"][FULL]["cascade"]:
            return None
        size = FULL
    index = part | part["sizes"][size]

    @cache
    def content(name: str) -> np.ndarray:
        return _mapped(checked_part(folder, name))

    def weights_of(name: str) -> Weights:
        places = {key: Place(*each) for key, each in part["places"][name].items()}
        return Weights(
            {key: each.array(content(each.file or rest)) for key, each in places.items()}
        )

    def encoder_of(name: str, config: dict[str, Any], weights: Weights) -> Encoder:
        from ssvae.features.encoder.onnx_graph import open_encoder

        return open_encoder(config, weights, int8=index["cascade"] is not None)

    classifier = Classifier(index, weights_of, encoder_of)
    rules = read_rulebook(folder, manifest).get(size, [])
    return RuntimePredictor(classifier, manifest.classes, manifest.multi_label, rules)


def _arrays_in(path: Path) -> Iterator[tuple[Place, np.ndarray]]:
    import h5py

    places = []

    def visit(_: str, item: Any) -> None:
        # An array that is empty, or is stored in chunks, has no offset.
        if isinstance(item, h5py.Dataset) and (offset := item.id.get_offset()) is not None:
            places.append(Place(path.name, offset, item.dtype.str, item.shape))

    with h5py.File(path) as file:
        file.visititems(visit)
    content = _mapped(path)
    return ((place, place.array(content)) for place in places)


def _key(array: np.ndarray) -> tuple[Any, ...]:
    return array.dtype, array.shape, array.flat[: _KEY_BYTES // array.itemsize].tobytes()


def _mapped(path: Path) -> np.ndarray:
    return np.asarray(np.memmap(path, np.uint8, "r"))
