"""Writes a SavedModel for TF Serving, or a folder that predicts without TensorFlow."""

import argparse
import sys
from pathlib import Path

from ssvae.base.errors import InputError
from ssvae.base.files import check_writable_folder
from ssvae.base.wording import counted
from ssvae.cli import options
from ssvae.cli.noise import divert_noise
from ssvae.data.reading import ReadOptions, open_data
from ssvae.models.abilities import Ability
from ssvae.serving.portable import folder
from ssvae.storage.folder import load_size
from ssvae.storage.manifest import Manifest, read_manifest, read_record

HELP = "write a SavedModel for TF Serving, or a portable folder"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model_argument(parser)
    options.add_size_options(parser)
    add = parser.add_argument
    add(
        "--out",
        metavar="DIR",
        type=Path,
        required=True,
        help="gets a SavedModel's next numbered version, or predict.py and its files",
    )
    add("--format", choices=("savedmodel", "portable"), help="default: savedmodel")
    add = parser.add_argument_group("the portable format").add_argument
    add(
        "--weights",
        choices=folder.WEIGHT_TYPES,
        help="default: auto, which is int8 where that changes under 1%% of the answers",
    )
    add("--check", metavar="FILE", type=Path, help="real texts to try int8 on")


def run(args: argparse.Namespace) -> None:
    if args.format == "portable":
        _export_portable(args)
        return
    if args.weights or args.check:
        raise InputError("--weights and --check need --format portable")
    check_writable_folder(args.out)
    with divert_noise():
        model = load_size(args.model, args.size)
        from ssvae.serving.export import export_version

        version = export_version(model, args.out)
    print(version)


def _export_portable(args: argparse.Namespace) -> None:
    manifest, weights = read_manifest(args.model, Ability.CLASSIFY), args.weights or "auto"
    folder.check_exportable(manifest.classifier is not None, weights)
    folder.check_destination(args.out)
    texts = _texts_to_check(args, manifest) if args.check else []
    with divert_noise():
        model = load_size(args.model, args.size)
        from ssvae.serving.portable.export import export_portable

        int8, trial = export_portable(model, args.out, weights, texts)
    if trial is not None:
        tried = counted(trial.texts, "text" if trial.is_real else "made-up text")
        changed = f"changed {trial.changed:.1%} of the answers, and " * trial.is_real
        advice = "" if int8 or trial.is_real else " Try it on real ones with --check FILE."
        print(
            f"On {tried}, int8 {changed}moved an answer's probability by {trial.drift:.2%} "
            f"on average; the limit is 1%.{advice}",
            file=sys.stderr,
        )
    size = folder.megabytes_of(args.out)
    print(f"Wrote {size:,.1f} MB in {'int8' if int8 else 'float32'}.", file=sys.stderr)
    print(args.out)


def _texts_to_check(args: argparse.Namespace, manifest: Manifest) -> list[str]:
    trained = ReadOptions(**read_record(args.model, manifest).layout)
    data = open_data([args.check], ReadOptions(label_column=""), preferred=trained)
    if not (texts := [each.text for each in data.examples()]):
        raise InputError(f"{args.check} holds no texts")
    return texts
