"""Opens the data that a saved model is applied to."""

import argparse
import sys
from collections.abc import Collection
from dataclasses import replace

from ssvae.base.errors import InputError
from ssvae.base.wording import listed
from ssvae.cli.options import read_options
from ssvae.data.reading import Data, ReadOptions, open_data
from ssvae.data.reading.account import notices
from ssvae.data.reading.labels import Spellings
from ssvae.data.relabeling import renamed
from ssvae.storage.manifest import read_manifest, read_record


def open_data_for_model(
    args: argparse.Namespace, *, labeled: bool, renames_answers: bool = False
) -> Data:
    """Prefers the columns, the label options and the spellings of the model's training.

    Only a command that `renames_answers` can take a `--relabel` of the model's own classes.
    """
    manifest = read_manifest(args.model)
    changed = [name for name in manifest.classes if renamed(name, args.relabel or {}) != name]
    if changed and not renames_answers:
        raise InputError(
            f"the model answers {listed(changed)}; to rename its classes, train with --relabel"
        )
    options = read_options(args) if labeled else replace(read_options(args), label_column="")
    layout = read_record(args.model, manifest).layout
    trained = ReadOptions(**layout, relabel=manifest.settings.relabel)
    unlabeled = getattr(args, "unlabeled", ())
    data = open_data(args.data, options, unlabeled, preferred=trained, classes=manifest.classes)
    tell_how_read(data, [trained.text_columns, options.text_columns, ("text",)], labeled)
    return data


def tell_how_read(data: Data, expected: Collection[object], labeled: bool) -> None:
    """Says nothing of a plain file whose text columns are among the `expected`."""
    for source in data.sources:
        if source.text_columns not in expected or source.notes:
            print(source.describe(with_labels=labeled), file=sys.stderr)
    for notice in notices(data) if labeled else ():
        print(notice, file=sys.stderr)


def characters_in(data: Data) -> int:
    """In all of its texts."""
    return sum(
        column.characters
        for source in data.sources
        for name, column in source.survey.columns.items()
        if name in source.text_columns
    )


def class_named(typed: str | None, classes: list[str]) -> str | None:
    """The class that a `--label` means, in any case."""
    if typed is None:
        return None
    if (name := Spellings.of([typed], classes).names[typed]) not in classes:
        raise InputError(f"no label {listed([typed])}; the model has {listed(classes)}")
    return name
