"""Writes each row with its prediction, confidence, probabilities and in_scope."""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, compress, islice
from typing import Any

from ssvae.base.files import format_extension
from ssvae.base.wording import counted
from ssvae.cli import options
from ssvae.cli.annotating import write_annotated
from ssvae.cli.model_input import characters_in, open_data_for_model
from ssvae.cli.noise import divert_noise
from ssvae.data.writing import check_output, short_floats
from ssvae.models.abilities import Ability, require
from ssvae.models.predictor import Predictor
from ssvae.storage.folder import load_predictor
from ssvae.storage.manifest import read_manifest

HELP = "label texts with a model"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model_argument(parser)
    options.add_size_options(parser)
    options.add_data_arguments(parser)
    options.add_rows_output_option(parser)
    add_answer_options(parser)


def add_answer_options(parser: argparse.ArgumentParser) -> None:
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
    add(
        "--in-scope",
        metavar="P",
        type=probability,
        default=0.0,
        help="leave the prediction empty if in_scope is below this; the report suggests one",
    )


def probability(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError("must be from 0 to 1, such as 0.8")
    return float(text)


@dataclass(frozen=True)
class Answering:
    """The columns that a prediction adds to a row. The pipeline's Beam job has the same."""

    columns: dict[str, Any]
    ranks: int
    top_k: int | None
    min_confidence: float
    in_scope: float

    @classmethod
    def of(cls, args: argparse.Namespace, extension: str | None) -> Answering:
        manifest = read_manifest(args.model, Ability.CLASSIFY)
        if args.in_scope:
            require(Ability.SCOPE, manifest.abilities, args.model)
        columns = {
            "prediction": list[str] if manifest.multi_label else str,
            "confidence": float,
            "probabilities": dict[str, float],
        }
        # A spreadsheet cannot sort by what is inside a cell.
        is_sheet = extension in (".csv", ".tsv", ".xlsx")
        ranks = min(args.top_k or 0, len(manifest.classes)) if is_sheet else 0
        for rank in range(1, ranks + 1):
            columns |= {f"class_{rank}": str, f"probability_{rank}": float}
        if Ability.SCOPE in manifest.abilities:
            columns["in_scope"] = float
        return cls(columns, ranks, args.top_k, args.min_confidence, args.in_scope)

    def values(self, model: Predictor, texts: list[str]) -> Iterator[tuple[Any, ...]]:
        for prediction, confidence, by_name, *scope in _predict(model, self.top_k, texts):
            if confidence < self.min_confidence or (scope and scope[0] < self.in_scope):
                prediction = None
            ranked = chain.from_iterable(islice(by_name.items(), self.ranks))
            yield prediction, confidence, by_name, *ranked, *scope


def run(args: argparse.Namespace) -> None:
    answering = Answering.of(args, args.out and format_extension(args.out))
    data = open_data_for_model(args, labeled=False)
    if args.out:
        check_output(args.out, data.paths)
    answered = Counter[bool]()

    def annotate(texts: list[str]) -> Iterator[tuple[Any, ...]]:
        for values in answering.values(model, texts):
            answered[values[0] is not None] += 1
            yield values

    with divert_noise() as terminal:
        model = load_predictor(args.model, args.size, characters_in(data))
        write_annotated(data, answering.columns, annotate, args.out, terminal)
    if args.out:
        limits = {
            "--min-confidence": args.min_confidence,
            "--in-scope": args.in_scope,
            "a rule's threshold": answered[False] and model.rules,
        }
        named = " or ".join(compress(limits, limits.values()))
        unsure = f"; {answered[False]:,} below {named}" * bool(named)
        print(f"Wrote {counted(answered.total(), 'row')} to {args.out}{unsure}.")


def _predict(model: Predictor, top_k: int | None, texts: list[str]) -> Iterator[tuple[Any, ...]]:
    predictions = model.predict(texts)
    scope = [] if predictions.in_scope is None else [short_floats(predictions.in_scope)]
    for guess, answered, confidence, probabilities, *in_scope in zip(
        predictions.guesses,
        predictions.answered,
        short_floats(predictions.confidence),
        short_floats(predictions.probabilities),
        *scope,
        strict=True,
    ):
        names = list(compress(model.classes, guess))
        prediction = (names if model.multi_label else names[0]) if answered else None
        by_name = dict(zip(model.classes, probabilities, strict=True))
        if top_k:
            by_name = dict(Counter(by_name).most_common(top_k))
        yield prediction, confidence, by_name, *in_scope
