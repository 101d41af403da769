"""A model's portable exports: their size, their agreement with it, and their speed.

MODEL was trained on TASK, whose test rows are used. With --peer, the Python of an environment that
has sentence-transformers, each export is also installed into a new environment and timed there.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.predict_speed import PEER, ask, start
from benchmarks.tasks import load_task
from benchmarks.timing import seconds_in_turn
from ssvae.data.examples import Example, label_names
from ssvae.features.encoder.download import fetch
from ssvae.models.model import Model
from ssvae.runtime import Classifier
from ssvae.serving.portable.export import export_portable
from ssvae.serving.portable.folder import WEIGHTS, megabytes_of
from ssvae.storage.folder import load_model

LONE_TEXTS = 100
_OURS = """
import json, runpy, sys
predict = runpy.run_path(sys.argv[1])["predict"]
for line in sys.stdin:
    print(len(predict(json.loads(line))), flush=True)
"""


def agreement(model: Model, rows: list[Example], base: Path) -> dict[str, Any]:
    """Leaves the exports in `base`, each under the name of its weights."""
    texts = [row.text for row in rows]
    truths = [[each in label_names(row.label) for each in model.classes] for row in rows]
    expected = model.predict(texts)
    figures: dict[str, Any] = {"accuracy": (expected.chosen == truths).all(axis=1).mean()}
    int8, trial = export_portable(model, base / "auto")
    figures["auto"] = {"int8": int8, "drift_on_made_up_texts": trial and trial.drift}
    for weights in ("float32", "int8"):
        export_portable(model, base / weights, weights)
        found = Classifier.load(base / weights / WEIGHTS).scores(texts)
        moves = np.abs(found["probabilities"] - expected.probabilities)
        figures[weights] = {
            "megabytes": megabytes_of(base / weights),
            "accuracy": (found["chosen"] == truths).all(axis=1).mean(),
            "same_answers": (found["chosen"] == expected.chosen).all(axis=1).mean(),
            "drift": float(moves[expected.chosen].mean()),
            "largest_move": float(moves.max()),
        }
    return figures


def speed(base: Path, texts: list[str], peer: list[Any]) -> dict[str, Any]:
    run = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
    environment, script = base / "environment", base / "auto" / "predict.py"
    python = environment / "bin" / "python"
    run([sys.executable, "-m", "venv", "--without-pip", environment])
    requirements = script.with_name("requirements.txt")
    run([sys.executable, "-m", "pip", "--python", python, "install", "-r", requirements])
    files = (path for path in (environment / "lib").rglob("*") if path.is_file())
    figures: dict[str, Any] = {"installed_megabytes": sum(f.stat().st_size for f in files) / 1e6}
    figures["seconds"] = seconds_in_turn(
        {
            "first_answer": partial(run, [python, script], input=texts[0].encode()),
            "import_sklearn_svm": partial(run, [sys.executable, "-c", "import sklearn.svm"]),
        }
    )
    commands = {
        weights: [python, "-c", _OURS, base / weights / "predict.py"]
        for weights in ("float32", "int8")
    }
    with ExitStack() as stack:
        processes = {
            name: stack.enter_context(start(command))
            for name, command in (commands | {"sentence_transformers": peer}).items()
        }
        ways = {"together": [texts], "one_at_a_time": [[each] for each in texts[:LONE_TEXTS]]}
        for way, batches in ways.items():
            works = {name: partial(_ask_each, each, batches) for name, each in processes.items()}
            figures[f"texts_a_second_{way}"] = {
                name: sum(map(len, batches)) / seconds
                for name, seconds in seconds_in_turn(works).items()
            }
    return figures


def _ask_each(process: subprocess.Popen[Any], batches: list[list[str]]) -> None:
    for batch in batches:
        ask(process, batch)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.portable", description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("task", metavar="TASK", help="such as hwu-640")
    parser.add_argument("model", metavar="MODEL", type=Path, help="one that has an encoder")
    parser.add_argument("--peer", type=Path)
    parser.add_argument("--rows", type=int, help="default: all of the test rows")
    args = parser.parse_args(argv)
    model, rows = load_model(args.model), load_task(args.data, args.task, 0, args.rows).test
    if (encoder := model.settings.named_encoder) is None:
        parser.error(f"{args.model} has no encoder")
    figures: dict[str, Any] = {"rows": len(rows)}
    for size, each in {"full": model, "small": model.small()}.items():
        with TemporaryDirectory() as scratch:
            figures[size] = agreement(each, rows, Path(scratch))
            if args.peer:
                peer = [args.peer, "-c", PEER, fetch(encoder)]
                figures[size] |= speed(Path(scratch), [row.text for row in rows], peer)
    print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
