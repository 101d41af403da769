"""The `ssvae-pipeline` command. It checks its input first, and loads TFX afterwards."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from importlib import metadata
from pathlib import Path

from ssvae.base.errors import InputError
from ssvae.base.files import locked
from ssvae.cli import options
from ssvae.cli.noise import divert_noise
from ssvae.cli.running import run_command
from ssvae.settings.tree import NO_ENCODER
from ssvae_tfx.components import layout
from ssvae_tfx.components.service import DEFAULT_KEEP
from ssvae_tfx.components.splits import Sources
from ssvae_tfx.pipeline import beam_options, predict
from ssvae_tfx.pipeline.plan import Request, make_plan, with_its_encoder
from ssvae_tfx.pipeline.rollback import roll_back

REFUSED = 3


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    return run_command(lambda: args.run(args))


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
        description="Leaves DIR/model and DIR/serving/<version>. If it refuses the "
        f"model, it leaves them as they were and exits with {REFUSED}.",
    )
    run.set_defaults(run=_run)
    _add_pipeline_options(run)
    rollback = commands.add_parser(
        "rollback",
        help="put an earlier model back into service",
        description="Puts a model of DIR/history into DIR/model, and exports it as the next "
        "version. No run pushes the model that it replaces again, without --replace.",
    )
    rollback.set_defaults(run=_roll_back)
    rollback.add_argument("out", metavar="DIR", type=Path, help="the --out of `run`")
    rollback.add_argument(
        "--to", metavar="VERSION", type=int, help="default: the last that was not rolled back"
    )
    predicting = commands.add_parser(
        "predict", help="label any number of files, on Beam", description=predict.__doc__
    )
    predicting.set_defaults(run=_predict)
    predict.add_arguments(predicting)
    compiling = commands.add_parser(
        "compile",
        help="write a spec for Vertex AI Pipelines",
        description="Checks DATA here, which may be a sample, and writes DIR/pipeline.json and "
        "DIR/Dockerfile. The cluster reads the same relative paths and patterns under --root.",
    )
    compiling.set_defaults(run=_compile)
    _add_pipeline_options(compiling)
    add = compiling.add_argument_group("the cluster").add_argument
    add(
        "--root",
        metavar="URI",
        type=_root,
        default="/mnt/ssvae",
        help="gs://BUCKET/FOLDER. A folder, such as the default %(default)s, gets a warning",
    )
    add(
        "--image", metavar="NAME", default="ssvae", help="built from the Dockerfile; default: ssvae"
    )
    add(
        "--gpus",
        metavar="N",
        type=options.at_least(0),
        default=1,
        help="for the Trainer; default: 1",
    )
    add(
        "--gpu-type",
        metavar="NAME",
        help="default: NVIDIA_TESLA_T4 with gs://, else nvidia.com/gpu",
    )
    return parser


def _add_pipeline_options(parser: argparse.ArgumentParser) -> None:
    options.add_training_options(parser)
    add = parser.add_argument_group("the pipeline").add_argument
    add(
        "--eval",
        metavar="FILE",
        type=Path,
        help="labelled rows for the Evaluator; default: those of DATA, out of fold",
    )
    add("--tune", action="store_true", help="first search for settings, for tune.minutes (20)")
    add("--replace", action="store_true", help="do not compare with the model in service")
    add(
        "--keep",
        metavar="N",
        type=options.at_least(1),
        default=DEFAULT_KEEP,
        help="earlier models to keep in DIR/history; default: %(default)s",
    )
    beam_options.add_option(add)


def _root(text: str) -> str:
    if not text.startswith(("gs://", "/")):
        raise argparse.ArgumentTypeError("must begin with gs:// or /")
    return text


def _request(args: argparse.Namespace) -> Request:
    sources = Sources(
        data=args.data,
        unlabeled=args.unlabeled,
        evaluation=(args.eval,) if args.eval else (),
        options=options.read_options(args),
    )
    settings = options.settings_from(args)
    return Request(sources, settings, args.out, args.tune, args.replace, args.beam, args.keep)


def _run(args: argparse.Namespace) -> int:
    _require("tfx", extra="tfx")
    plan = make_plan(_request(args))
    with locked(args.out, wait=False), divert_noise(args.out / layout.LOG) as terminal:
        print(plan.describe(), file=terminal, flush=True)
        from ssvae_tfx.pipeline.local_runner import run_locally

        outcome = run_locally(with_its_encoder(plan, terminal), terminal)
    print(outcome.describe(args.out))
    if outcome.version is None:
        print(outcome.explain_refusal(args.out), file=sys.stderr)
        return REFUSED
    return 0


def _roll_back(args: argparse.Namespace) -> None:
    with divert_noise():
        done = roll_back(args.out, args.to)
    print(f"The model of version {done.restored} is in service again.", *done.notes, sep="\n")
    print(f"Model:   {args.out / layout.MODEL}\nServing: {done.serving}")


def _predict(args: argparse.Namespace) -> None:
    _require("tfx", extra="tfx")
    predict.run(args)


def _compile(args: argparse.Namespace) -> None:
    for package in ("tfx", "kfp"):
        _require(package, extra="kubeflow")
    request = _request(args)
    if any(str(path) == "-" for _, path in request.sources.roles):
        raise InputError("a cluster cannot read this machine's standard input; name files")
    if args.root.startswith("gs://") and any(path.is_dir() for _, path in request.sources.roles):
        raise InputError("a folder cannot be read from Cloud Storage; name files, or a pattern")
    plan = make_plan(request)
    gpu_type = args.gpu_type or (
        "NVIDIA_TESLA_T4" if args.root.startswith("gs://") else "nvidia.com/gpu"
    )
    with divert_noise():
        from ssvae_tfx.pipeline.kubeflow import Cluster, write_spec

        written = write_spec(plan, request, Cluster(args.root, args.image, gpu_type, args.gpus))
    for warning in _cluster_warnings(args.root, plan.settings.encoder):
        print(f"warning: {warning}", file=sys.stderr)
    print(*written, sep="\n")


def _cluster_warnings(root: str, encoder: str | None) -> Iterator[str]:
    if not root.startswith("gs://"):
        yield (
            "neither Vertex AI nor Kubeflow Pipelines keeps artifacts in a folder; "
            "to submit the spec, compile it with --root gs://BUCKET/FOLDER"
        )
    if encoder and encoder != NO_ENCODER and not Path(encoder).is_dir():
        yield (
            "the Trainer will download its encoder from Hugging Face; if the cluster has no "
            "network, give --encoder a folder, and copy that to the same path under --root"
        )


def _require(package: str, extra: str) -> None:
    try:
        metadata.version(package)
    except metadata.PackageNotFoundError:
        raise InputError(
            f'this needs {package.upper()}: in a clone of ssvae, run pip install ".[{extra}]"'
        ) from None
