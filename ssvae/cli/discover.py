"""Groups texts by subject, with no model and no label, and proposes a name for each group."""

import argparse
import json
from dataclasses import replace
from itertools import islice
from pathlib import Path

from ssvae.base.files import check_writable_page, replacing
from ssvae.base.wording import counted
from ssvae.cli import options
from ssvae.cli.annotating import write_annotated
from ssvae.cli.model_input import tell_how_read
from ssvae.cli.noise import divert_noise
from ssvae.clustering.wording import cluster_lines
from ssvae.data.reading import open_data
from ssvae.data.writing import check_output
from ssvae.settings.tree import AUTO_ENCODER

HELP = "find the groups in texts that have no labels"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_data_arguments(parser)
    parser.add_argument(
        "--out",
        metavar="FILE",
        type=Path,
        help="write every row here, with a column cluster: .csv, .tsv, .xlsx, .parquet or .jsonl",
    )
    parser.add_argument("--map", metavar="PAGE", type=Path, help="draw the groups in an .html page")
    parser.add_argument(
        "--encoder",
        metavar="NAME",
        default=AUTO_ENCODER,
        help="a sentence encoder: auto, none, a Hugging Face name or a folder; default: auto",
    )
    options.add_raw_text_option(parser)
    options.add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    data = open_data(args.data, replace(options.read_options(args), label_column=""))
    tell_how_read(data, [("text",), options.read_options(args).text_columns], labeled=False)
    if args.out:
        check_output(args.out, data.paths)
    if args.map:
        check_writable_page(args.map, data.paths)
    texts = [source.text(row) for source in data.sources for row in source.table]
    with divert_noise() as terminal:
        from ssvae.clustering.discovery import discover
        from ssvae.report.clusters import discovery_page

        found = discover(texts, args.encoder, bool(args.raw_text), terminal)
        if args.out:
            names = zip(found.names)
            write_annotated(
                data, {"cluster": str}, lambda some: islice(names, len(some)), args.out, terminal
            )
        if args.map:
            with replacing(args.map) as draft:
                draft.write_text(discovery_page(found), encoding="utf-8")
    result = found.as_json()
    if args.json:
        print(json.dumps(result, ensure_ascii=False))
        return
    print(f"{counted(len(found.clusters), 'group')} in {counted(result['texts'], 'text')}:")
    for cluster in result["clusters"]:
        print(*cluster_lines(cluster, result["texts"]), sep="\n")
    if args.out:
        print(f"Wrote every row to {args.out}, with its group in the column 'cluster'.")
    print(f"The map is {args.map}." if args.map else "To see them as a map, add --map map.html.")
