"""Searches for settings, and writes the best to DIR/best.toml. Run it again to search on."""

import argparse
import hashlib
import os
from contextlib import nullcontext
from dataclasses import replace
from typing import get_args

import tomli_w

from ssvae.base.files import check_no_pattern, check_writable_folder, locked, replacing
from ssvae.base.temporary import temporary_folder
from ssvae.cli import options
from ssvae.cli.noise import divert_noise
from ssvae.data.reading import Data, open_data
from ssvae.data.reading.account import describe_data
from ssvae.settings.tree import TuneSettings
from ssvae.training.preparing import with_relabeling
from ssvae.tuning.space import Space, with_values

HELP = "search for better settings"
BEST = "best.toml"
_TRIALS_FORMAT = 2  # Trials of another cannot be compared with these.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_training_options(parser, minutes_help="for the whole search; default: 20")
    add = parser.add_argument_group("searching").add_argument
    search = TuneSettings.model_fields["search"]
    add("--search", choices=get_args(search.annotation), help=f"default: {search.default}")
    add("--trials", metavar="N", type=int, help="at most this many in all")


def run(args: argparse.Namespace) -> None:
    flags = {name: getattr(args, name) for name in ("minutes", "search", "trials")}
    args.minutes = None  # It limits the search, and is no setting for best.toml.
    tune = {name: value for name, value in flags.items() if value is not None}
    settings = with_relabeling(options.settings_from(args, {"tune": tune}))
    check_writable_folder(args.out)
    check_no_pattern(args.out, "Keras Tuner")
    reading = replace(options.read_options(args), relabel=settings.relabel)
    data = open_data(args.data, reading, args.unlabeled, classes=settings.auto.classes)
    summary = data.summary()
    space = Space.of(settings, summary)
    folder = args.out / "trials" / _fingerprint(data, space, settings.tune)

    lock = nullcontext() if _is_worker() else locked(args.out, wait=False)
    with lock, divert_noise() as terminal, temporary_folder() as scratch:
        print(describe_data(data), file=terminal)
        from ssvae.training.corpus import build_corpus
        from ssvae.tuning.table import table_of
        from ssvae.tuning.tuner import TextTuner

        corpus = build_corpus(data.training_examples(), space.settings({}), scratch)
        tuner = TextTuner(corpus, summary, settings, folder, terminal)
        tuner.search()
    if _is_worker():
        return
    (winner,) = tuner.oracle.get_best_trials()
    print(table_of(tuner.oracle.trials.values(), winner, tuner.space))
    best = tuner.space.typed(winner.hyperparameters.values)
    # What is left as it was stays free to follow the data, the minutes and later defaults.
    best = {key: value for key, value in best.items() if value != tuner.space.defaults[key]}
    with replacing(args.out / BEST) as draft:
        draft.write_text(tomli_w.dumps(with_values(space.chosen, best)), encoding="utf-8")
    print(f"Saved to {args.out / BEST}, for ssvae train --config")


def _is_worker() -> bool:
    has_chief = "KERASTUNER_ORACLE_IP" in os.environ
    return has_chief and "chief" not in os.environ["KERASTUNER_TUNER_ID"]


def _fingerprint(data: Data, space: Space, tune: TuneSettings) -> str:
    """Scores can be compared, and so a search resumed, only while all of this stays the same."""
    fixed = _TRIALS_FORMAT, space, tune.search, tune.trial_minutes, tune.space
    digest = hashlib.sha256(ascii(fixed).encode())
    for example in data.training_examples():
        digest.update(ascii(example).encode())
    return digest.hexdigest()[:12]
