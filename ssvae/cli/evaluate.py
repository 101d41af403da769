"""Scores a model on labelled rows that it was not trained on, with 95% intervals."""

import argparse
import json

from ssvae.base.errors import InputError
from ssvae.base.wording import counted, listed
from ssvae.cli import options
from ssvae.cli.model_input import open_data_for_model
from ssvae.cli.noise import divert_noise
from ssvae.data.reading import Data
from ssvae.data.reading.cells import as_name
from ssvae.data.reading.columns import given_column
from ssvae.data.relabeling import renamed_classes
from ssvae.models.abilities import Ability
from ssvae.storage.folder import load_size
from ssvae.storage.manifest import read_manifest, read_record

HELP = "score a model on labelled texts"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model_argument(parser)
    options.add_size_options(parser)
    options.add_data_arguments(parser)
    parser.add_argument("--by", metavar="COLUMN", help="also give the figures for each value")
    options.add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    manifest = read_manifest(args.model)
    data = open_data_for_model(args, labeled=bool(manifest.classes), renames_answers=True)
    summary = data.summary()
    if not summary.labeled and Ability.PERPLEXITY not in manifest.abilities:
        raise InputError("no labelled rows to evaluate; name their column with --label-column")
    by = None if args.by is None else _values_in(args.by, data)
    relabeling = args.relabel or {}
    with divert_noise() as terminal:
        from ssvae.evaluation.figures import describe_evaluation, evaluation_of

        scores = evaluation_of(load_size(args.model, args.size), data.examples(), by, relabeling)
        if manifest.classes and (unlabeled := summary.rows - summary.labeled):
            print(f"No label to compare with in {counted(unlabeled, 'row')}.", file=terminal)
        if seen := len(data.given.keys() & read_record(args.model, manifest).learnt):
            print(f"The model was trained on {seen:,} of these texts.", file=terminal)
        known = renamed_classes(manifest.classes, relabeling)
        if unknown := [name for name in summary.classes if name not in known]:
            print(
                f"Counted as wrong: {counted(int(scores['unknown_label_rows']), 'row')} with "
                f"labels that the model does not know ({listed(unknown)}).",
                file=terminal,
            )
        if unanswered := int(scores.get("unanswered_rows", 0)):
            rows = counted(unanswered, "row")
            print(f"Counted as wrong: {rows} that the rules leave unanswered.", file=terminal)
    if args.json:
        print(json.dumps(scores, ensure_ascii=False))
    else:
        print(describe_evaluation(scores, args.by))


def _values_in(column: str, data: Data) -> list[str]:
    """For each labelled example."""
    values: list[str] = []
    for source in data.sources:
        try:
            name = given_column(source.survey.columns, column, "--by")
        except InputError as error:
            raise InputError(f"{source.name}: {error}") from None
        rows = (row for row in source.rows() if source.example(row).label is not None)
        values += (as_name(row.cells.get(name)) for row in rows)
    return values
