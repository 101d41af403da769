"""Runs the model in a process of its own, so that no fit can slow a key down or lose a label."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from typing import Protocol

from ssvae.labeling.advice import TOO_FEW_CLASSES, Job, News, Status
from ssvae.labeling.session import Session

_NICENESS = 10
_SECONDS_TO_TIDY = 0.5
_SECONDS_A_MESSAGE = 5
# Ctrl-C reaches this process too, but asks for a last fit.
_PROGRAM = f"""
import signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.path[:] = sys.argv[2:]
from {__name__} import work
work(int(sys.argv[1]))
"""


class Learning(Protocol):
    def step(self, job: Job) -> Iterator[News]:
        """Does the next piece of work. It ends with a `Status`, which is busy if there is more."""


class Opening(Protocol):
    def __call__(self) -> AbstractContextManager[Learning]:
        """It is pickled, and called in the model's process."""


class Background:
    """Hands the latest labels to the model whenever that is free, and its news to the session."""

    def __init__(self, session: Session, opening: Opening, pool_size: int) -> None:
        self.session, self.opening, self.pool_size = session, opening, pool_size
        self.status = Status()
        self._changed = threading.Event()
        self._is_finishing = self._is_stopped = False
        self._process: subprocess.Popen[bytes] | None = None
        self._thread = threading.Thread(target=self._run, daemon=True)

    @contextmanager
    def running(self) -> Iterator[None]:
        self._thread.start()
        try:
            yield
        finally:
            self._stop()

    def wake(self) -> None:
        self._changed.set()

    def finish(self) -> None:
        """It is over once a model of the latest labels is saved, or cannot be made."""
        self._is_finishing = True
        self.wake()
        if len(self.session.state.classes) < 2:  # The encoder may have minutes of reading left.
            self._stop()
            self.status = Status(TOO_FEW_CLASSES, False)

    def last_messages(self) -> Iterator[str]:
        """What the model is doing, every few seconds until it is over."""
        shown = ""
        while not self.is_over:
            if (status := self.status).is_busy and shown != (shown := status.message):
                yield shown
            self._thread.join(_SECONDS_A_MESSAGE)

    @property
    def is_over(self) -> bool:
        return not self._thread.is_alive()

    def _stop(self) -> None:
        self._is_stopped = self._is_finishing = True
        self.wake()
        while not self.is_over:
            if self._process:
                self._process.kill()
            self._thread.join(0.1)

    def _run(self) -> None:
        while not self._is_stopped:
            ours, theirs = Pipe()
            with theirs:
                command = [sys.executable, "-c", _PROGRAM, str(theirs.fileno()), *sys.path]
                self._process = subprocess.Popen(
                    command, stdin=subprocess.PIPE, pass_fds=[theirs.fileno()]
                )
            with self._process, ours, suppress(EOFError, OSError):
                ours.send(self.opening)
                ours.recv()  # It takes seconds to start, and labels come meanwhile.
                return self._follow(ours)
            message = "The model failed; the terminal may say why. Your labels are safe"
            self.status = self.status._replace(message=message, is_busy=False)
            self._changed.clear()
            if self._is_finishing:
                return
            self._changed.wait()

    def _follow(self, connection: Connection) -> None:
        while not self._is_stopped:
            self._changed.clear()
            is_last = self._is_finishing
            connection.send(self.session.job(self.pool_size))
            while (news := connection.recv()) is not None:
                if isinstance(news, Status):
                    self.status = news
                else:
                    self.session.hear(news)
            if not self.status.is_busy:
                if is_last:
                    return
                self._changed.wait()


def work(descriptor: int) -> None:
    """The model's process."""
    os.nice(_NICENESS)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    connection = Connection(descriptor)
    with connection.recv()() as learner, suppress(EOFError, ConnectionError):
        while True:
            connection.send(None)  # It is free.
            for news in learner.step(connection.recv()):
                connection.send(news)


def _end_with_parent() -> None:
    """However that ends, it closes this pipe. A save that is cut short leaves the earlier model."""
    os.read(sys.stdin.fileno(), 1)
    time.sleep(_SECONDS_TO_TIDY)
    os._exit(0)
