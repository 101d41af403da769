"""Writes each row with its prediction, confidence and probabilities."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from functools import partial
from itertools import compress
from typing import TYPE_CHECKING, Any

from ssvae.cli import options
from ssvae.cli.annotating import write_annotated
from ssvae.cli.model_input import open_data_for_model
from ssvae.cli.noise import divert_noise
from ssvae.decisions import chosen_classes, confidences
from ssvae.errors import InputError
from ssvae.manifest import read_manifest
from ssvae.storage import load_model
from ssvae.writing import check_output, short_floats

if TYPE_CHECKING:
    from ssvae.trained_model import TrainedModel

HELP = "label texts with a model"
_COLUMNS = ("prediction", "confidence", "probabilities")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model_argument(parser)
    options.add_data_arguments(parser, nargs=1)
    options.add_rows_output_option(parser)


def run(args: argparse.Namespace) -> None:
    if not read_manifest(args.model).classes:
        raise InputError(f"{args.model} was trained without labels; try embed or topics")
    if args.out:
        check_output(args.out, args.data)
    (source,) = open_data_for_model(args, labeled=False).sources
    with divert_noise() as terminal:
        annotate = partial(_predict, load_model(args.model))
        write_annotated(source, _COLUMNS, annotate, args.out, terminal)


def _predict(model: TrainedModel, texts: list[str]) -> Iterator[tuple[Any, ...]]:
    predictions = model.predict(texts)
    for chosen, confidence, probabilities in zip(
        chosen_classes(predictions),
        short_floats(confidences(predictions)),
        short_floats(predictions.probabilities),
        strict=True,
    ):
        names = list(compress(model.classes, chosen))
        prediction = names if model.multi_label else names[0]
        yield prediction, confidence, dict(zip(model.classes, probabilities, strict=True))
