"""Writes the rows and columns of `ssvae predict` to a folder of parts, as a Beam job."""

import argparse
import math
import os
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ssvae.base.errors import InputError
from ssvae.base.files import check_writable_folder, locked, scratch_folder
from ssvae.base.wording import counted
from ssvae.cli import options
from ssvae.cli.annotating import Header
from ssvae.cli.model_input import characters_in, open_data_for_model
from ssvae.cli.noise import divert_noise
from ssvae.cli.predict import Answering, add_answer_options
from ssvae.data.reading import Data, ReadOptions
from ssvae.models.abilities import Ability
from ssvae.models.rules import SMALL
from ssvae.storage.manifest import MANIFEST_NAME, Contents, digest, read_manifest
from ssvae_tfx.pipeline import beam_options

# As Hadoop and Spark mark a folder that is whole.
_FINISHED = "_SUCCESS"
_BAD_INPUT = re.compile(r"InputError: (.*?)(?: \[while running .*)?$", re.MULTILINE)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model_argument(parser)
    options.add_size_options(parser)
    options.add_data_arguments(parser)
    add = parser.add_argument
    add("--out", metavar="DIR", type=Path, required=True, help="a new or an empty folder")
    add(
        "--format",
        choices=("jsonl", "csv", "tsv", "parquet"),
        default="jsonl",
        help="of the parts; default: %(default)s",
    )
    add_answer_options(parser)
    beam_options.add_option(add)


def run(args: argparse.Namespace) -> None:
    answering = Answering.of(args, f".{args.format}")
    if args.size == SMALL:
        read_manifest(args.model, Ability.SHRINK)
    _check_unused(args.out)
    data = open_data_for_model(args, labeled=False)
    header = Header.of(data, answering.columns, sys.stderr)
    with locked(args.out, wait=False), scratch_folder(args.out.resolve()) as scratch:
        _check_unused(args.out)  # Another job may have finished while the data was read.
        with divert_noise(), _bad_input_as_such():
            parts = _score(args, data, answering, header, scratch)
        for part in parts:
            part.rename(args.out / part.name)
        (args.out / _FINISHED).touch()
    rows = sum(source.survey.rows for source in data.sources)
    print(f"Wrote {counted(rows, 'row')} to {args.out}, in {counted(len(parts), 'part')}.")


def _check_unused(out: Path) -> None:
    check_writable_folder(out)
    if any(out.glob("[!.]*")):
        raise InputError(f"{out} is not empty, and its files would pass for parts; choose another")


def _score(
    args: argparse.Namespace, data: Data, answering: Answering, header: Header, folder: Path
) -> list[Path]:
    """The parts, whose names sort as their rows do."""
    from apache_beam import Pipeline
    from apache_beam.options.pipeline_options import DirectOptions, PipelineOptions

    from ssvae_tfx.components import bulk_prediction as bulk

    manifest, record, _ = Contents.read(args.model)
    job = bulk.Job(
        model=args.model.absolute(),
        model_digest=digest(args.model / MANIFEST_NAME),
        size=args.size,
        characters=characters_in(data),
        classes=manifest.classes,
        options=replace(options.read_options(args), label_column=""),
        trained=ReadOptions(**record.layout),
        answering=answering,
        header=header,
        part_rows=bulk.PART_ROWS,
    )
    files = []
    for number, source in enumerate(data.sources):
        count = math.ceil(source.survey.rows / job.part_rows)
        parts = [folder / f"part-{number:06}-{each:06}.{args.format}" for each in range(count)]
        files.append(bulk.File(source.path.absolute(), source.survey.rows, parts))
    try:
        chosen = PipelineOptions(beam_options.with_a_runner(args.beam))
        workers = chosen.view_as(DirectOptions).direct_num_workers or os.cpu_count() or 1
        pipeline = Pipeline(options=chosen)
    except (ValueError, SystemExit) as error:  # Beam's parser exits on a bad value.
        reason = f": {error}" * isinstance(error, ValueError)
        raise InputError(f"Beam refuses {' '.join(args.beam)}{reason}") from error
    # On one machine a shuffle holds every row in memory, so it is kept for idle workers.
    share_files = beam_options.names_a_runner(args.beam) or workers > len(files)
    with pipeline:
        bulk.predict(pipeline, files, job, share_files)
    return [part for file in files for part in file.parts]


@contextmanager
def _bad_input_as_such() -> Iterator[None]:
    """An error in another process comes back only as the text of its traceback."""
    try:
        yield
    except Exception as error:
        if found := _BAD_INPUT.findall("".join(traceback.format_exception(error))):
            raise InputError(found[0]) from error
        raise
