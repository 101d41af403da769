import csv
import http.client
import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from ipaddress import IPv4Address
from urllib.parse import urlsplit

import pytest

from ssvae.data.reading import ReadOptions, open_data
from ssvae.labeling.advice import Status
from ssvae.labeling.app import make_app
from ssvae.labeling.guard import Guard
from ssvae.labeling.session import Session
from ssvae.labeling.store import Store
from ssvae.serving.embedded.listening import reserved, server_of

ABOUT = {"title": "data.csv", "paths": {"labels": "labels.csv", "model": "model"}, "commands": []}


def write_table(path, rows, header=("text", "label")):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def trained_on(folder):
    """The labels that `train` finds there, with no flag."""
    data = open_data([folder / "labels.csv"], ReadOptions())
    return {example.text: example.label for example in data.training_examples()}


def call(address, path="api/state", body=None, **headers):
    """The status, and the answer. With a `body`, it is a POST."""
    parts = urlsplit(address)
    with closing(http.client.HTTPConnection(parts.netloc, timeout=120)) as connection:
        sent = body if isinstance(body, bytes | None) else json.dumps(body)
        connection.request("GET" if body is None else "POST", parts.path + path, sent, headers)
        response = connection.getresponse()
        answer = response.read()
        is_json = response.getheader("Content-Type") == "application/json"
        return response.status, json.loads(answer) if is_json else answer


class NoModel:
    """In the place of `Background`. Tests give the session its advice themselves."""

    status, is_over = Status(), True

    def wake(self):
        pass

    finish = wake


@pytest.fixture
def open_session(tmp_path):
    """As the command does, each time that it is run. `rows` replace the data."""

    def opened(rows=None, classes=None, multi_label=False, **table):
        if rows is not None:
            write_table(tmp_path / "data.csv", rows, **table)
        (tmp_path / "out").mkdir(exist_ok=True)
        store, data = Store(tmp_path / "out"), open_data([tmp_path / "data.csv"], ReadOptions())
        return Session(store, store.take_in(data, classes or {}, multi_label))

    return opened


@pytest.fixture
def serve():
    """Serves a session in this process, and gives its address and its guard."""
    with ExitStack() as stack:

        def served(session):
            guard = Guard(make_app(session, NoModel(), lambda _: ABOUT, lambda: None))
            server = server_of(guard)
            listener = stack.enter_context(reserved(IPv4Address("127.0.0.1"), 0))
            listener.listen()
            port = listener.getsockname()[1]
            stack.enter_context(ThreadPoolExecutor(1)).submit(server.run, [listener])
            stack.callback(setattr, server, "should_exit", True)
            return f"http://127.0.0.1:{port}/{guard.token}/", guard

        yield served


@pytest.fixture
def run_label(tmp_path):
    """Starts the command on data.csv, and gives its process and the address that it prints."""
    with ExitStack() as stack:

        def started(*flags):
            command = [sys.executable, "-m", "ssvae", "label", tmp_path / "data.csv"]
            command += ["--out", tmp_path / "out", "--no-browser", "--encoder", "none", *flags]
            process = subprocess.Popen(
                command,
                stdout=subprocess.PIPE,
                text=True,
                # A shell's background job would pass on that it ignores Ctrl-C.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process, process.stdout.readline().split()[-1]

        yield started
