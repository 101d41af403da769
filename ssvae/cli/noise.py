"""Keeps the libraries' logging off the terminal."""

import errno
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr
from functools import cache
from pathlib import Path
from typing import TextIO

from ssvae.base.errors import InputError

_STDERR = 2


@contextmanager
def divert_noise(log_path: Path | None = None) -> Iterator[TextIO]:
    """Sends standard error to a file, and yields a stream to where it went before.

    TensorFlow's C++ writes straight to descriptor 2, so that is what moves. With no `log_path`
    the file is a temporary one, which is kept only after a crash.
    """
    path = log_path or _temporary_log()
    path.parent.mkdir(parents=True, exist_ok=True)
    crashed = False
    try:
        with _stderr_to(path) as terminal:
            yield terminal
    except Exception as error:
        # TensorFlow, HDF5 and Beam each wrap a failed write in an error of their own.
        for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            if os.strerror(code) in str(error):
                raise InputError(
                    f"{os.strerror(code)}: make room where the output goes and in "
                    f"{tempfile.gettempdir()}, and run the same command again"
                ) from error
        if crashed := not isinstance(error, InputError | OSError):
            print(f"Something went wrong. The libraries' log is in {path}", file=sys.stderr)
        raise
    finally:
        if log_path is None and not crashed:
            path.unlink(missing_ok=True)


@contextmanager
def _stderr_to(path: Path) -> Iterator[TextIO]:
    terminal = sys.stderr
    terminal.flush()
    with ExitStack() as stack:
        log = stack.enter_context(path.open("ab"))
        original = stack.enter_context(
            os.fdopen(os.dup(_STDERR), "w", 1, terminal.encoding, "backslashreplace")
        )
        os.dup2(log.fileno(), _STDERR)
        stack.callback(os.dup2, original.fileno(), _STDERR)
        stack.enter_context(redirect_stderr(_descriptor_stream()))
        stack.callback(_descriptor_stream().flush)
        yield original if terminal is sys.__stderr__ else terminal


@cache
def _descriptor_stream() -> TextIO:
    """Never closed, because logging handlers that are made meanwhile keep hold of it."""
    return os.fdopen(_STDERR, "w", 1, "utf-8", "backslashreplace", closefd=False)


def _temporary_log() -> Path:
    descriptor, name = tempfile.mkstemp(prefix="ssvae-", suffix=".log")
    os.close(descriptor)
    return Path(name)
