"""The socket, and the uvicorn that answers on it."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import IPv4Address

import uvicorn
from starlette.types import ASGIApp

from ssvae.base.errors import InputError
from ssvae.serving.embedded.app import make_app
from ssvae.serving.embedded.connections import Connection, allow_enough_files
from ssvae.serving.embedded.versions import Versions

SECONDS_TO_FINISH = 30


@contextmanager
def reserved(
    host: IPv4Address, port: int, flags: str = "--host or --port"
) -> Iterator[socket.socket]:
    """Bound, but not yet listening: a port in use shows before the model takes time to load."""
    # asyncio turns off Nagle's algorithm only if the protocol is named. It costs 40 ms an answer.
    with socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            listener.bind((str(host), port))
        except OSError as error:
            raise InputError(
                f"cannot listen on {host}:{port} ({error.strerror}); try another {flags}"
            ) from error
        yield listener


def http_server(versions: Versions) -> uvicorn.Server:
    return server_of(make_app(versions))


def server_of(app: ASGIApp) -> uvicorn.Server:
    """On SIGINT or SIGTERM, its `run` finishes the requests in flight, and raises it again."""
    allow_enough_files()
    config = uvicorn.Config(
        app,
        # Named, so that what else is installed does not change the server.
        loop="asyncio",
        http=Connection,
        ws="none",
        workers=1,
        lifespan="off",
        log_config=None,
        log_level="error",
        access_log=False,
        timeout_graceful_shutdown=SECONDS_TO_FINISH,
    )
    return uvicorn.Server(config)
