"""Writes new texts with an SSVAE's decoder. Each group shares one draw of z."""

import argparse

from ssvae.base.errors import InputError
from ssvae.base.wording import listed
from ssvae.cli import options
from ssvae.cli.noise import divert_noise
from ssvae.cli.options import at_least
from ssvae.models.abilities import Ability
from ssvae.storage.folder import load_model
from ssvae.storage.manifest import read_manifest

HELP = "write new texts for a label (SSVAE)"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model_argument(parser)
    add = parser.add_argument
    add("--label", metavar="NAME", action="append", help="may be repeated; default: every label")
    add("--count", metavar="N", type=at_least(1), default=3, help="draws of z; default: 3")
    add(
        "--temperature",
        metavar="T",
        type=at_least(0, float),
        default=0.7,
        help="0 takes the likeliest word each time; default: 0.7",
    )
    add("--max-words", metavar="N", type=at_least(1), default=40, help="default: 40")
    add("--seed", metavar="N", type=at_least(0), default=0, help="default: 0")


def run(args: argparse.Namespace) -> None:
    manifest = read_manifest(args.model, Ability.GENERATE)
    labels = args.label or manifest.classes
    if unknown := [label for label in labels if label not in manifest.classes]:
        raise InputError(f"no label {listed(unknown)}; the model has {listed(manifest.classes)}")
    with divert_noise() as terminal:
        from ssvae.evaluation.generation import doubt_about_decoder

        model = load_model(args.model)
        if doubt := doubt_about_decoder(model):
            print(doubt, file=terminal)
        groups = model.generate(labels, args.count, args.temperature, args.max_words, args.seed)
    blocks = (
        "\n".join(f"{label}\t{text}" for label, text in zip(labels, texts, strict=True))
        for texts in groups
    )
    print(("\n\n" if len(labels) > 1 else "\n").join(blocks))
