"""Starts TF Serving, as a Docker container or as a program, until Ctrl-C."""

import argparse
import signal
import subprocess
import sys
from ipaddress import IPv4Address
from pathlib import Path
from tempfile import TemporaryDirectory

from ssvae.base.errors import InputError
from ssvae.cli import options
from ssvae.cli.model_input import load_chosen_model
from ssvae.cli.noise import divert_noise
from ssvae.serving.server import IMAGE, MODEL_NAME, Server
from ssvae.storage.manifest import read_manifest

HELP = "start TF Serving with a model"
_HIGHEST_PORT = 65535


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", type=Path, help="a model, or a folder of exported versions")
    options.add_small_option(parser)
    add("--host", metavar="ADDRESS", type=address, default="127.0.0.1", help="default: 127.0.0.1")
    add("--port", metavar="N", type=port, default=8501, help="for REST; default: 8501")
    add("--grpc-port", metavar="N", type=port, default=8500, help="default: 8500")
    add("--image", metavar="NAME", help=f"a Docker image; default: {IMAGE}")


# argparse names these two in its messages.
def address(text: str) -> IPv4Address:
    return IPv4Address("127.0.0.1" if text == "localhost" else text)


def port(text: str) -> int:
    if not 0 < int(text) <= _HIGHEST_PORT:
        raise argparse.ArgumentTypeError(f"must be from 1 to {_HIGHEST_PORT}")
    return int(text)


def run(args: argparse.Namespace) -> int:
    if args.port == args.grpc_port:
        raise InputError("--port and --grpc-port must differ")
    if (args.model / "saved_model.pb").exists():
        raise InputError(f"{args.model} is one exported version; pass the folder that holds it")
    is_exported = any(path.parent.name.isdecimal() for path in args.model.glob("*/saved_model.pb"))
    if not is_exported:
        read_manifest(args.model)
    elif args.small:
        raise InputError(f"{args.model} holds exported versions; choose --small when you export")
    server = Server.find(args.host, args.port, args.grpc_port, args.image)
    if is_exported:
        return _serve(server, args.model)
    with TemporaryDirectory(prefix="ssvae-") as versions:
        with divert_noise():
            model = load_chosen_model(args)
            from ssvae.serving.export import export_version

            export_version(model, versions)
        return _serve(server, Path(versions))


def _serve(server: Server, versions: Path) -> int:
    print(f"REST: http://{server.host}:{server.rest_port}/v1/models/{MODEL_NAME}:predict")
    print(f"gRPC: {server.host}:{server.grpc_port}", flush=True)
    # A supervisor's request to stop must reach the server too.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    process = subprocess.Popen(server.command(versions), stdout=sys.__stderr__)
    try:
        return process.wait()
    finally:
        signal.signal(signal.SIGTERM, before)
        process.terminate()
        process.wait()
