"""Measures the speed of training steps on `ag_news-8000`, as ratios."""

import argparse
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tensorflow as tf

from benchmarks.grid import Choices
from benchmarks.plain_ssvae import PlainSSVAE
from benchmarks.tasks import Task, load_task
from benchmarks.timing import Batch, seconds_in_turn, training_steps
from keras_models.tokens import RESERVED_TOKENS
from ssvae.data.examples import DataSummary, Example
from ssvae.settings.presets import make_settings
from ssvae.settings.tree import Settings, resolved
from ssvae.training.corpus import build_corpus
from ssvae.training.preparing import prepare

# No text is cropped, so both sides read the same words.
WHOLE_TEXTS: Choices = {"model": "ssvae", "text": {"window": 400}}
PAPER_SIZES: Choices = {"model": "ssvae", "preset": "paper"}
PLAIN_STEPS = 3
LARGE_STEPS = 3
MATMUL_SIZE = 4096


def step_speedup(task: Task) -> dict[str, float]:
    settings = _settings(task.train, WHOLE_TEXTS)
    fast, drawn = training_steps(task.train, settings)
    seconds = seconds_in_turn({"fast": fast, "plain": _plain_steps(task, settings)})
    texts = len(drawn[0][1])
    fast_rate = len(drawn) * texts / seconds["fast"]
    plain_rate = PLAIN_STEPS * texts / seconds["plain"]
    return {
        "step_speedup": fast_rate / plain_rate,
        "fast_texts_per_second": fast_rate,
        "plain_texts_per_second": plain_rate,
    }


def matmul_share(task: Task) -> dict[str, float]:
    settings = _settings(task.train, PAPER_SIZES)
    steps, drawn = training_steps(task.train, settings)
    matrix, multiply = tf.random.normal([MATMUL_SIZE] * 2), tf.function(tf.matmul)
    seconds = seconds_in_turn({"steps": steps, "matmul": lambda: multiply(matrix, matrix)})
    classes = len(DataSummary.of(row.label for row in task.train).classes)
    step_rate = sum(useful_flops(batch, settings, classes) for batch in drawn) / seconds["steps"]
    matmul_rate = 2 * MATMUL_SIZE**3 / seconds["matmul"]
    return {
        "matmul_share": step_rate / matmul_rate,
        "step_gflops": step_rate / 1e9,
        "matmul_gflops": matmul_rate / 1e9,
    }


def useful_flops(batch: Batch, settings: Settings, classes: int) -> float:
    """The matrix products of the three LSTMs and the softmax, forward and back, on real words."""
    token_ids, labels = (part.numpy() for part in batch)
    sizes, lengths = settings.ssvae, np.count_nonzero(token_ids, axis=1)
    decoded = np.sum((lengths + 1) * np.where(labels < 0, classes, 1))
    lstm = (sizes.embedding_dim + sizes.units) * 4 * sizes.units
    softmax = sizes.units * (sizes.negatives + 1)
    return float(3 * 2 * (2 * lengths.sum() * lstm + decoded * (lstm + softmax)))


def bfloat16_speedup(task: Task) -> dict[str, float]:
    """At the paper's sizes. It is below 1 on a CPU that has no such instructions."""
    steps = {}
    for name, mixed in {"float32": False, "bfloat16": True}.items():
        settings = _settings(task.train, PAPER_SIZES | {"training": {"mixed_precision": mixed}})
        steps[name], _ = training_steps(task.train, settings, LARGE_STEPS)
    seconds = seconds_in_turn(steps)
    return {"bfloat16_speedup": seconds["float32"] / seconds["bfloat16"]}


def many_classes_cost(task: Task) -> dict[str, float]:
    """A default step with 77 classes, over one with 4. Labels at random cost as real ones do."""
    relabeled = [
        row if row.label is None else Example(row.text, str(index % 77))
        for index, row in enumerate(task.train)
    ]
    steps = {
        name: training_steps(rows, _settings(rows, {"model": "ssvae"}))[0]
        for name, rows in {"few": task.train, "many": relabeled}.items()
    }
    seconds = seconds_in_turn(steps)
    return {"many_classes_cost": seconds["many"] / seconds["few"]}


def _plain_steps(task: Task, settings: Settings) -> Callable[[], object]:
    with TemporaryDirectory() as scratch:
        corpus = build_corpus(task.train, settings, Path(scratch))
        unlabeled = next(iter(corpus.unlabeled))
    classes, labels = np.unique(np.array(corpus.labels), return_inverse=True)
    model = PlainSSVAE(len(corpus.words) + RESERVED_TOKENS, len(classes), settings.ssvae)
    step, sizes = model.compiled_step(), settings.training
    few, many = resolved(sizes.labeled_batch_size), resolved(sizes.unlabeled_batch_size)
    batches = [
        (
            corpus.labeled_ids[index * few : (index + 1) * few].to_tensor(),
            labels[index * few : (index + 1) * few].astype(np.int32),
            unlabeled[index * many : (index + 1) * many].to_tensor(),
        )
        for index in range(PLAIN_STEPS)
    ]
    return lambda: [step(*batch) for batch in batches]


def _settings(rows: list[Example], choices: Choices) -> Settings:
    return prepare(make_settings(choices), DataSummary.of(row.label for row in rows))


MEASURES = {
    each.__name__: each
    for each in (step_speedup, matmul_share, bfloat16_speedup, many_classes_cost)
}


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("--only", choices=MEASURES, action="append", help="may be repeated")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    args = parser.parse_args(argv)
    task = load_task(args.data, "ag_news-8000", 0)
    figures: dict[str, float] = {}
    for name in args.only or MEASURES:
        figures |= MEASURES[name](task)
    lines = (f"{name:28}{value:10.2f}" for name, value in figures.items())
    print(json.dumps(figures) if args.json else "\n".join(lines))


if __name__ == "__main__":
    main()
