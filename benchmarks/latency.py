"""Times the default model's SavedModel beside MiniLM's, on AG News texts, and prints JSON."""

import argparse
import json
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tensorflow as tf

from benchmarks.speed import MINILM, voting_model
from benchmarks.tasks import load_task
from ssvae.features.encoder.text_encoder import TextEncoder
from ssvae.features.network_inputs import TEXTS, compiled
from ssvae.serving.export import export_version

CALLS_BY_BATCH_SIZE = {1: 500, 64: 100}
# MiniLM is too slow for a 99th percentile of large batches.
MOST_MINILM_TEXTS = 640
WARM_UP_CALLS = 2


def milliseconds(function: Callable[[tf.Tensor], object], batches: list[tf.Tensor]) -> list[float]:
    times = []
    for batch in [*batches[:WARM_UP_CALLS], *batches]:
        started = time.perf_counter()
        function(batch)
        times.append(1000 * (time.perf_counter() - started))
    return times[WARM_UP_CALLS:]


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.latency", description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path)
    task = load_task(parser.parse_args(argv).data, "ag_news-8000", 0)
    with TemporaryDirectory() as scratch:
        saved = tf.saved_model.load(str(export_version(voting_model(task), scratch)))
    minilm = compiled(TextEncoder.pretrained(MINILM).__call__, TEXTS)
    texts = [row.text for row in task.test]
    figures = {}
    for size, calls in CALLS_BY_BATCH_SIZE.items():
        batches = [tf.constant(texts[call * size : (call + 1) * size]) for call in range(calls)]
        ours = milliseconds(saved.signatures["serving_default"], batches)
        theirs = np.median(milliseconds(minilm, batches[: MOST_MINILM_TEXTS // size]))
        figures[f"batch_{size}"] = {
            "p50_ms": np.median(ours),
            "p99_ms": np.percentile(ours, 99),
            "minilm_p50_ms": theirs,
            "share_of_minilm": np.median(ours) / theirs,
        }
    print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
