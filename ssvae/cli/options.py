"""Options that several commands share."""

import argparse
import math
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NoReturn, get_args

from ssvae.base.errors import InputError
from ssvae.cli.running import BAD_INPUT
from ssvae.data.class_table import read_classes
from ssvae.data.reading import ReadOptions
from ssvae.models.rules import FAST, FULL, SMALL
from ssvae.settings.presets import make_settings, nested
from ssvae.settings.tree import NAMED_SETTINGS, Settings

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


class Parser(argparse.ArgumentParser):
    """Reports a bad option in one line, like any other bad input."""

    def error(self, message: str) -> NoReturn:
        self.exit(BAD_INPUT, f"error: {message} (see {self.prog} --help)\n")


def at_least(minimum: float, kind: type = int) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        value = kind(text)
        if not minimum <= value < math.inf:
            raise argparse.ArgumentTypeError(f"must be at least {minimum}")
        return value

    return number


class _Relabel(argparse.Action):
    def __call__(self, parser: Any, args: argparse.Namespace, typed: Any, flag: Any = None) -> None:
        old, _, new = (part.strip() for part in typed.rpartition("="))
        if not old:
            parser.error(f"--relabel takes OLD=NEW, such as invoices=billing, not {typed!r}")
        if (args.relabel or {}).get(old, new) != new:
            parser.error(f"--relabel gives {old!r} two new names")
        args.relabel = (args.relabel or {}) | {old: new}


def add_model_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", type=Path, help="a folder that train wrote")


def add_size_options(parser: argparse.ArgumentParser) -> None:
    add = partial(parser.add_mutually_exclusive_group().add_argument, action="store_const")
    add("--small", dest="size", const=SMALL, help="use the model's small, fast student")
    add(
        "--fast", dest="size", const=FAST, help="use the student where it is sure, else the encoder"
    )
    parser.set_defaults(size=FULL)


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def add_rows_output_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        metavar="FILE",
        type=Path,
        help="a .csv, .tsv, .xlsx, .parquet or .jsonl file; default: JSON Lines on standard output",
    )


def add_data_arguments(parser: argparse.ArgumentParser, nargs: int | str = "+") -> None:
    parser.add_argument(
        "data",
        metavar="DATA",
        type=Path,
        nargs=nargs,
        help="CSV, TSV, xlsx, Parquet, JSON or text; a folder or a pattern; - for standard input",
    )
    add = parser.add_argument_group("reading files").add_argument
    add(
        "--text-column",
        metavar="NAME",
        action="append",
        help="default: found; repeat to join several",
    )
    add(
        "--label-column",
        metavar="NAME",
        action="append",
        help="default: found; '' for none; repeat for a column of 0 and 1 to each class",
    )
    add(
        "--unlabeled-value",
        metavar="V",
        action="append",
        help="a label that means unlabelled, such as -1 or '[]'; may be repeated",
    )
    add(
        "--relabel",
        metavar="OLD=NEW",
        action=_Relabel,
        help="renames a class, or merges it into another; may be repeated",
    )
    add(
        "--annotators",
        action="store_true",
        help="the label columns, or the rows of one text, are people's answers: take the majority",
    )
    add("--id-column", metavar="NAME", help="rows with one id are one text; the last label wins")
    add("--label-separator", metavar="TEXT", help="splits a cell into several labels, such as ';'")
    add("--encoding", metavar="NAME", help="default: found from the file")
    add(
        "--sheet",
        metavar="NAME",
        help="of a workbook, by default the longest; or a JSON file's split",
    )


def add_unlabeled_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--unlabeled",
        metavar="FILE",
        type=Path,
        action="append",
        default=[],
        help="more texts, whose labels are ignored; may be repeated",
    )


def add_raw_text_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--raw-text",
        action="store_true",
        default=None,
        help="keep the markup, quoted replies, signatures and boilerplate in the texts",
    )


def add_training_options(
    parser: argparse.ArgumentParser, minutes_help: str = "train for at most this long"
) -> None:
    add_data_arguments(parser)
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="where to save")
    add_unlabeled_option(parser)
    parser.add_argument(
        "--group-column",
        metavar="NAME",
        help="rows with the same value here, such as a thread's, are held out together",
    )
    add_raw_text_option(parser)
    add = parser.add_argument_group("training").add_argument
    for name in ("model", "preset"):
        field = Settings.model_fields[name]
        add(f"--{name}", choices=get_args(field.annotation), help=f"default: {field.default}")
    add("--minutes", metavar="N", type=float, help=minutes_help)
    add("--epochs", metavar="N", type=int, help="train for this many passes, reproducibly")
    add("--seed", metavar="N", type=int, help="default: 0")
    add("--supervised", action="store_true", default=None, help="use the labelled rows alone")
    add("--vectors", metavar="FILE", help="word vectors, in GloVe's or word2vec's text format")
    add(
        "--encoder",
        metavar="NAME",
        help="a sentence encoder: auto, none, a Hugging Face name or a folder; default: auto",
    )
    add("--classes", metavar="FILE", type=Path, help="a table of class names and descriptions")
    add("--from", metavar="MODEL", dest="start_from", help="continue from this model")
    add("--logs", metavar="DIR", help="write plots and TensorBoard logs here")
    add("--config", metavar="FILE", type=Path, help="settings in TOML; flags win over them")
    add(
        "--set",
        metavar="KEY=VALUE",
        action="append",
        default=[],
        help="one setting, such as ssvae.units=128; may be repeated",
    )


def read_options(args: argparse.Namespace) -> ReadOptions:
    group = getattr(args, "group_column", None)  # only training has it
    return ReadOptions(
        args.text_column,
        args.label_column,
        args.encoding,
        args.label_separator,
        group,
        args.sheet,
        args.unlabeled_value,
        args.relabel,
        args.id_column,
        args.annotators,
    )


def settings_from(args: argparse.Namespace, *more_flags: dict[str, Any]) -> Settings:
    """From weakest to strongest: the preset, --config, --set, the named flags."""
    config = read_config(args.config) if args.config else {}
    flags = {name: value for name in NAMED_SETTINGS if (value := getattr(args, name)) is not None}
    if args.logs is not None:
        flags["training"] = {"log_dir": args.logs}
    if args.classes is not None:
        flags["auto"] = {"classes": read_classes(args.classes)}
    return make_settings(config, *map(parse_setting, args.set), flags, *more_flags)


def read_config(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}") from error


def parse_setting(assignment: str) -> dict[str, Any]:
    key, equals, text = (part.strip() for part in assignment.partition("="))
    if not (key and equals):
        raise InputError(f"--set takes KEY=VALUE, such as ssvae.units=128, not {assignment!r}")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text  # The shell has taken the quotes.
    return nested(key, value)
