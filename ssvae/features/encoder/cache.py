"""Sentence vectors kept on disk, so that a second run on the same texts need not wait for them."""

import copy
import hashlib
import math
import os
import re
import sqlite3
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import closing, suppress
from functools import cache, lru_cache, partial
from pathlib import Path
from statistics import fmean

import numpy as np
import platformdirs
import tensorflow as tf

from ssvae.base.files import make_private
from ssvae.features.encoder.engines import fastest_engine
from ssvae.features.encoder.text_encoder import TextEncoder

_SECONDS_TO_WAIT_FOR_OTHER_RUNS = 60
# As in a container with a read-only home, or beside a busy run. That costs only time.
_NOT_DAMAGE = re.compile("locked|readonly|is full|unable to open|I/O error")
_MAX_NORM = 1e4  # States that leave a layer norm are far shorter.
_CREATE = "CREATE TABLE IF NOT EXISTS vectors (text_hash BLOB PRIMARY KEY, vector)"
_READ = "SELECT vector FROM vectors WHERE text_hash = ?"
_WRITE = "INSERT OR REPLACE INTO vectors VALUES (?, ?)"
_TIMED_ROWS, _CHARACTERS_A_TOKEN = 16, 5
_FILES = "vectors-*.sqlite*"


class CachedEncoder:
    """Each encoder has one SQLite file, which holds hashes of the texts and not the texts.

    It is of the weights that `encoder` has now: make a new one when they change.
    """

    def __init__(self, encoder: TextEncoder) -> None:
        self.known: Mapping[str, np.ndarray] = {}
        self.shape = _, self.width = encoder.spec.architecture.shape
        self.encoder = encoder
        identity = hashlib.sha256(encoder.spec.model_dump_json(exclude_defaults=True).encode())
        for weight in encoder.network.weights:
            # In place, and several times faster than SHA-256 of a copy.
            identity.update(tf.fingerprint(tf.reshape(weight, [1, -1])).numpy())
        self.identity = identity.hexdigest()[:16]
        # Copies share these two.
        self._engine = cache(partial(fastest_engine, encoder))
        self._seconds_a_character: list[float] = []
        make_private(self.path.parent, _FILES)

    @classmethod
    def pretrained(cls, name: str, prefix: str | None, layers: int = 1) -> "CachedEncoder":
        """The last one stays loaded, so a refit neither waits for it nor holds a second copy."""
        files = sorted(Path(name).rglob("*")) if Path(name).is_dir() else []
        versions = tuple((each.resolve(), each.stat().st_mtime_ns) for each in files)
        return _loaded(name, prefix, layers, versions)

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """As `layers`, but past the cache."""
        return self._engine()(texts)

    def knowing(self, known: Mapping[str, np.ndarray]) -> "CachedEncoder":
        """A copy that also has the vectors that this encoder has given elsewhere."""
        other = copy.copy(self)
        other.known = known
        return other

    @property
    def path(self) -> Path:
        folder = Path(os.environ.get("SSVAE_CACHE") or platformdirs.user_cache_dir("ssvae"))
        return folder / f"vectors-{self.identity}.sqlite"

    def seconds_a_text(self, texts: Sequence[str]) -> float:
        """Timed once, on a sample, and then scaled by the texts' length."""
        sample = list(texts[:: max(len(texts) // _TIMED_ROWS, 1)]) or [""]
        longest = _CHARACTERS_A_TOKEN * self.encoder.spec.architecture.max_tokens
        length = fmean(min(len(text), longest) + _CHARACTERS_A_TOKEN for text in sample)
        if not self._seconds_a_character:
            self.encode([""])  # builds the graph
            started = time.monotonic()
            self.encode(sample)
            self._seconds_a_character.append((time.monotonic() - started) / len(sample) / length)
        return self._seconds_a_character[0] * length

    def missing(self, texts: Sequence[str]) -> list[str]:
        """The different ones that are not in the cache."""
        found = self._read(texts)
        return [text for text in dict.fromkeys(texts) if text not in found]

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """The sentence vectors, `(texts, width)`."""
        return np.ascontiguousarray(self.layers(texts)[:, -1])

    def layers(self, texts: Sequence[str]) -> np.ndarray:
        """`(texts, layers, width)`. The last layer is the sentence vector."""
        vectors = self._read(texts)
        if new := [text for text in dict.fromkeys(texts) if text not in vectors]:
            vectors |= zip(new, self.encode(new), strict=True)
            rows = [(_key(text), vectors[text].tobytes()) for text in new]
            self._use(lambda database: database.executemany(_WRITE, rows))
        return np.array([vectors[text] for text in texts], np.float32).reshape(-1, *self.shape)

    def _read(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        found = {text: self.known[text].reshape(self.shape) for text in texts if text in self.known}

        def read(database: sqlite3.Connection) -> None:
            for text in set(texts) - found.keys():
                for (stored,) in database.execute(_READ, (_key(text),)):
                    if (vector := self._checked(stored)) is not None:
                        found[text] = vector

        self._use(read)
        return found

    def _checked(self, stored: object) -> np.ndarray | None:
        """None if this encoder cannot have given it. The text is then encoded and stored anew."""
        if not isinstance(stored, bytes) or len(stored) != 4 * math.prod(self.shape):
            return None
        vector = np.frombuffer(stored, np.float32).reshape(self.shape)
        low, high = (0.99, 1.01) if self.encoder.network.normalize else (0, _MAX_NORM)
        with np.errstate(all="ignore"):
            norms = np.linalg.norm(vector, axis=1)
        return vector if low < norms.min() and norms.max() < high else None

    def _use(self, action: Callable[[sqlite3.Connection], object]) -> None:
        """A damaged file is deleted, and the action is tried once more on a new one."""
        for _ in range(2):
            try:
                with closing(self._connect()) as database, database:
                    database.execute(_CREATE)
                    action(database)
                return
            except OSError:
                return
            except sqlite3.Error as error:
                if _NOT_DAMAGE.search(str(error)):
                    return
                with suppress(OSError):
                    for path in self.path.parent.glob(f"{self.path.name}*"):  # and its journal
                        path.unlink()

    def _connect(self) -> sqlite3.Connection:
        self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):  # SQLite would let anyone read it.
            self.path.touch(0o600, exist_ok=False)
        return sqlite3.connect(self.path, timeout=_SECONDS_TO_WAIT_FOR_OTHER_RUNS)


@lru_cache(maxsize=1)
def _loaded(name: str, prefix: str | None, layers: int, files: Hashable) -> CachedEncoder:
    return CachedEncoder(TextEncoder.pretrained(name, prefix, layers))


def _key(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()[:16]
