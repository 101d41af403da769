"""Writes each row with its prediction, confidence and probabilities."""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Iterator
from itertools import chain, compress, islice
from typing import TYPE_CHECKING, Any

from ssvae.base.files import format_extension
from ssvae.base.wording import counted
from ssvae.cli import options
from ssvae.cli.annotating import write_annotated
from ssvae.cli.model_input import load_chosen_model, open_data_for_model
from ssvae.cli.noise import divert_noise
from ssvae.data.writing import check_output, short_floats
from ssvae.models.abilities import Ability
from ssvae.storage.manifest import read_manifest

if TYPE_CHECKING:
    from ssvae.models.model import Model

HELP = "label texts with a model"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model_argument(parser)
    options.add_small_option(parser)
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
    manifest = read_manifest(args.model, Ability.CLASSIFY)
    data = open_data_for_model(args, labeled=False)
    if args.out:
        check_output(args.out, data.paths)
    columns = {
        "prediction": list[str] if manifest.multi_label else str,
        "confidence": float,
        "probabilities": dict[str, float],
    }
    # A spreadsheet cannot sort by what is inside a cell.
    is_sheet = args.out and format_extension(args.out) in (".csv", ".tsv", ".xlsx")
    ranks = min(args.top_k or 0, len(manifest.classes)) if is_sheet else 0
    for rank in range(1, ranks + 1):
        columns |= {f"class_{rank}": str, f"probability_{rank}": float}
    answered = Counter[bool]()

    def annotate(texts: list[str]) -> Iterator[tuple[Any, ...]]:
        for row in _predict(model, args.top_k, args.min_confidence, texts):
            answered[row[0] is not None] += 1
            yield *row, *chain.from_iterable(islice(row[-1].items(), ranks))

    with divert_noise() as terminal:
        model = load_chosen_model(args)
        write_annotated(data, columns, annotate, args.out, terminal)
    if args.out:
        unsure = f"; {answered[False]:,} below --min-confidence" * bool(args.min_confidence)
        print(f"Wrote {counted(answered.total(), 'row')} to {args.out}{unsure}.")


def _predict(
    model: Model, top_k: int | None, min_confidence: float, texts: list[str]
) -> Iterator[tuple[Any, ...]]:
    predictions = model.predict(texts)
    for chosen, confidence, probabilities in zip(
        predictions.chosen,
        short_floats(predictions.confidence),
        short_floats(predictions.probabilities),
        strict=True,
    ):
        names = list(compress(model.classes, chosen))
        prediction = names if model.multi_label else names[0]
        by_name = dict(zip(model.classes, probabilities, strict=True))
        if top_k:
            by_name = dict(Counter(by_name).most_common(top_k))
        yield prediction if confidence >= min_confidence else None, confidence, by_name
