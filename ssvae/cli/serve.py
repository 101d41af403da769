"""Serves a model over REST until Ctrl-C, by itself or with --tf-serving."""

import argparse
import gc
import logging
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import IPv4Address
from pathlib import Path
from typing import TextIO

from ssvae.base.errors import InputError
from ssvae.base.files import check_no_pattern
from ssvae.base.temporary import temporary_folder
from ssvae.cli import options
from ssvae.cli.noise import divert_noise
from ssvae.models.abilities import Ability
from ssvae.models.rules import FULL, SMALL
from ssvae.serving.embedded.versions import Versions, exported_versions
from ssvae.serving.server import IMAGE, MODEL_PATH, Server
from ssvae.storage.folder import load_size
from ssvae.storage.manifest import MANIFEST_NAME, read_manifest

HELP = "serve a model over TF Serving's API"
_HIGHEST_PORT = 65535
DEFAULT_GRPC_PORT = 8500


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", type=Path, help="a model, or a folder of exported versions")
    options.add_size_options(parser)
    add("--host", metavar="ADDRESS", type=address, default="127.0.0.1", help="default: 127.0.0.1")
    add("--port", metavar="N", type=port, default=8501, help="for REST; default: 8501")
    choose = parser.add_mutually_exclusive_group().add_argument
    choose("--embedded", action="store_true", help="answer in this process; the default")
    choose("--tf-serving", action="store_true", help="start TF Serving, as a program or in Docker")
    add = parser.add_argument_group("TF Serving", "Each implies --tf-serving.").add_argument
    add("--grpc-port", metavar="N", type=port, help=f"default: {DEFAULT_GRPC_PORT}")
    add("--image", metavar="NAME", help=f"a Docker image; default: {IMAGE}")


# argparse names these two in its messages.
def address(text: str) -> IPv4Address:
    return IPv4Address("127.0.0.1" if text == "localhost" else text)


def port(text: str) -> int:
    if not 0 < int(text) <= _HIGHEST_PORT:
        raise argparse.ArgumentTypeError(f"must be from 1 to {_HIGHEST_PORT}")
    return int(text)


def run(args: argparse.Namespace) -> int:
    if (args.model / "saved_model.pb").exists():
        raise InputError(f"{args.model} is one exported version; pass the folder that holds it")
    if args.embedded and (args.grpc_port or args.image):
        raise InputError("--grpc-port and --image are for TF Serving; leave out --embedded")
    if _is_model(args.model):
        read_manifest(args.model, Ability.SHRINK if args.size == SMALL else None)
    elif args.size != FULL:
        raise InputError(
            f"{args.model} holds exported versions; choose --{args.size} when you export"
        )
    # A supervisor's request to stop must reach the server, and remove a temporary export.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if args.tf_serving or args.grpc_port or args.image:
            grpc_port = args.grpc_port or DEFAULT_GRPC_PORT
            return _run_tf_serving(args, Server.find(args.host, args.port, grpc_port, args.image))
        return _run_embedded(args)
    finally:
        signal.signal(signal.SIGTERM, before)


def _is_model(folder: Path) -> bool:
    """Exports that lie in a model's folder may be older than the model."""
    return (folder / MANIFEST_NAME).exists() or not exported_versions(folder)


def _run_tf_serving(args: argparse.Namespace, server: Server) -> int:
    with _folder_of_versions(args) as folder:
        _announce(args)
        print(f"gRPC: {server.host}:{server.grpc_port}", flush=True)
        process = subprocess.Popen(server.command(folder), stdout=sys.__stderr__)
        try:
            return process.wait()
        finally:
            process.terminate()
            process.wait()


def _run_embedded(args: argparse.Namespace) -> int:
    from ssvae.serving.embedded.listening import http_server, reserved

    with reserved(args.host, args.port) as listener, _folder_of_versions(args) as folder:
        check_no_pattern(folder, "TensorFlow")
        with divert_noise() as terminal, _logging_to(terminal):
            from ssvae.serving.embedded.saved_model import SavedModel

            # Collecting among TensorFlow's own objects would stall every request.
            gc.collect()
            gc.freeze()
            versions = Versions(folder, SavedModel)
            listener.listen()
            _announce(args)
            with versions.followed():
                http_server(versions).run([listener])
    return 0


@contextmanager
def _folder_of_versions(args: argparse.Namespace) -> Iterator[Path]:
    if not _is_model(args.model):
        yield args.model
        return
    with temporary_folder() as folder:
        with divert_noise():
            from ssvae.serving.export import export_version

            export_version(load_size(args.model, args.size), folder)
        yield folder


def _announce(args: argparse.Namespace) -> None:
    print(f"REST: http://{args.host}:{args.port}{MODEL_PATH}:predict", flush=True)


@contextmanager
def _logging_to(terminal: TextIO) -> Iterator[None]:
    """The server's own messages, apart from TensorFlow's."""
    handler = logging.StreamHandler(terminal)
    loggers = [logging.getLogger(name) for name in ("ssvae.serving", "uvicorn")]
    for logger in loggers:
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeHandler(handler)
