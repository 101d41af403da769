"""Writes DIR/<version>/saved_model.pb, which TF Serving loads and which takes raw text."""

import argparse
from pathlib import Path

from ssvae.base.files import check_writable_folder
from ssvae.cli import options
from ssvae.cli.model_input import load_chosen_model
from ssvae.cli.noise import divert_noise

HELP = "write a SavedModel for TF Serving"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model_argument(parser)
    options.add_small_option(parser)
    parser.add_argument(
        "--out", metavar="DIR", type=Path, required=True, help="gets the next numbered version"
    )


def run(args: argparse.Namespace) -> None:
    check_writable_folder(args.out)
    with divert_noise():
        model = load_chosen_model(args)
        from ssvae.serving.export import export_version

        version = export_version(model, args.out)
    print(version)
