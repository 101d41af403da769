"""Trains a classifier. Rows with an empty label are the unlabelled texts."""

import argparse
from pathlib import Path

from ssvae.cli import options
from ssvae.cli.noise import divert_noise
from ssvae.cli.summary import describe_data
from ssvae.cli.training_summary import describe_training
from ssvae.errors import InputError
from ssvae.reading import open_data
from ssvae.sizing import resolve
from ssvae.storage import check_destination, save_model
from ssvae.wording import listed

HELP = "train a model"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_training_options(parser)


def run(args: argparse.Namespace) -> None:
    settings = options.settings_from(args)
    check_destination(args.out)
    logs = Path(settings.training.log_dir) if settings.training.log_dir else None
    if logs and logs.resolve().is_relative_to(args.out.resolve()):
        raise InputError("--logs must be a folder outside --out")
    data = open_data(args.data, options.read_options(args), args.unlabeled)
    if data.label_column is None and settings.model != "nvdm":
        raise InputError(
            f"no labels found among the columns {listed(data.sources[0].survey.columns)}; name "
            "their column with --label-column, or learn topics without labels with --model nvdm"
        )
    summary = data.summary()
    settings = resolve(settings, summary)

    with divert_noise(logs / "ssvae.log" if logs else None) as terminal:
        print(describe_data(data, summary), file=terminal)
        from ssvae.training import train_on_examples

        model = train_on_examples(data.examples(), settings, progress=terminal)
        model.record["layout"] = data.layout
        save_model(model, args.out)
    print(describe_training(model))
    print(f"Saved to {args.out}")
