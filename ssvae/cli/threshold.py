"""Stores a decision rule, which every way of predicting follows.

With --label, it gives that class a precision or a recall. With --precision alone, the model answers
only where its answers are right that often, and leaves the other texts to a person.

The threshold is chosen by the labelled rows of DATA, or else by those that training held out.
With no option, the rules are listed.
"""

import argparse
import json
from pathlib import Path

from ssvae.base.errors import InputError
from ssvae.base.wording import counted
from ssvae.cli import options
from ssvae.cli.model_input import class_named, open_data_for_model
from ssvae.cli.noise import divert_noise
from ssvae.models.abilities import Ability
from ssvae.models.record import Record
from ssvae.models.rules import FULL, Rule
from ssvae.models.scored import Scored
from ssvae.storage.decisions import read_rulebook, read_scored
from ssvae.storage.folder import load_model, save_rules
from ssvae.storage.manifest import Manifest, read_manifest, read_record

HELP = "abstain at a precision, or give a class a precision or a recall"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model_argument(parser)
    options.add_data_arguments(parser, nargs="*")
    parser.add_argument("--label", metavar="NAME", help="the class; by default, all answers")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--precision", metavar="P", type=float, help="the share of the answers that must be right")
    add("--recall", metavar="R", type=float, help="the share of its texts that must be flagged")
    add("--reset", action="store_true", help="remove its rule; without --label, every rule")
    options.add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    from ssvae.evaluation.rule_setting import Evidence, remove_rule  # SciPy is slow to import

    manifest = read_manifest(args.model, Ability.CLASSIFY)
    label = class_named(args.label, manifest.classes)
    try:
        rulebook = read_rulebook(args.model, manifest)
    except InputError:
        if not args.reset or label is not None:
            raise
        save_rules(args.model, manifest, rulebook := {})  # They were damaged.
    if args.reset:
        kept = {}
        if label is not None:
            evidence = Evidence.from_training(*_held_out(args.model, manifest))
            kept = remove_rule(rulebook, manifest.classes, label, evidence)
        if removed := len(rulebook.get(FULL, ())) - len(kept.get(FULL, ())):
            save_rules(args.model, manifest, kept)
        _list(kept.get(FULL, []), args.json, f"Removed {counted(removed, 'rule')}. ")
    elif label is not None or args.data or (args.precision, args.recall) != (None, None):
        _add(args, manifest, rulebook, label)
    else:
        _list(rulebook.get(FULL, []), args.json)


def _add(
    args: argparse.Namespace, manifest: Manifest, rulebook: dict[str, list[Rule]], label: str | None
) -> None:
    from ssvae.evaluation.rule_setting import Evidence, Target, add_rule

    target = Target.of(label, args.precision, args.recall)
    if args.data:
        data = open_data_for_model(args, labeled=True)
        if not data.summary().labeled:
            raise InputError("no labelled rows to choose by; name their column with --label-column")
        with divert_noise():
            evidence = Evidence.from_examples(load_model(args.model), data.examples, data.suggested)
    else:
        evidence = Evidence.from_training(*_held_out(args.model, manifest))
    result = add_rule(rulebook, manifest.classes, target, evidence)
    with divert_noise():
        save_rules(args.model, manifest, result.rulebook)
    if args.json:
        print(json.dumps(result.as_json(), ensure_ascii=False))
    else:
        print(result.describe())
        print(f"Stored in {args.model}. An earlier export does not have it: export again.")


def _held_out(folder: Path, manifest: Manifest) -> tuple[dict[str, Scored], Record]:
    return read_scored(folder, manifest)[0], read_record(folder, manifest)


def _list(rules: list[Rule], as_json: bool, opening: str = "") -> None:
    from ssvae.evaluation.rule_setting import describe_rule

    if as_json:
        print(json.dumps({"rules": [rule.model_dump() for rule in rules]}, ensure_ascii=False))
    else:
        heading = f"{opening}The model has {counted(len(rules), 'rule')}."
        print(heading, *map(describe_rule, rules), sep="\n")
