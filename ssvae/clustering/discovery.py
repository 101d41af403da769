"""The groups in a file of any size, with no model and no label."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, TextIO

import numpy as np
from sklearn.svm import LinearSVC

from ssvae.base.chunks import chunks
from ssvae.base.errors import InputError
from ssvae.clustering.text_map import Cluster, TextMap
from ssvae.data.examples import Example, text_hash
from ssvae.features.encoder.cache import CachedEncoder
from ssvae.settings.presets import make_settings
from ssvae.settings.tree import AutoSettings
from ssvae.training.encoder_choice import with_encoder
from ssvae.training.preparing import cleaner_for
from ssvae.training.progress_bar import ProgressBar

# Of the sample that is grouped. An encoder reads only the start of a long text.
MAX_TEXTS, MAX_CHARACTERS, CHARACTERS_READ = 10_000, 2_000_000, 1000
MINUTES = 5  # which the choice of an encoder allows for
NO_CLUSTER = -1
_CHUNK_ROWS = 256


@dataclass(frozen=True)
class Discovery:
    text_map: TextMap  # of the sample
    clusters: list[Cluster]  # of the sample's rows, the largest first
    labels: np.ndarray  # for each text, its cluster's position, or NO_CLUSTER if it is empty
    encoder: str | None

    @property
    def sizes(self) -> list[int]:
        return np.bincount(self.labels[self.labels != NO_CLUSTER]).tolist()

    @property
    def names(self) -> list[str | None]:
        return [None if each == NO_CLUSTER else self.clusters[each].name for each in self.labels]

    def as_json(self) -> dict[str, Any]:
        return {
            "texts": sum(self.sizes),
            "sampled": len(self.text_map.texts),
            "encoder": self.encoder,
            "clusters": [
                self.text_map.as_json(each) | {"size": size}
                for each, size in zip(self.clusters, self.sizes, strict=True)
            ],
        }


def discover(
    texts: Sequence[str], encoder: str, raw_text: bool = False, stream: TextIO | None = None
) -> Discovery:
    """`encoder` and `raw_text` are as the settings of those names."""
    settings = make_settings({"encoder": encoder, "raw_text": raw_text, "minutes": MINUTES})
    texts = cleaner_for((Example(text, None) for text in texts), settings)(texts)
    hashes = [text_hash(text) if text.strip() else None for text in texts]
    distinct = {hashed: text for hashed, text in zip(hashes, texts, strict=True) if hashed}
    if not distinct:
        raise InputError("there are no texts to group")
    # Sorted first, so that the order of the rows changes nothing.
    order = random.Random(0).sample(sorted(distinct), len(distinct))
    read = accumulate(min(len(distinct[each]), CHARACTERS_READ) for each in order[:MAX_TEXTS])
    size = sum(total <= MAX_CHARACTERS for total in read)
    sample = [distinct[each] for each in order[:size]]

    name = with_encoder(settings, sample, size, 0, stream).settings.named_encoder
    text_map = TextMap(sample, None if name is None else _vectors(name, sample, stream))
    clusters = text_map.clusters()
    of_sample = np.empty(size, int)
    for number, cluster in enumerate(clusters):
        of_sample[cluster.rows] = number
    of_others = _by_words(text_map, of_sample, [distinct[each] for each in order[size:]])

    by_hash = dict(zip(order, [*of_sample, *of_others], strict=True))
    labels = np.array([by_hash[hashed] if hashed else NO_CLUSTER for hashed in hashes])
    largest = np.argsort(-np.bincount(labels[labels != NO_CLUSTER]), kind="stable")
    labels = np.where(labels == NO_CLUSTER, NO_CLUSTER, np.argsort(largest)[labels])
    return Discovery(text_map, [clusters[each] for each in largest], labels, name)


def _vectors(name: str, texts: list[str], stream: TextIO | None) -> np.ndarray:
    usual = AutoSettings()  # so that training finds these vectors in the cache
    encoder, parts = CachedEncoder.pretrained(name, None, usual.layers, usual.int8), []
    with ProgressBar("encoding", stream) as bar:
        for chunk in chunks(texts, _CHUNK_ROWS):
            parts.append(encoder(chunk))
            bar.move_to(min(len(parts) * _CHUNK_ROWS / len(texts), 1))
    return np.concatenate(parts)


def _by_words(text_map: TextMap, labels: np.ndarray, others: list[str]) -> list[int]:
    """The clusters of the texts outside the sample, which an encoder would take long to read."""
    if not (others and labels.any()):
        return [0] * len(others)
    classifier = LinearSVC(random_state=0).fit(text_map.weights, labels)
    return [each for some in chunks(others) for each in classifier.predict(text_map.weigh(some))]
