"""The `ssvae` command.

Each command checks its input first and imports TensorFlow afterwards, so that `--help`, `check`
and every mistake are answered at once.
"""

import argparse
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from ssvae.cli import (
    check,
    compare,
    discover,
    embed,
    evaluate,
    explain,
    export,
    generate,
    label,
    monitor,
    predict,
    report,
    serve,
    suggest,
    threshold,
    topics,
    train,
    tune,
)
from ssvae.cli.options import Parser
from ssvae.cli.running import run_command

_COMMANDS = (
    *(check, discover, label, train, tune),
    *(predict, evaluate, compare, report, explain, suggest, threshold),
    *(export, serve, monitor, generate, topics, embed),
)


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    args, rest = parser.parse_known_args(argv)
    # Where DATA is optional, argparse looks for it only before the first option.
    if getattr(args, "data", None) == [] and not any(word.startswith("-") for word in rest):
        args.data = list(map(Path, rest))
    elif rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    return run_command(lambda: args.run(args))


def _parser() -> argparse.ArgumentParser:
    parser = Parser(
        prog="ssvae",
        description="Text classifiers from a few labelled texts and many unlabelled ones.",
        epilog="Start with: ssvae train texts.csv --out model",
    )
    parser.add_argument("--version", action="version", version=f"ssvae {version('ssvae')}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in _COMMANDS:
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=module.HELP, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser
