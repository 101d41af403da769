"""The `ssvae-pipeline` command. It checks its input first, and loads TFX afterwards."""

import argparse
import sys
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from ssvae.cli import options
from ssvae.cli.noise import divert_noise
from ssvae.cli.running import run_command
from ssvae.errors import InputError
from ssvae.files import locked
from ssvae_tfx.components.splits import Sources
from ssvae_tfx.pipeline import layout
from ssvae_tfx.pipeline.plan import make_plan

REFUSED = 3


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    return run_command(lambda: _run(args))


def _parser() -> argparse.ArgumentParser:
    parser = options.Parser(
        prog="ssvae-pipeline",
        description="Trains, evaluates and pushes a text classifier with TFX.",
        epilog="Start with: ssvae-pipeline run texts.csv --out runs/first",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    run = commands.add_parser(
        "run",
        help="run the pipeline on this machine",
        description="Leaves DIR/model and DIR/serving/<version>. If the model does not beat the "
        f"majority class, it leaves them as they were and exits with {REFUSED}.",
    )
    options.add_training_options(run)
    run.add_argument(
        "--eval",
        metavar="FILE",
        type=Path,
        help="labelled rows for the Evaluator; default: 15%% of the labelled rows of DATA",
    )
    run.add_argument(
        "--tune", action="store_true", help="first search for settings, for tune.minutes (20)"
    )
    return parser


def _run(args: argparse.Namespace) -> int:
    _require_tfx()
    sources = Sources(
        data=args.data,
        unlabeled=args.unlabeled,
        eval_file=args.eval,
        options=options.read_options(args),
    )
    plan = make_plan(sources, options.settings_from(args), args.out, args.tune)
    with locked(args.out, wait=False), divert_noise(args.out / layout.LOG) as terminal:
        print(plan.describe(), file=terminal, flush=True)
        from ssvae_tfx.pipeline.local_runner import run_locally

        outcome = run_locally(plan, terminal)
    print(outcome.describe(args.out))
    if outcome.version is None:
        print(outcome.explain_refusal(args.out), file=sys.stderr)
        return REFUSED
    return 0


def _require_tfx() -> None:
    try:
        metadata.version("tfx")
    except metadata.PackageNotFoundError:
        raise InputError(
            'the pipeline needs TFX: in a clone of this project, run pip install ".[tfx]"'
        ) from None
