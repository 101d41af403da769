"""Opening files that may be gzipped, and writing ones that appear whole or not at all."""

import gzip
import io
import os
import shutil
import stat
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ssvae.base.errors import InputError
from ssvae.base.temporary import temporary_folder

_GZIP_MAGIC = b"\x1f\x8b"
_LOCK_NAME = ".lock"


def format_extension(path: Path) -> str:
    """The extension in lower case, looking past a final ".gz"."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader | gzip.GzipFile]:
    """The file's bytes, decompressed if it is gzipped."""
    if not path.exists():
        raise InputError(f"{path}: no such file")
    if not path.is_file():  # A pipe would be empty the second time that it is read.
        raise InputError(f"{path} is a {'folder' if path.is_dir() else 'stream'}, not a file")
    with path.open("rb") as file:
        if not file.peek().startswith(_GZIP_MAGIC):
            yield file
            return
        try:
            with gzip.GzipFile(fileobj=file) as unzipped:
                yield unzipped
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"{path}: the gzip file is cut short or damaged") from error


def check_writable_folder(folder: Path) -> None:
    """Raises InputError unless `folder` can be written to, or could be made. Makes nothing."""
    absolute = folder.absolute()
    nearest = next(path for path in (absolute, *absolute.parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"cannot write to {folder}: {nearest} is not a folder")
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from error


def check_no_pattern(folder: Path, library: str) -> None:
    """TensorFlow lists a folder's files by a pattern, which the folder's own path is part of."""
    if set(str(folder.resolve())) & set("*?[\\"):
        raise InputError(
            f"{library} would take {folder} for a pattern: choose a path without * ? [ or \\"
        )


def check_writable_file(path: Path, inputs: Iterable[Path]) -> None:
    """Raises InputError unless `path` can be replaced, and is none of `inputs`."""
    if path.exists() and not path.is_file():
        raise InputError(f"cannot write to {path}: it is not an ordinary file")
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise InputError(f"{path} is also the input; write to another file")
    check_writable_folder(path.resolve().parent)


def check_writable_page(path: Path, inputs: Iterable[Path]) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: the page's name must end in .html")
    check_writable_file(path, inputs)


def make_private(folder: Path, pattern: str = "*") -> None:
    """Closes the files that match to other users, and the folder too if it holds nothing else.

    A user may have named a folder that has other uses, such as /tmp. What cannot be changed stays.
    """
    with suppress(OSError):
        ours = set(folder.glob(pattern))
        if not folder.stat().st_mode & stat.S_ISVTX and ours.issuperset(folder.iterdir()):
            ours.add(folder)
        for path in ours:
            with suppress(OSError):
                if path == folder or not path.is_symlink():
                    path.chmod(0o700 if path.is_dir() else 0o600)


@contextmanager
def locked(folder: Path, wait: bool = True, shown: Path | None = None) -> Iterator[None]:
    """One writer at a time. The system lets go when the process ends, however it ends."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK_NAME, blocking=wait)
    try:
        lock.acquire()
    except Timeout:
        message = f"another run is using {shown or folder}; wait, or choose another"
        raise InputError(message) from None
    except OSError:
        pass  # Some clusters' file systems have no locks, which must not cost a trained model.
    try:
        yield
    finally:
        with suppress(OSError):  # A waiting writer sees that the file has gone, and makes another.
            (folder / _LOCK_NAME).unlink()
        lock.release()


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder in `parent`, so that a rename out of it stays on one file system."""
    parent.mkdir(parents=True, exist_ok=True)
    with temporary_folder(parent) as folder:
        yield folder


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write, which takes the place of `path` if the block succeeds."""
    target = path.resolve()
    with scratch_folder(target.parent) as scratch:
        draft = scratch / path.name
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
