"""Follows a folder of exported versions, and holds the highest one that loads."""

import gc
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ssvae.base.errors import InputError
from ssvae.serving.embedded.servable import Servable

POLL_SECONDS = 1.0

_log = logging.getLogger(__name__)

# The size and time of each file of a version. One whose files change is loaded again.
Stamp = frozenset[tuple[Path, int, int]]


class Version(NamedTuple):
    number: int
    stamp: Stamp
    model: Servable


class Failure(NamedTuple):
    stamp: Stamp
    reason: str


def exported_versions(base: Path) -> dict[int, Path]:
    folders = (path.parent for path in base.glob("*/saved_model.pb"))
    return {int(folder.name): folder for folder in folders if folder.name.isdecimal()}


class Versions:
    """`current` and `failures` are replaced whole, so any thread may read them."""

    def __init__(self, base: Path, load: Callable[[Path], Servable]) -> None:
        self._base, self._load = base, load
        self.failures: dict[int, Failure] = {}
        first = self._highest(None)
        if first is None:
            raise InputError(f"no version in {base} can be loaded")
        self.current = first

    def refresh(self) -> None:
        """The old version answers until the new one is warm, and stays if there is no other."""
        self.current = self._highest(self.current) or self.current

    @contextmanager
    def followed(self) -> Iterator[None]:
        stop = threading.Event()

        def follow() -> None:
            while not stop.wait(POLL_SECONDS):
                before = self.current.stamp
                try:
                    self.refresh()
                except OSError as error:  # A folder may go while it is being listed.
                    _log.warning("cannot read %s: %s", self._base, error)
                if self.current.stamp != before:
                    gc.collect()  # The old graph is full of cycles.

        thread = threading.Thread(target=follow, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def _highest(self, loaded: Version | None) -> Version | None:
        folders = exported_versions(self._base)
        self.failures = {
            number: each for number, each in self.failures.items() if number in folders
        }
        for number in sorted(folders, reverse=True):
            stamp = _stamp(folders[number])
            kept = loaded if loaded and loaded.number == number else None
            if kept and kept.stamp == stamp:
                return kept
            if version := self._try(number, folders[number], stamp) or kept:
                return version
        return None

    def _try(self, number: int, folder: Path, stamp: Stamp) -> Version | None:
        if number in self.failures and self.failures[number].stamp == stamp:
            return None
        try:
            model = self._load(folder)
        except Exception as error:  # A damaged version fails in many ways, and none may stop us.
            reason = str(error).strip().partition("\n")[0] or type(error).__name__
            self.failures = self.failures | {number: Failure(stamp, reason)}
            _log.warning("cannot load version %d: %s", number, reason)
            return None
        self.failures = {other: each for other, each in self.failures.items() if other != number}
        _log.info("serving version %d", number)
        return Version(number, stamp, model)


def _stamp(folder: Path) -> Stamp:
    stats = {path: path.stat() for path in folder.rglob("*") if path.is_file()}
    return frozenset((path, stat.st_size, stat.st_mtime_ns) for path, stat in stats.items())
