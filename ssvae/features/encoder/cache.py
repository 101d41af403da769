"""Sentence vectors kept on disk, so that a second run on the same texts need not wait for them."""

import copy
import hashlib
import math
import os
import re
import sqlite3
import time
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import cache, lru_cache, partial
from heapq import nsmallest
from itertools import compress
from pathlib import Path
from statistics import fmean

import numpy as np
import platformdirs

from ssvae.base.chunks import chunks
from ssvae.base.files import make_private
from ssvae.features.encoder.engines import fastest_engine
from ssvae.features.encoder.text_encoder import TextEncoder

_SECONDS_TO_WAIT_FOR_OTHER_RUNS = 60
# As in a container with a read-only home, or beside a busy run. That costs only time.
_NOT_DAMAGE = re.compile("locked|readonly|is full|unable to open|I/O error")
_MAX_NORM = 1e4  # States that leave a layer norm are far shorter.
_CREATE = "CREATE TABLE IF NOT EXISTS vectors (text_hash BLOB PRIMARY KEY, vector)"
_READ = "SELECT text_hash, vector FROM vectors WHERE text_hash IN ({})"
_ROWS_A_QUERY = 900  # An old SQLite takes 999 values.
_WRITE = "INSERT OR REPLACE INTO vectors VALUES (?, ?)"
_TIMED_TEXTS, _TIMED_CHARACTERS, _CHARACTERS_A_TOKEN = 4, 600, 5
_FILES = "vectors-*.sqlite*"


class CachedEncoder:
    """Each encoder has one SQLite file, which holds hashes of the texts and not the texts.

    It is of the weights that `encoder` has now: make a new one when they change. Vectors that
    may be from `int8` have a file of their own, and are looked for only if no exact one is cached.
    """

    def __init__(self, encoder: TextEncoder, int8: bool = False) -> None:
        self.known: Mapping[str, np.ndarray] = {}
        self.shape = _, self.width = encoder.spec.architecture.shape
        self.encoder = encoder
        self.identity = encoder.fingerprint()
        self.int8 = int8
        # Copies share these three.
        self.in_float32 = cache(partial(CachedEncoder, encoder))
        self._engine = cache(partial(fastest_engine, encoder, int8))
        self._seconds_a_character: list[float] = []
        make_private(self.path.parent, _FILES)

    @classmethod
    def pretrained(
        cls, name: str, prefix: str | None, layers: int = 1, int8: bool = False
    ) -> "CachedEncoder":
        """The last one stays loaded, so a refit neither waits for it nor holds a second copy."""
        files = sorted(Path(name).rglob("*")) if Path(name).is_dir() else []
        versions = tuple((each.resolve(), each.stat().st_mtime_ns) for each in files)
        return _loaded(name, prefix, layers, int8, versions)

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
        return folder / f"vectors-{self.identity}{'-int8' * self.int8}.sqlite"

    def seconds_a_text(self, texts: Sequence[str]) -> float:
        """Timed once, on full batches of a few usual texts, and then scaled by the length."""
        longest = _CHARACTERS_A_TOKEN * self.encoder.spec.architecture.max_tokens

        def length_of(text: str) -> int:
            return min(len(text), longest) + _CHARACTERS_A_TOKEN

        length = fmean(map(length_of, texts or [""]))
        if not self._seconds_a_character:
            usual = nsmallest(_TIMED_TEXTS, texts or [""], lambda t: abs(length_of(t) - length))
            sample = usual * math.ceil(_TIMED_CHARACTERS / length)
            self.encode([""])  # builds the engine
            started = time.monotonic()
            self.encode(sample)
            seconds = time.monotonic() - started
            self._seconds_a_character.append(seconds / sum(map(length_of, sample)))
        return self._seconds_a_character[0] * length

    def missing(self, texts: Sequence[str]) -> list[str]:
        """The different ones that are not in the cache."""
        found = self.found(texts)
        return [text for text in dict.fromkeys(texts) if text not in found]

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """The sentence vectors, `(texts, width)`."""
        return np.ascontiguousarray(self.layers(texts)[:, -1])

    def layers(self, texts: Sequence[str]) -> np.ndarray:
        """`(texts, layers, width)`. The last layer is the sentence vector."""
        vectors = self.found(texts)
        if new := [text for text in dict.fromkeys(texts) if text not in vectors]:
            vectors |= zip(new, self.encode(new), strict=True)
            rows = [(_key(text), vectors[text].tobytes()) for text in new]
            self._use(lambda database: database.executemany(_WRITE, rows))
        return np.array([vectors[text] for text in texts], np.float32).reshape(-1, *self.shape)

    def found(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        """The vectors of those that need no encoding."""
        found = {text: self.known[text].reshape(self.shape) for text in texts if text in self.known}
        wanted = {_key(text): text for text in texts if text not in found}

        def read(database: sqlite3.Connection) -> None:
            missing = [key for key, text in wanted.items() if text not in found]
            for keys in chunks(missing, _ROWS_A_QUERY):
                rows = database.execute(_READ.format(",".join("?" * len(keys))), keys)
                found.update((wanted[key], vector) for key, vector in self._checked(dict(rows)))

        exact = copy.copy(self)
        exact.int8 = False
        if wanted and self.int8 and os.path.exists(exact.path):  # noqa: PTH110 (it never raises)
            exact._use(read)
        if wanted:
            self._use(read)
        return found

    def _checked(self, rows: dict[bytes, object]) -> Iterator[tuple[bytes, np.ndarray]]:
        """Those that this encoder can have given. The other texts are encoded and stored anew."""
        size = 4 * math.prod(self.shape)
        whole = {key: v for key, v in rows.items() if isinstance(v, bytes) and len(v) == size}
        vectors = np.frombuffer(b"".join(whole.values()), np.float32).reshape(-1, *self.shape)
        low, high = (0.99, 1.01) if self.encoder.network.normalize else (0, _MAX_NORM)
        with np.errstate(all="ignore"):
            norms = np.linalg.norm(vectors, axis=2)
        return compress(zip(whole, vectors, strict=True), ((low < norms) & (norms < high)).all(1))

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
def _loaded(
    name: str, prefix: str | None, layers: int, int8: bool, files: Hashable
) -> CachedEncoder:
    return CachedEncoder(TextEncoder.pretrained(name, prefix, layers), int8)


def _key(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()[:16]
