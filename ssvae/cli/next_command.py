"""The `train` command that `suggest` prints. It replaces the model, so it must lose nothing."""

import argparse
import json
import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ssvae.base.errors import InputError
from ssvae.data.reading import Data, ReadOptions, open_data
from ssvae.data.reading.paths import expand
from ssvae.models.record import Record
from ssvae.storage.invocation import Invocation
from ssvae.storage.manifest import Manifest

# So many of the model's labelled texts may have been deleted or corrected since.
_MAX_MISSING_SHARE = 0.1


def next_command(
    args: argparse.Namespace, data: Data, label_column: str, manifest: Manifest, record: Record
) -> str:
    """It reads the files as they were read here, beside those that the model was trained on.

    Where the model's labels are not to be found, it continues from the model instead.
    """
    first, settings, trained = data.sources[0], manifest.settings, Invocation(**record.invocation)
    labeled, unlabeled = list(args.data), []
    if not all(source.label_column for source in data.sources):  # They would fail --label-column.
        labeled = [source.name for source in data.sources if source.label_column]
        unlabeled = [source.name for source in data.sources if not source.label_column]
    reading = ReadOptions(
        first.text_columns,
        label_column,
        args.encoding,
        first.label_separator,
        sheet=args.sheet,
        unlabeled_value=data.record["layout"].get("unlabeled_value"),
        relabel=first.relabeling,
        id_column=data.record["layout"].get("id_column"),
        annotators=data.record["layout"].get("annotators", False),
    )

    earlier, texts, classes = [], set(data.given), set(data.summary().classes)
    known = {path.resolve() for path in [*data.paths, args.out]}
    pools = list(_still_there(trained.unlabeled, args.model, known))
    for path in _still_there(trained.data, args.model, known):
        try:
            old = open_data([path], reading, classes=manifest.classes)
        except InputError:  # It may lack only the label column.
            pools.append(path)
            continue
        # A file whose labelled texts are mostly given here has been copied, and corrected since.
        if 2 * len(old.given.keys() & data.given.keys()) <= len(old.given):
            earlier.append(path)
            texts.update(old.given)
            classes.update(old.summary().classes)
    for path in pools:
        with suppress(InputError):
            unlabeled += map(str, open_data([], reading, [path]).paths)
    missing = set(record.learnt) - texts
    absent = set(manifest.classes) - classes - settings.auto.classes.keys()
    continues = len(missing) > (0 if absent else _MAX_MISSING_SHARE * len(record.learnt))

    classes_flag = "classes", manifest.files.classes and args.model / manifest.files.classes
    if continues and absent and settings.model == "auto":  # Unnamed, they would be dropped.
        described = dict.fromkeys(manifest.classes, "") | settings.auto.classes
        table = json.dumps(described, ensure_ascii=False, separators=(",", "="))  # as TOML
        classes_flag = "set", f"auto.classes={table}"
    # A pipeline's model is replaced only through its gate.
    folder = args.model.parent
    in_pipeline = args.model.name == "model" and (folder / "pipeline.log").exists()
    program = ["ssvae-pipeline", "run"] if in_pipeline else ["ssvae", "train"]
    flags = [
        ("out", folder if in_pipeline else args.model),
        ("from", continues and args.model),
        *(("unlabeled", path) for path in unlabeled),
        *(("text-column", name) for name in reading.text_columns),
        ("label-column", label_column),
        ("label-separator", reading.label_separator),
        *(("unlabeled-value", each) for each in reading.unlabeled_values),
        *((name, getattr(reading, name)) for name in ("encoding", "sheet")),
        *(("relabel", "=".join(pair)) for pair in (args.relabel or {}).items()),
        ("id-column", reading.id_column),
        classes_flag,
        ("set", settings.raw_text and "raw_text=true"),
        *settings.model_dump(include={"model", "preset", "vectors"}, exclude_defaults=True).items(),
        ("encoder", settings.named_encoder or (trained.no_encoder and "none")),
    ]
    words = [f"--{name}={value}" for name, value in flags if value]
    words += ["--annotators"] * reading.annotators
    return shlex.join([*program, *map(str, [*earlier, *labeled, args.out]), *words])


def _still_there(names: list[str], folder: Path, known: set[Path]) -> Iterator[Path]:
    """The files of these names or patterns, but for those that are `known`."""
    for name in names:
        path = Path(os.path.relpath(folder.resolve() / name))
        with suppress(InputError):
            files = [] if path.is_fifo() else expand([path])
            yield from (file for file in files if file.exists() and file.resolve() not in known)
