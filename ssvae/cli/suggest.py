"""Writes the rows most worth labelling next, as a sheet to fill in and give to train.

It also lists given labels that look wrong, and clusters of texts that fit no class.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ssvae.base.errors import InputError
from ssvae.base.files import format_extension
from ssvae.base.wording import counted, printable
from ssvae.cli import options
from ssvae.cli.annotating import columns_of
from ssvae.cli.model_input import class_named, open_data_for_model
from ssvae.cli.next_command import next_command
from ssvae.cli.noise import divert_noise
from ssvae.data.examples import Example
from ssvae.data.reading import Data
from ssvae.data.reading.data import SUGGESTED, Given
from ssvae.data.reading.rows import Row
from ssvae.data.reading.source import Source
from ssvae.data.writing import check_output, write_rows
from ssvae.data.writing.cells import cell_text
from ssvae.data.writing.text_files import TEXT_EXTENSIONS
from ssvae.models.abilities import Ability
from ssvae.storage.folder import load_model
from ssvae.storage.manifest import read_manifest

if TYPE_CHECKING:
    from ssvae.models.model import Model
    from ssvae.suggesting.advice import Advice

HELP = "choose the rows most worth labelling next"
_GUESS = "model_guess"
_MAX_SUSPECTS = 20

_Place = tuple[Source, Row]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model_argument(parser)
    options.add_data_arguments(parser)
    options.add_unlabeled_option(parser)
    options.add_rows_output_option(parser)
    parser.add_argument(
        "--count", metavar="N", type=options.at_least(1), default=100, help="default: 100"
    )
    parser.add_argument("--label", metavar="NAME", help="choose rows that may be of this class")


def run(args: argparse.Namespace) -> None:
    manifest = read_manifest(args.model, Ability.CLASSIFY)
    label = class_named(args.label, manifest.classes)
    if args.out and args.out.exists():
        raise InputError(
            f"{args.out} exists, and may hold labels that you typed; choose a new name"
        )
    if args.out and args.encoding and format_extension(args.out) in TEXT_EXTENSIONS:
        raise InputError(f"train would misread {args.out} as {args.encoding}; write .xlsx instead")
    data = open_data_for_model(args, labeled=True)
    if args.out:
        check_output(args.out, data.paths)
    with divert_noise():
        model = load_model(args.model)
        from ssvae.suggesting.advice import advise

        unlabeled = data.summary().rows - data.summary().labeled
        advice = advise(model, _rows(data), unlabeled, args.count, label, data.offered)
    label_column = data.label_column or model.record.layout.get("label_column") or "label"
    _write_sheet(advice, data, label_column, model, args.out)
    lines = [*_about_suspects(advice), *_about_misfits(advice)]
    if args.out:
        lines.append(
            f"Wrote {counted(len(advice.suggestions), 'row')} to {args.out}. Fill in its column "
            f"{label_column!r}, and train on it beside your data, with any other options that you "
            f"trained with:\n  {next_command(args, data, label_column, manifest, model.record)}"
        )
    print(*lines, sep="\n", file=sys.stdout if args.out else sys.stderr)


def _rows(data: Data) -> Iterator[tuple[_Place, Example]]:
    for source in data.sources:
        for row in source.rows():
            yield (source, row), data.spellings.example(source.example(row))


def _write_sheet(
    advice: Advice[_Place], data: Data, label_column: str, model: Model, out: Path | None
) -> None:
    """Its columns are named as the first file's are, so that `train` reads both alike."""
    text_columns, separator = data.sources[0].text_columns, data.sources[0].label_separator
    first = dict.fromkeys([*text_columns, label_column, _GUESS, SUGGESTED], str)
    as_list = model.multi_label and not separator
    rows: list[dict[str, Any]] = []
    for each in advice.suggestions:
        (source, row), guess = each.key, each.guess
        cells = dict(row.cells)
        if source.text_columns != text_columns:
            cells |= dict.fromkeys(text_columns, "") | {text_columns[0]: each.text}
        # As the labels are to be typed, so that a right guess can be copied.
        typed = cell_text(guess) if as_list else (separator or "").join(guess)
        rows.append(cells | {label_column: None, _GUESS: typed, SUGGESTED: each.reason})
    write_rows(rows, first | columns_of(data) | first, out, {label_column: model.classes})


def _about_suspects(advice: Advice[_Place]) -> list[str]:
    if not (suspects := advice.suspects):
        return ["No given label looks wrong."]
    lines = [f"Labels to look at again ({min(len(suspects), _MAX_SUSPECTS)} of {len(suspects):,}):"]
    for (source, row), (_, text, guess, confidence) in suspects[:_MAX_SUSPECTS]:
        given = Given(source.example(row).label, source.name, row.line)
        names = ", ".join(map(repr, guess)) or "no label"
        lines += [f"  {given} looks like {names} ({confidence:.0%})", f"    {printable(text, 90)}"]
    return lines


def _about_misfits(advice: Advice[_Place]) -> list[str]:
    if not advice.clusters:
        return ["No cluster of texts stands apart from the classes."]
    lines = ["Clusters of texts that may fit no class:"]
    for each in advice.clusters:
        words = " ".join(map(printable, each.words))
        size = f"{len(each.keys):,} texts, beside {each.labeled:,} labelled"
        lines.append(f"  {printable(each.name)}: {size}; {words}")
        lines.append(f"    {printable(each.typical, 90)}")
    return lines
