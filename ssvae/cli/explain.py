"""Shows the words that drove each prediction, by how far its log-odds fall without them."""

from __future__ import annotations

import argparse
import json
import sys
from itertools import islice
from typing import TYPE_CHECKING

from ssvae.base.errors import InputError
from ssvae.base.wording import printable
from ssvae.cli import options
from ssvae.cli.model_input import class_named, open_data_for_model
from ssvae.cli.noise import divert_noise
from ssvae.data.reading.cells import encodable
from ssvae.models.abilities import Ability
from ssvae.storage.folder import load_model
from ssvae.storage.manifest import read_manifest

if TYPE_CHECKING:
    from ssvae.evaluation.explanations import Explanation

HELP = "show which words drove a prediction"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model_argument(parser)
    options.add_data_arguments(parser, nargs="*")
    add = parser.add_argument
    add("--text", action="append", default=[], help="a text to explain; may be repeated")
    add("--label", metavar="NAME", help="explain this class; default: the prediction")
    add("--rows", metavar="N", type=options.at_least(1), default=20, help="of DATA; default: 20")
    add("--words", metavar="N", type=options.at_least(1), default=6, help="each way; default: 6")
    add("--json", action="store_true", help="print JSON Lines, with every word's weight")


def run(args: argparse.Namespace) -> None:
    label = class_named(args.label, read_manifest(args.model, Ability.EXPLAIN).classes)
    if not (args.text or args.data):
        raise InputError('give a file of texts, or --text "a text to explain"')
    texts = list(map(encodable, args.text))
    if args.data:
        data = open_data_for_model(args, labeled=False)
        texts += (row.text for row in islice(data.examples(), args.rows))
        if (rows := data.summary().rows) > args.rows:
            print(
                f"These are the first {args.rows:,} of {rows:,} rows; see --rows.", file=sys.stderr
            )
    with divert_noise():
        model = load_model(args.model)
        from ssvae.evaluation.explanations import explain

        for text in texts:
            for each in explain(model, text, None if label is None else [label]):
                if args.json:
                    print(json.dumps(each.as_json(text), ensure_ascii=False))
                else:
                    print(_in_words(text, each, args.words))


def _in_words(text: str, explanation: Explanation, count: int) -> str:
    lines = [
        printable(text, 300),
        f"  {printable(explanation.label)} ({explanation.probability:.0%})",
    ]
    for side, sign in (("for", 1), ("against", -1)):
        if words := explanation.strongest(count, sign):
            lines.append(
                f"  {side:8}"
                + "  ".join(f"{printable(word)} {weight:+.2f}" for word, weight in words)
            )
    return "\n".join(lines) + "\n"
