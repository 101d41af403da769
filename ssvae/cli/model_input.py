"""Opens the data that a saved model is applied to."""

import argparse
import sys
from dataclasses import replace

from ssvae.cli.options import read_options
from ssvae.manifest import read_manifest, read_record
from ssvae.reading import Data, ReadOptions, open_data


def open_data_for_model(args: argparse.Namespace, *, labeled: bool) -> Data:
    """Prefers the columns and the label separator that the model was trained with."""
    record = read_record(args.model, read_manifest(args.model))
    options = read_options(args) if labeled else replace(read_options(args), label_column="")
    trained = ReadOptions(**record.get("layout", {}))
    data = open_data(args.data, options, preferred=trained)
    for source in data.sources:
        if source.text_column not in (trained.text_column, options.text_column, "text"):
            print(f"{source.path}: text in {source.text_column!r}", file=sys.stderr)
    return data
