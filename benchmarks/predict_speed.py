"""Texts a second of a model and of its student, beside sentence-transformers and fastText.

MODEL was trained on TASK. PEER is the Python of an environment that has sentence-transformers.
"""

import argparse
import json
import subprocess
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from benchmarks import baselines
from benchmarks.tasks import load_task
from benchmarks.timing import seconds_in_turn
from ssvae.features.encoder.download import fetch
from ssvae.features.encoder.pins import MINILM
from ssvae.settings.tree import resolved
from ssvae.storage.folder import load_model

# The fast ones read this many times as many texts, or they would be done too soon to time.
MORE_FOR_THE_FAST = 50
PEER = """
import json, sys
from sentence_transformers import SentenceTransformer
model = SentenceTransformer(sys.argv[1], device="cpu")
for line in sys.stdin:
    print(len(model.encode(json.loads(line))), flush=True)
"""
start = partial(subprocess.Popen, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def ask(peer: subprocess.Popen[str], texts: list[str]) -> None:
    assert peer.stdin and peer.stdout
    print(json.dumps(texts), file=peer.stdin, flush=True)
    if peer.stdout.readline().strip() != str(len(texts)):
        raise RuntimeError("sentence-transformers gave no vectors")


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.predict_speed", description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("task", metavar="TASK", help="such as hwu-640")
    parser.add_argument("model", metavar="MODEL", type=Path, help="one that has an encoder")
    parser.add_argument("peer", metavar="PEER", type=Path)
    parser.add_argument("--rows", type=int, default=500, help="for the encoders; default: 500")
    args = parser.parse_args(argv)
    task, model = load_task(args.data, args.task, 0), load_model(args.model)
    few = [row.text for row in task.train[: args.rows]]
    many = [row.text for row in islice(cycle(task.train), MORE_FOR_THE_FAST * len(few))]
    small, fasttext = model.small(), baselines.train_fasttext(task.train, 0)

    fast: dict[str, Callable[[], object]] = {
        "small": lambda: small.predict(many),
        "fasttext": lambda: fasttext.predict(list(map(baselines.fasttext_line, many))),
    }
    slow: dict[str, Callable[[], object]] = {"full": lambda: model.predict(few)}
    with ExitStack() as stack:
        for name in dict.fromkeys([resolved(model.settings.named_encoder), MINILM]):
            peer = stack.enter_context(start([args.peer, "-c", PEER, fetch(name)]))
            slow[name] = partial(ask, peer, few)
        times = seconds_in_turn(fast | slow)
    rates = {name: len(many if name in fast else few) / each for name, each in times.items()}
    print(json.dumps(rates, indent=1))


if __name__ == "__main__":
    main()
