"""An encoder's speed beside sentence-transformers', on the same texts and cores, taking turns.

PEER is the Python of an environment that has sentence-transformers.
"""

import argparse
import json
import subprocess
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import tensorflow as tf

from benchmarks.tasks import load_task
from benchmarks.timing import seconds_in_turn
from ssvae.features.encoder.download import fetch
from ssvae.features.encoder.pins import MINILM
from ssvae.features.encoder.text_encoder import TextEncoder
from ssvae.features.network_inputs import TEXTS, compiled

ROWS = {"hwu": 1000, "ag_news": 500, "imdb": 100}
PEER = """
import json, sys
from sentence_transformers import SentenceTransformer
model = SentenceTransformer(sys.argv[1], device="cpu")
for line in sys.stdin:
    print(len(model.encode(json.loads(line))), flush=True)
"""


def ask(peer: subprocess.Popen[str], texts: list[str]) -> None:
    assert peer.stdin and peer.stdout
    print(json.dumps(texts), file=peer.stdin, flush=True)
    if peer.stdout.readline().strip() != str(len(texts)):
        raise RuntimeError("sentence-transformers gave no vectors")


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.encoder_speed", description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("peer", metavar="PEER", type=Path)
    parser.add_argument("--encoder", default=MINILM)
    parser.add_argument("--share", type=float, default=1.0, help="of the usual number of texts")
    args = parser.parse_args(argv)
    encoder = TextEncoder.pretrained(args.encoder, prefix="")
    encode, figures = compiled(encoder.__call__, TEXTS), {}
    command = [args.peer, "-c", PEER, fetch(args.encoder)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as peer:
        for name, rows in ROWS.items():
            task = load_task(args.data, f"{name}-all", 0, max(round(rows * args.share), 1))
            texts = [row.text for row in task.test]
            tokens = len(encoder.word_pieces(tf.constant(texts)).flat_values)
            seconds = seconds_in_turn(
                {"ours": partial(encode, texts), "theirs": partial(ask, peer, texts)}
            )
            figures[name] = {
                "texts_a_second": len(texts) / seconds["ours"],
                "tokens_a_second": tokens / seconds["ours"],
                "times_sentence_transformers": seconds["theirs"] / seconds["ours"],
            }
    print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
