"""Opens the data that a saved model is applied to."""

import argparse
import sys
from dataclasses import replace

from ssvae.cli.options import read_options
from ssvae.data.reading import Data, ReadOptions, open_data
from ssvae.data.reading.account import notices
from ssvae.storage.manifest import read_manifest, read_record


def open_data_for_model(args: argparse.Namespace, *, labeled: bool) -> Data:
    """Prefers the columns, the label options and the spellings of the model's training."""
    manifest = read_manifest(args.model)
    options = read_options(args) if labeled else replace(read_options(args), label_column="")
    trained = ReadOptions(**read_record(args.model, manifest).layout)
    unlabeled = getattr(args, "unlabeled", ())
    data = open_data(args.data, options, unlabeled, preferred=trained, classes=manifest.classes)
    for source in data.sources:
        expected = trained.text_columns, options.text_columns, ("text",)
        if source.text_columns not in expected or source.notes:
            print(source.describe(with_labels=labeled), file=sys.stderr)
    for notice in notices(data):
        print(notice, file=sys.stderr)
    return data
