"""Tells from unlabelled traffic whether a model has gone stale, and exits 3 if it has.

It gives the share of texts out of scope, shifts in the classes' shares, and new clusters.
"""

import argparse
import json
from pathlib import Path

from ssvae.base.files import check_writable_page, replacing
from ssvae.cli import options
from ssvae.cli.model_input import open_data_for_model
from ssvae.cli.noise import divert_noise
from ssvae.models.abilities import Ability
from ssvae.storage.folder import load_model
from ssvae.storage.manifest import read_manifest

HELP = "tell from unlabelled traffic whether a model has gone stale"
STALE = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model_argument(parser)
    options.add_data_arguments(parser)
    options.add_json_option(parser)
    parser.add_argument("--out", metavar="PAGE", type=Path, help="write an .html page with plots")


def run(args: argparse.Namespace) -> int:
    read_manifest(args.model, Ability.SCOPE)
    data = open_data_for_model(args, labeled=False)
    if args.out:
        check_writable_page(args.out, data.paths)
    with divert_noise():
        model = load_model(args.model)
        from ssvae.monitoring.check import check
        from ssvae.report.clusters import health_page

        health = check(model, (row.text for row in data.examples()))
        if args.out:
            with replacing(args.out) as draft:
                draft.write_text(health_page(health), encoding="utf-8")
    if args.json:
        print(json.dumps(health.as_json(), ensure_ascii=False))
    else:
        print(*health.lines(), sep="\n")
        if health.is_stale:
            print("To mend it, label some of these texts: ssvae suggest chooses them.")
        if args.out:
            print(f"The page is {args.out}.")
    return STALE if health.is_stale else 0
