"""Tests whether NEW is better than OLD on the same labelled rows, and shows what changed.

The files are read as NEW reads them, and OLD's classes take the names that --relabel gave them.
"""

import argparse
import json
from pathlib import Path

from ssvae.base.errors import InputError
from ssvae.cli import options
from ssvae.cli.model_input import open_data_for_model
from ssvae.cli.noise import divert_noise
from ssvae.models.abilities import Ability
from ssvae.storage.folder import load_model
from ssvae.storage.manifest import read_manifest

HELP = "test whether one model is better than another"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", type=Path, help="a folder that train wrote")
    parser.add_argument("model", metavar="NEW", type=Path, help="another")
    options.add_data_arguments(parser)
    options.add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    for folder in (args.old, args.model):
        read_manifest(folder, Ability.CLASSIFY)
    data = open_data_for_model(args, labeled=True, renames_answers=True)
    if not data.summary().labeled:
        raise InputError("no labelled rows to compare on; name their column with --label-column")
    with divert_noise():
        from ssvae.evaluation.two_models import comparison_of, describe_comparison

        old, new = load_model(args.old), load_model(args.model)
        found = comparison_of(old, new, data.examples(), args.relabel or {})
    print(json.dumps(found, ensure_ascii=False) if args.json else describe_comparison(found))
