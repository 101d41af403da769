"""Writes DIR/<version>/saved_model.pb, which TF Serving loads and which takes raw text."""

import argparse
from pathlib import Path

from ssvae.base.files import check_writable_folder
from ssvae.cli import options
from ssvae.cli.noise import divert_noise
from ssvae.storage.folder import load_model

HELP = "write a SavedModel for TF Serving"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model_argument(parser)
    parser.add_argument(
        "--out", metavar="DIR", type=Path, required=True, help="gets the next numbered version"
    )


def run(args: argparse.Namespace) -> None:
    check_writable_folder(args.out)
    with divert_noise():
        model = load_model(args.model)
        from ssvae.serving.export import export_version

        version = export_version(model, args.out)
    print(version)
