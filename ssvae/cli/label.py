"""Opens a page on which to find the classes and label texts, while a model learns from them.

Run it again with the same --out to go on. DATA is never written to.
"""

from __future__ import annotations

import argparse
import os
import shlex
import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from ipaddress import IPv4Address
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ssvae.base.errors import InputError
from ssvae.base.files import locked
from ssvae.base.wording import counted
from ssvae.cli import options
from ssvae.cli.noise import divert_noise
from ssvae.cli.serve import port
from ssvae.data.class_table import read_classes
from ssvae.data.reading import Data, open_data
from ssvae.data.reading.account import describe_data
from ssvae.labeling.background import Background
from ssvae.labeling.session import Session
from ssvae.labeling.state import State
from ssvae.labeling.store import CLASSES, LABELS, MODEL, TEXTS, Store, check_folder
from ssvae.settings.presets import make_settings
from ssvae.settings.tree import AUTO_ENCODER, NO_ENCODER, Settings
from ssvae.storage.invocation import Invocation
from ssvae.training.preparing import with_relabeling

if TYPE_CHECKING:
    from ssvae.labeling.learner import Learner

HELP = "label texts in the browser, while a model learns"
_HOST = IPv4Address("127.0.0.1")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_data_arguments(parser)
    add = parser.add_argument
    add("--out", metavar="DIR", type=Path, required=True, help="for labels.csv and the model")
    options.add_unlabeled_option(parser)
    add("--classes", metavar="FILE", type=Path, help="a table of class names and descriptions")
    add("--multi-label", action="store_true", help="a text may have several classes, or none")
    add(
        "--encoder",
        metavar="NAME",
        default=AUTO_ENCODER,
        help="a sentence encoder: auto, none, a Hugging Face name or a folder; default: auto",
    )
    options.add_raw_text_option(parser)
    add("--port", metavar="N", type=port, default=0, help="default: any that is free")
    add("--no-browser", action="store_true", help="only print the page's address")


def run(args: argparse.Namespace) -> None:
    flags = {"encoder": args.encoder, "raw_text": bool(args.raw_text), "relabel": args.relabel}
    listed = read_classes(args.classes) if args.classes else {}
    settings = with_relabeling(make_settings(flags, {"auto": {"classes": listed}}))
    classes = settings.auto.classes
    data = open_data(args.data, options.read_options(args), args.unlabeled, classes=classes)
    check_folder(args.out, [*data.paths, *args.data, *filter(None, [args.classes])])
    print(describe_data(data), file=sys.stderr)

    from ssvae.labeling.app import make_app
    from ssvae.labeling.guard import Guard
    from ssvae.serving.embedded.listening import reserved, server_of

    with reserved(_HOST, args.port, "--port") as listener, locked(args.out, wait=False):
        store = Store(args.out)
        session = Session(store, store.take_in(data, classes, args.multi_label))
        if not session.texts:
            raise InputError("the data has no texts: is the text column the right one?")
        opening = partial(_learner, settings, args.out / MODEL, _record(args, data))
        background = Background(session, opening, settings.auto.encoded_rows)

        def stop() -> None:
            server.should_exit = True

        guard = Guard(make_app(session, background, partial(_about, args, data), stop))
        server = server_of(guard)
        listener.listen()
        site = f"http://{_HOST}:{listener.getsockname()[1]}"
        print(f"Label at {site}/{guard.token}/", flush=True)
        if count := len(session.state.labels):
            print(f"Going on with {counted(count, 'label')}.", file=sys.stderr)
        print("Each label is saved as you give it. Ctrl-C stops.", file=sys.stderr)
        if not args.no_browser:
            _open_browser(f"{site}/{guard.ticket}")
        with background.running():
            with suppress(KeyboardInterrupt):
                server.run([listener])
            background.finish()
            for message in background.last_messages():
                print(f"{message}. Ctrl-C again stops without a last fit.", file=sys.stderr)
    labeled, status = len(session.state.labels), background.status
    print(f"{args.out / LABELS} has {counted(labeled, 'label')}.")
    is_saved = status.saved == labeled
    print(f"The model is {args.out / MODEL}." if is_saved else f"{status.message}.")


@contextmanager
def _learner(settings: Settings, folder: Path, record: dict[str, Any]) -> Iterator[Learner]:
    with divert_noise() as terminal:
        from ssvae.labeling.learner import Learner

        yield Learner(settings, folder, record, terminal)


def _record(args: argparse.Namespace, data: Data) -> dict[str, Any]:
    """So that later commands read the user's files as they were read here."""
    pools, no_encoder = [*args.data, *args.unlabeled], args.encoder == NO_ENCODER
    invocation = Invocation.of(args.out / MODEL, [args.out / LABELS], pools, no_encoder)
    return {"layout": data.record["layout"], "invocation": invocation.model_dump()}


def _about(args: argparse.Namespace, data: Data, state: State) -> dict[str, Any]:
    def flags(**values: object) -> list[str]:
        return [f"--{name}={value}" for name, value in values.items() if value]

    labels, model = str(args.out / LABELS), str(args.out / MODEL)
    names = [source.name for source in data.sources]
    reading = flags(encoding=args.encoding, sheet=args.sheet)
    training = flags(
        unlabeled=args.out / TEXTS,
        classes=state.listed_classes and args.out / CLASSES,
        encoder=args.encoder != AUTO_ENCODER and args.encoder,
    )
    training += ["--raw-text"] * bool(args.raw_text)
    commands = [
        ["predict", model, *names, *reading, *flags(out=args.out / "predicted.csv")],
        ["serve", model],
        ["train", labels, *training, *flags(out=args.out / "trained")],
    ]
    return {
        "title": Path(names[0]).name,
        "paths": {"labels": labels, "model": model},
        "commands": [shlex.join(["ssvae", *words]) for words in commands],
    }


def _open_browser(address: str) -> None:
    """With no display, a text browser would take over the terminal."""
    if sys.platform == "darwin" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"}:
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
