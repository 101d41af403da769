"""What SSVAE's decoder knows of the label, and what it teaches, on a small cut of IMDB.

It reads only the training rows, and scores on some that it sets aside. All variants and seeds share
those rows, the vocabulary and the language model.
"""

import argparse
import json
import math
import pickle
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from unittest.mock import patch

import keras
import numpy as np
import tensorflow as tf

from benchmarks.grid import Choices
from benchmarks.paper_grids import IMDB_RECIPE
from benchmarks.tasks import VECTORS, load_task
from keras_models.candidates import Candidates, every_label
from keras_models.word_softmax import WordSoftmax
from ssvae.cli.options import parse_setting
from ssvae.data.examples import DataSummary
from ssvae.features.network_inputs import RAGGED_IDS, compiled, map_by_length, padded
from ssvae.models.model import Basis
from ssvae.models.network_kinds import build_network_model
from ssvae.models.network_model import NetworkModel
from ssvae.settings.presets import make_settings, merged
from ssvae.settings.tree import Settings
from ssvae.training.checkpoints import Checkpoints
from ssvae.training.corpus import build_corpus
from ssvae.training.labeled_rows import LabeledRows
from ssvae.training.preparing import prepare
from ssvae.training.run import Run
from ssvae.training.task import Task

CUT: Choices = {
    "text": {"vocabulary_size": 10_000},
    "ssvae": {"units": 64, "pretraining_epochs": 0},
    "training": {"unlabeled_batch_size": 48, "validation_share": 0},
}
PRETRAINING: Choices = {"ssvae": {"pretraining_epochs": 4}, "training": {"learning_rate": 0.01}}
# With every label, the classifier is not what is measured, so it is kept cheap.
TRUE_LABELS: Choices = {
    "ssvae": {"perturbation": 0, "alpha": 1},
    "training": {"labeled_batch_size": 48, "warmup_steps": 0},
}
HELD_OUT_SHARE, LABELED_SHARE, TRACKED_ROWS = 0.12, 0.1, 600
WEIGHTS = (0, 0.05, 0.1, 0.2, 0.4)
EXACT_ROWS = 48
JUDGE: Choices = {"ssvae": {"negatives": 512, "dropout": 0, "word_dropout": 0}}
FLAGS = {
    "true_labels": "every row has its label",
    "few_labels": "a tenth as many rows have one",
    "no_pretraining": "nothing starts from the language model",
    "pretrained_decoder": "the decoder starts from it too",
    "independent_draws": "the softmax's negatives are not stratified",
    "track": "measure at each check too",
}


class Variant(NamedTuple):
    flags: set[str]
    choices: Choices

    @classmethod
    def of(cls, text: str) -> "Variant":
        parts = set(text.split(",")) - {"recipe"}
        flags = parts & FLAGS.keys()
        given = map(parse_setting, parts - flags)
        return cls(flags, merged(TRUE_LABELS if "true_labels" in flags else {}, *given))


class Study:
    def __init__(self, data: Path, out: Path, scratch: Path) -> None:
        rows = [row for row in load_task(data, "imdb-all", 0).train if row.label is not None]
        self.out, self.summary = out, DataSummary.of(row.label for row in rows)
        self.choices = merged(IMDB_RECIPE, CUT, {"vectors": str(data / VECTORS)})
        self.task = Task.of(build_corpus(rows, self.settings(), scratch), self.settings())
        whole = LabeledRows(self.task.labeled.token_ids, self.task.labeled.targets)
        self.rows, self.held_out = whole.split(np.arange(int(HELD_OUT_SHARE * len(rows))))

    def settings(self, *choices: Choices) -> Settings:
        return prepare(make_settings(self.choices, *choices), self.summary)

    def model(self, *choices: Choices) -> NetworkModel:
        task = self.task
        model = build_network_model(
            Basis(self.settings(*choices), task.classes, False, task.corpus.words)
        )
        task.initialise(model)
        return model

    def run(self, model: NetworkModel, labeled: LabeledRows, unlabeled: LabeledRows) -> Run:
        model.network.labeled_share = len(labeled) / len(self.rows)
        counts = self.task.corpus.counts._replace(unlabeled_rows=len(unlabeled))
        texts = tf.data.Dataset.from_tensors(unlabeled.token_ids)
        return Run(model, labeled, texts, counts, None, Checkpoints(None, "", 0, 0))

    def language_model(self, choices: Choices) -> list[list[np.ndarray]]:
        """The weights of its embedding, its RNN and its softmax. It sees no label."""
        sizes = {"ssvae": {"units": self.settings(choices).ssvae.units}}
        path = self.out / f"language-model-{sizes['ssvae']['units']}.pickle"
        if not path.exists():
            run = self.run(self.model(sizes, PRETRAINING), *self.rows.split(np.arange(1))[::-1])
            found = run.pretrain(math.inf)
            weights = [each.get_weights() for each in (found.embedding, found.rnn, found.softmax)]
            path.write_bytes(pickle.dumps(weights))
        return pickle.loads(path.read_bytes())

    def measure(self, variant: Variant, seed: int) -> list[dict[str, float]]:
        flags, model = variant.flags, self.model(variant.choices, {"seed": seed})
        network, order = model.network, np.random.default_rng(seed).permutation(len(self.rows))
        if "no_pretraining" not in flags:
            embedding, rnn, softmax = self.language_model(variant.choices)
            network.embedding.set_weights(embedding)
            network.classifier.rnn.set_weights(rnn)
            if "pretrained_decoder" in flags:
                own = network.decoder.rnn.cell.weights[:3] + network.decoder.softmax.weights[:2]
                for weight, value in zip(own, rnn + softmax[:2], strict=True):
                    weight.assign(value)
        count = int(LABELED_SHARE * (len(self.rows) + len(self.held_out)))
        count //= 10 if "few_labels" in flags else 1
        unlabeled, labeled = self.rows.split(order[: None if "true_labels" in flags else count])
        tracked = {"labeled": labeled, "unlabeled": unlabeled}
        tracked = {
            name: rows.take(np.arange(min(len(rows), TRACKED_ROWS)))
            for name, rows in tracked.items()
            if len(rows) and "track" in flags
        }
        judge, found = Judge(self.model(variant.choices, JUDGE)), []

        def note(facts: dict[str, Any]) -> dict[str, Any]:
            judge.model.network.set_weights(network.get_weights())
            found.append(judge.figures(self.held_out, tracked) | {"step": facts["step"]})
            return facts

        run = self.run(model, labeled, unlabeled)
        check = run.watch.check
        if "track" in flags:
            patch.object(run.watch, "check", lambda facts: check(note(facts))).start()
        if "independent_draws" in flags:
            patch.object(network.decoder.softmax, "draw_negatives", _independent(network)).start()
        note({"step": run.fit(math.inf).steps})
        return found


def _independent(network: keras.Model) -> Any:
    layer: WordSoftmax = network.decoder.softmax
    return lambda: keras.random.categorical(
        layer.log_proposal[None], layer.negatives, seed=layer.seed_generator
    )[0]


class Judge:
    """The full softmax would take longer than training, so one fixed draw stands in for it.

    The draw's error is nearly the same at every word, and a few texts show how large it is.
    """

    def __init__(self, model: NetworkModel) -> None:
        self.model, network = model, model.network
        draw = network.decoder.softmax.draw_negatives()
        patch.object(network.decoder.softmax, "draw_negatives", lambda: draw).start()

        def bounds(token_ids: tf.RaggedTensor, sampled: bool) -> dict[str, tf.Tensor]:
            ids = padded(token_ids, model.settings.text.window)
            texts = tf.range(tf.shape(ids)[0])
            candidates = Candidates.of(texts, every_label(texts, 2))
            parts = network.reconstruct(ids, network.embed(ids)[0], candidates, False, sampled)
            found = {"bounds": parts.bound(), "words": parts.lengths}
            return {name: tf.reshape(each, (-1, 2)) for name, each in found.items()}

        self._full, self._sampled = (
            compiled(partial(bounds, sampled=each), RAGGED_IDS) for each in (False, True)
        )

    def bounds(self, token_ids: tf.RaggedTensor) -> np.ndarray:
        full = map_by_length(self._full, token_ids[:EXACT_ROWS], 2)
        sampled = map_by_length(self._sampled, token_ids, 8)
        errors = np.sum(sampled["bounds"][:EXACT_ROWS] - full["bounds"], axis=0)
        return sampled["bounds"] - sampled["words"] * errors / full["words"].sum(axis=0)

    def figures(self, held_out: LabeledRows, tracked: dict[str, LabeledRows]) -> dict[str, float]:
        """The classifier's error, and the discrimination on each kind of row.

        `together` is the error of both, at the best of a few weights: the most that it could teach.
        """
        bounds = {
            name: self.bounds(rows.token_ids)
            for name, rows in ({"held_out": held_out} | tracked).items()
        }
        log_q = np.log(self.model.predict_ids(held_out.token_ids).probabilities + 1e-9)

        def right(scores: np.ndarray, rows: LabeledRows = held_out) -> float:
            return np.mean(scores.argmax(axis=1) == rows.targets)

        figures = {
            "error": 1 - right(log_q),
            "together": 1 - max(right(log_q + each * bounds["held_out"]) for each in WEIGHTS),
        } | {name: right(each, tracked.get(name, held_out)) for name, each in bounds.items()}
        return {name: round(100 * float(value), 1) for name, value in figures.items()}


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.decoder", description=__doc__)
    add, flags = parser.add_argument, "; ".join(f"{name}: {does}" for name, does in FLAGS.items())
    add("data", metavar="DATA", type=Path)
    add("out", metavar="OUT", type=Path, help="keeps the language model; delete it after a change")
    add("variants", nargs="+", help=f"`recipe`, or KEY=VALUE and these, with commas. {flags}")
    add("--seeds", type=int, nargs="+", default=[0])
    args = parser.parse_args(argv)
    args.out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as scratch:
        study = Study(args.data, args.out, Path(scratch))
        for seed in args.seeds:
            for name in args.variants:
                for figures in study.measure(Variant.of(name), seed):
                    print(json.dumps({"variant": name, "seed": seed} | figures), flush=True)


if __name__ == "__main__":
    main()
