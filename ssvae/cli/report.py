"""Writes an HTML page of how a model does on labelled rows."""

import argparse
from pathlib import Path

from ssvae.base.errors import InputError
from ssvae.base.files import check_writable_page, replacing
from ssvae.cli import options
from ssvae.cli.model_input import open_data_for_model
from ssvae.cli.noise import divert_noise
from ssvae.models.abilities import Ability
from ssvae.storage.folder import load_model
from ssvae.storage.manifest import read_manifest

HELP = "write a page of how a model does on labelled texts"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model_argument(parser)
    options.add_data_arguments(parser)
    parser.add_argument(
        "--out", metavar="FILE", type=Path, default=Path("report.html"), help="default: %(default)s"
    )


def run(args: argparse.Namespace) -> None:
    read_manifest(args.model, Ability.CLASSIFY)
    data = open_data_for_model(args, labeled=True)
    check_writable_page(args.out, data.paths)
    if not data.summary().labeled:
        raise InputError("no labelled rows to report on; name their column with --label-column")
    with divert_noise():
        model = load_model(args.model)
        from ssvae.report import data_report

        page = data_report(model, data)
    with replacing(args.out) as draft:
        draft.write_text(page, encoding="utf-8")
    print(args.out)
