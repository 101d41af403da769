"""Says how the files are read: their columns, rows and classes, and how texts are cleaned."""

import argparse
import json
import sys

from ssvae.cli import options
from ssvae.cli.cleaning_notes import Cleaning
from ssvae.data.reading import open_data
from ssvae.data.reading.account import describe_data, notices, voting
from ssvae.features.cleaning.learning import learn_cleaner
from ssvae.runtime.cleaner import Cleaner

HELP = "say how data files are read"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_data_arguments(parser)
    options.add_unlabeled_option(parser)
    options.add_raw_text_option(parser)
    options.add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    data = open_data(args.data, options.read_options(args), args.unlabeled)
    summary = data.summary()
    cleaner = Cleaner() if args.raw_text else learn_cleaner(data.training_examples())
    cleaning = Cleaning.of(cleaner, (row.text for row in data.examples()))
    if not args.json:
        print(describe_data(data), *cleaning.lines(), sep="\n")
        return
    unusual = [source.describe() for source in data.sources if source.notes]
    for notice in unusual + notices(data):
        print(notice, file=sys.stderr)
    labels = next(filter(None, (source.labels.columns for source in data.sources)), ())
    report = {
        "rows": summary.rows,
        "labeled": summary.labeled,
        "classes": summary.classes,
        "multi_label": summary.multi_label,
        "text_column": data.text_column,
        "label_column": list(labels) if len(labels) > 1 else data.label_column,
        "empty_rows": sum(source.survey.empty_rows for source in data.sources),
        "cleaning": cleaning.as_json(),
    }
    if agreement := voting(data):
        report["agreement"] = agreement
    print(json.dumps(report, ensure_ascii=False))
