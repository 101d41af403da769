"""Trains a classifier. Rows with an empty label are the unlabelled texts."""

from __future__ import annotations

import argparse
import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ssvae.base.cluster import place
from ssvae.base.errors import InputError
from ssvae.base.wording import listed
from ssvae.base.workspace import workspace
from ssvae.cli import options
from ssvae.cli.noise import divert_noise
from ssvae.data.reading import open_data
from ssvae.data.reading.account import describe_data
from ssvae.evaluation.drift import findings
from ssvae.settings.tree import NO_ENCODER
from ssvae.storage.folder import REPORT_NAME, check_destination, save_model
from ssvae.storage.invocation import Invocation
from ssvae.storage.manifest import Contents
from ssvae.training.preparing import prepare, with_relabeling

if TYPE_CHECKING:
    from ssvae.models.model import Model

HELP = "train a model"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_training_options(parser)
    parser.add_argument(
        "--replace",
        action="store_true",
        help="replace the model in --out even if the data lacks most of its labels or classes",
    )
    parser.add_argument("--json", action="store_true", help="print the summary as one JSON object")


def run(args: argparse.Namespace) -> None:
    settings = with_relabeling(options.settings_from(args), args.out)
    check_destination(args.out)
    logs = Path(settings.training.log_dir) if settings.training.log_dir else None
    if logs and logs.resolve().is_relative_to(args.out.resolve()):
        raise InputError("--logs must be a folder outside --out")
    earlier = Contents.read(Path(settings.start_from)) if settings.start_from else None
    classes = [*settings.auto.classes, *(earlier.manifest.classes if earlier else ())]
    reading = replace(options.read_options(args), relabel=settings.relabel)
    data = open_data(args.data, reading, args.unlabeled, classes=classes)
    if data.label_column is None and settings.model != "nvdm" and not settings.auto.classes:
        raise InputError(
            f"no labels found among the columns {listed(data.sources[0].survey.columns)}; name "
            "their column with --label-column, name the classes with --classes, or learn topics "
            "without labels with --model nvdm"
        )
    invocation = Invocation.of(args.out, args.data, args.unlabeled, settings.encoder == NO_ENCODER)
    settings = prepare(settings, data.summary())

    from ssvae.evaluation import retraining  # SciPy is slow to import

    carried = retraining.Carried({}, [], [])

    def with_earlier_rules(model: Model) -> Model:
        nonlocal carried
        earlier = retraining.earlier_rules(args.out, settings.start_from)
        carried = retraining.carry_rules(model, earlier)
        return model.with_rules(carried.rulebook)

    retraining.earlier_rules(args.out, settings.start_from)  # Damage is found before training.
    if not args.replace:
        classes = [*data.summary().classes, *settings.auto.classes]
        retraining.check_nothing_is_lost(args.out, settings, data.given, classes)

    with (
        workspace(args.out) as folder,
        divert_noise(logs / "ssvae.log" if logs else None) as terminal,
    ):
        print(describe_data(data), file=terminal)
        from ssvae.evaluation.summary import describe_training, training_figures
        from ssvae.report import training_report
        from ssvae.training.routine import train_on_examples

        model = train_on_examples(
            data.training_examples(),
            settings,
            progress=terminal,
            workspace=folder,
            suggested=data.suggested,
        )
        if not place().is_chief:
            return
        model.record = model.record.updated(**data.record, invocation=invocation.model_dump())
        model.report = training_report(model)
        save_model(model, args.out, with_earlier_rules)
    found = findings(earlier, Contents.read(args.out)) if earlier else []
    changes, report = [finding.sentence for finding in found], args.out / REPORT_NAME
    if args.json:
        rest = {"changes": changes, "folder": str(args.out), "report": str(report)}
        figures = training_figures(model) | carried.as_json() | rest
        figures["warnings"] = [*figures["warnings"], *carried.warnings()]
        print(json.dumps(figures, ensure_ascii=False))
    else:
        print(*changes, describe_training(model), *carried.describe(), sep="\n")
        print(f"Saved to {args.out}. Its report is {report}")
