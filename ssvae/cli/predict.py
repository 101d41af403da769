"""Writes each row with its prediction, confidence and probabilities."""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import compress
from typing import TYPE_CHECKING, Any

from ssvae.cli import options
from ssvae.cli.annotating import write_annotated
from ssvae.cli.model_input import open_data_for_model, read_classifier_manifest
from ssvae.cli.noise import divert_noise
from ssvae.decisions import chosen_classes, confidences
from ssvae.storage import load_model
from ssvae.writing import check_output, short_floats

if TYPE_CHECKING:
    from ssvae.trained_model import TrainedModel

HELP = "label texts with a model"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model_argument(parser)
    options.add_data_arguments(parser)
    options.add_rows_output_option(parser)
    add = parser.add_argument
    add(
        "--top-k",
        metavar="K",
        type=options.at_least(1),
        help="give only the K likeliest classes, in order",
    )
    add(
        "--min-confidence",
        metavar="P",
        type=probability,
        default=0.0,
        help="leave the prediction empty below this",
    )


def probability(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError("must be from 0 to 1, such as 0.8")
    return float(text)


def run(args: argparse.Namespace) -> None:
    manifest = read_classifier_manifest(args.model)
    data = open_data_for_model(args, labeled=False)
    if args.out:
        check_output(args.out, data.paths)
    columns = {
        "prediction": list[str] if manifest.multi_label else str,
        "confidence": float,
        "probabilities": dict[str, float],
    }
    with divert_noise() as terminal:
        annotate = partial(_predict, load_model(args.model), args.top_k, args.min_confidence)
        write_annotated(data, columns, annotate, args.out, terminal)


def _predict(
    model: TrainedModel, top_k: int | None, min_confidence: float, texts: list[str]
) -> Iterator[tuple[Any, ...]]:
    predictions = model.predict(texts)
    for chosen, confidence, probabilities in zip(
        chosen_classes(predictions),
        short_floats(confidences(predictions)),
        short_floats(predictions.probabilities),
        strict=True,
    ):
        names = list(compress(model.classes, chosen))
        prediction = names if model.multi_label else names[0]
        by_name = dict(zip(model.classes, probabilities, strict=True))
        if top_k:
            by_name = dict(Counter(by_name).most_common(top_k))
        yield prediction if confidence >= min_confidence else None, confidence, by_name
