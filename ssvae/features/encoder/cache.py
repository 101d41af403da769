"""Sentence vectors kept on disk, so that a second run on the same texts need not wait for them."""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path

import numpy as np
import platformdirs
import tensorflow as tf

from ssvae.features.encoder.text_encoder import TextEncoder
from ssvae.features.network_inputs import TEXTS, compiled

_SECONDS_TO_WAIT_FOR_OTHER_RUNS = 60
# As in a container with a read-only home. That costs only time.
_UNUSABLE = OSError, sqlite3.Error


class CachedEncoder:
    """Each encoder has one SQLite file, which holds hashes of the texts and not the texts."""

    def __init__(self, encoder: TextEncoder, known: Mapping[str, np.ndarray] | None = None) -> None:
        """`known` has the vectors that this encoder has given elsewhere."""
        self.known = known or {}
        self.width = encoder.network.width
        self.encoder = encoder
        identity = hashlib.sha256(encoder.spec.model_dump_json().encode())
        for weight in encoder.network.weights:
            # In place, and several times faster than SHA-256 of a copy.
            identity.update(tf.fingerprint(tf.reshape(weight, [1, -1])).numpy())
        folder = Path(os.environ.get("SSVAE_CACHE") or platformdirs.user_cache_dir("ssvae"))
        self.path = folder / f"vectors-{identity.hexdigest()[:16]}.sqlite"

    @cached_property
    def encode(self) -> Callable[[Sequence[str]], tf.Tensor]:
        """Without the cache."""
        return compiled(self.encoder.__call__, TEXTS)

    def missing(self, texts: Sequence[str]) -> list[str]:
        """The different ones that are not in the cache."""
        found = self._read(texts)
        return [text for text in dict.fromkeys(texts) if text not in found]

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        vectors = self._read(texts)
        if new := [text for text in dict.fromkeys(texts) if text not in vectors]:
            vectors |= zip(new, self.encode(new).numpy(), strict=True)
            with suppress(*_UNUSABLE), closing(self._connect()) as database, database:
                rows = [(_key(text), vectors[text].tobytes()) for text in new]
                database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
        return np.reshape([vectors[text] for text in texts], (-1, self.width))

    def _read(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        found = {text: self.known[text] for text in texts if text in self.known}
        with suppress(*_UNUSABLE), closing(self._connect()) as database:
            found |= {
                text: np.frombuffer(vector, np.float32)
                for text in set(texts) - found.keys()
                for (vector,) in database.execute(
                    "SELECT vector FROM vectors WHERE text_hash = ?", (_key(text),)
                )
            }
        return found

    def _connect(self) -> sqlite3.Connection:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(self.path, timeout=_SECONDS_TO_WAIT_FOR_OTHER_RUNS)
        database.execute("CREATE TABLE IF NOT EXISTS vectors (text_hash BLOB PRIMARY KEY, vector)")
        return database


def _key(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()[:16]
