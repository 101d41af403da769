"""Scores a model on labelled rows that it was not trained on."""

import argparse
import json

from ssvae.base.errors import InputError
from ssvae.base.wording import counted, listed
from ssvae.cli import options
from ssvae.cli.model_input import load_chosen_model, open_data_for_model
from ssvae.cli.noise import divert_noise
from ssvae.models.abilities import Ability
from ssvae.storage.manifest import read_manifest, read_record

HELP = "score a model on labelled texts"
_LINES = {
    "rows": "rows               {:,}",
    "error": "error              {:.2%}",
    "answered": "answered           {:.2%}",
    "precision": "precision          {:.2%}",
    "macro_f1": "macro F1           {:.2%}",
    "micro_f1": "micro F1           {:.2%}",
    "ece": "calibration error  {:.2%}",
    "perplexity": "perplexity         {:,.1f}",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model_argument(parser)
    options.add_small_option(parser)
    options.add_data_arguments(parser)
    options.add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    manifest = read_manifest(args.model)
    data = open_data_for_model(args, labeled=bool(manifest.classes))
    summary = data.summary()
    if not summary.labeled and Ability.PERPLEXITY not in manifest.abilities:
        raise InputError("no labelled rows to evaluate; name their column with --label-column")
    with divert_noise() as terminal:
        from ssvae.evaluation.scoring import evaluate

        scores = evaluate(load_chosen_model(args), data.examples())
        if manifest.classes and (unlabeled := summary.rows - summary.labeled):
            print(f"No label to compare with in {counted(unlabeled, 'row')}.", file=terminal)
        if seen := len(data.given.keys() & read_record(args.model, manifest).learnt):
            print(f"The model was trained on {seen:,} of these texts.", file=terminal)
        if unknown := [name for name in summary.classes if name not in manifest.classes]:
            print(
                f"Counted as wrong: {counted(int(scores['unknown_label_rows']), 'row')} with "
                f"labels that the model does not know ({listed(unknown)}).",
                file=terminal,
            )
        if unanswered := int(scores.get("unanswered_rows", 0)):
            rows = counted(unanswered, "row")
            print(f"Counted as wrong: {rows} that the rules leave unanswered.", file=terminal)
    if args.json:
        print(json.dumps(scores))
    else:
        print("\n".join(line.format(scores[key]) for key, line in _LINES.items() if key in scores))
