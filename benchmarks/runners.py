"""Runs the pipeline and bulk prediction on Beam's direct runner and on another, and compares them.

It exits with 1 if anything differs.
"""

import argparse
import json
import os
import random
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ssvae_tfx.pipeline.cli import main as pipeline

FILES, ROWS, LABEL_EVERY = 3, 5000, 50  # Each file is more than one part.
TINY_ENCODER = Path(__file__).parents[1] / "tests/release_tests/28f64c3/bert"
QUICK = [f"--encoder={TINY_ENCODER}", "--set=auto.network=none", "--set=auto.encoded_rows=1000"]
ENCODED = "the Encoder's rows"
ROUNDING = 1e-5


def write_files(folder: Path) -> list[str]:
    """Made-up texts whose classes overlap, so that a change in training shows in the answers."""
    chooser = random.Random(0)
    words = ["".join(chooser.choices("abdeéikmnoжя", k=5)) for _ in range(600)]
    paths = [folder / f"texts-{number}.jsonl" for number in range(FILES)]
    for path in paths:
        with path.open("w", encoding="utf-8") as file:
            for row in range(ROWS):
                topic = chooser.randrange(3)
                own = words[100 * topic : 100 * topic + 100]
                text = " ".join(chooser.choices(own, k=2) + chooser.choices(words, k=8))
                label = None if row % LABEL_EVERY else "abc"[topic]
                print(json.dumps({"row": row, "text": text, "label": label}), file=file)
    return list(map(str, paths))


def results(files: list[str], out: Path, beam: list[str]) -> dict[str, Any]:
    """What each Beam job wrote, in a form that does not depend on how it was sharded."""
    for command in (
        ["run", *files, f"--out={out}", *QUICK],
        ["predict", f"{out}/model", *files, f"--out={out}/predicted"],
    ):
        if pipeline([*command, *(f"--beam={option}" for option in beam)]):
            sys.exit(f"ssvae-pipeline {command[0]} failed")

    import tensorflow as tf
    import tensorflow_data_validation as tfdv

    from ssvae_tfx.components.evaluator import read_scores
    from ssvae_tfx.components.transform import read_vocabulary

    def found(pattern: str) -> list[str]:
        return sorted(map(str, (out / "artifacts").glob(pattern))) or sys.exit(f"no {pattern}")

    def rows(pattern: str) -> list[bytes]:
        records = tf.data.TFRecordDataset(found(pattern), "GZIP").as_numpy_iterator()
        examples = map(tf.train.Example.FromString, records)
        return sorted(example.SerializeToString(deterministic=True) for example in examples)

    statistics = map(tfdv.load_stats_binary, found("StatisticsGen/statistics/*/Split-*/*.pb"))
    return {
        "ExampleGen's training rows": rows("ExampleGen/examples/*/Split-train/*"),
        "ExampleGen's evaluation rows": rows("ExampleGen/examples/*/Split-eval/*"),
        "StatisticsGen's row counts": [each.datasets[0].num_examples for each in statistics],
        "Transform's words": read_vocabulary(*found("Transform/transform_graph/*")),
        "Transform's rows": rows("Transform/transformed_examples/*/Split-train/*"),
        ENCODED: rows("Encoder/encoded_examples/*/Split-train/*"),
        "the Evaluator's slices": read_scores(*found("Evaluator/evaluation/*")),
        "the predicted rows": [
            line
            for part in sorted(out.glob("predicted/part-*"))
            for line in part.read_bytes().splitlines()
        ],
    }


def vector_errors(records: list[bytes]) -> np.ndarray:
    """For each of the Encoder's vectors, its largest difference from one that is computed here."""
    import tensorflow as tf

    from ssvae.features.encoder.cache import CachedEncoder
    from ssvae.settings.tree import AutoSettings
    from ssvae_tfx.components.features import TEXT, VECTOR

    rows = [tf.train.Example.FromString(record).features.feature for record in records]
    rows = [row for row in rows if VECTOR in row]
    texts, usual = [row[TEXT].bytes_list.value[0].decode() for row in rows], AutoSettings()
    expected = CachedEncoder.pretrained(str(TINY_ENCODER), None, usual.layers, usual.int8).encode(
        texts
    )
    expected = expected.reshape(len(texts), -1)
    return np.abs(expected - [row[VECTOR].float_list.value for row in rows]).max(axis=1)


def compare(folder: Path, beam: list[str]) -> bool:
    files = write_files(folder)
    # A vector's last digits depend on its batch, so the second run takes the first one's.
    os.environ["SSVAE_CACHE"] = str(folder / "vectors")
    other = results(files, folder / "other", beam)
    direct = results(files, folder / "direct", ["direct_num_workers=2"])
    for name, expected in direct.items():
        print(f"{name} ({len(expected):,}): {'the same' if other[name] == expected else 'DIFFER'}")
    errors = vector_errors(other[ENCODED])
    print(f"the Encoder's vectors ({len(errors):,}): within {errors.max():.0e} of the encoder's")
    return other == direct and errors.max() < ROUNDING


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.runners", description=__doc__)
    parser.add_argument("beam", metavar="NAME=VALUE", nargs="+", help="the other runner's options")
    beam = parser.parse_args(argv).beam
    with TemporaryDirectory(prefix="ssvae-") as folder:
        sys.exit(0 if compare(Path(folder), beam) else 1)


if __name__ == "__main__":
    main()
