"""Trainer: Transform's token ids to a model folder and a SavedModel."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from itertools import chain, repeat
from pathlib import Path
from typing import Any, TextIO

import tensorflow as tf
from tfx import v1 as tfx

from ssvae.base.cluster import place
from ssvae.base.workspace import workspace
from ssvae.data.examples import DataSummary, Label
from ssvae.features.encoder.spec import fetch
from ssvae.report import training_report
from ssvae.serving.export import write_saved_model
from ssvae.settings.presets import make_settings
from ssvae.settings.tree import Settings
from ssvae.storage.folder import save_model
from ssvae.storage.manifest import MANIFEST_NAME
from ssvae.training.corpus import Corpus
from ssvae.training.preparing import prepare
from ssvae.training.routine import start_clock, train
from ssvae.tuning.space import with_values
from ssvae_tfx.components import features
from ssvae_tfx.components.fingerprints import hash_files, hash_folder
from ssvae_tfx.components.locations import mounted
from ssvae_tfx.components.splits import TRAIN
from ssvae_tfx.components.transform import read_vocabulary

# In the Model artifact. The first name is TFX's.
SAVED_MODEL_FOLDER = "Format-Serving"
MODEL_FOLDER = "Format-Ssvae"

_progress: ContextVar[TextIO | None] = ContextVar("progress", default=None)
_FEATURE_SPEC = {
    features.TOKEN_IDS: tf.io.RaggedFeature(tf.int64, row_splits_dtype=tf.int64),
    features.LABEL: tf.io.RaggedFeature(tf.string),
    features.LABELED: tf.io.FixedLenFeature([], tf.int64),
    features.TEXT: tf.io.FixedLenFeature([], tf.string),
    features.GROUP: tf.io.FixedLenFeature([], tf.string, default_value=""),
}
_ROWS_PER_READ = 1024


def make_trainer(
    transform: tfx.components.Transform,
    config: Mapping[str, Any],
    tuner: tfx.components.Tuner | None,
) -> tfx.components.Trainer:
    return tfx.components.Trainer(
        examples=transform.outputs["transformed_examples"],
        transform_graph=transform.outputs["transform_graph"],
        run_fn="ssvae_tfx.run_fn",
        hyperparameters=tuner.outputs["best_hyperparameters"] if tuner else None,
        custom_config=dict(config),
        # Training takes its validation rows from its own split, and never sees the Evaluator's.
        eval_args=tfx.proto.EvalArgs(splits=[TRAIN]),
    )


def stage_config(settings: Settings, multi_label: bool) -> dict[str, Any]:
    return {
        "settings": settings.model_dump(mode="json", exclude_unset=True),
        "multi_label": multi_label,
    }


def hashes_of_files(settings: Settings) -> dict[str, str | None]:
    """For the cache, which cannot see what is behind the paths in the settings."""
    return {
        "earlier_hash": hash_files([Path(settings.start_from, MANIFEST_NAME)])
        if settings.start_from
        else None,
        "vectors_hash": hash_files([Path(settings.vectors)]) if settings.vectors else None,
        "encoder_hash": hash_folder(fetch(name)) if (name := settings.named_encoder) else None,
    }


def progress_stream() -> TextIO | None:
    return _progress.get()


@contextmanager
def progress_to(stream: TextIO) -> Iterator[None]:
    """Shows the stages' progress. A stream cannot travel in a stage's execution properties."""
    token = _progress.set(stream)
    try:
        yield
    finally:
        _progress.reset(token)


def run_fn(fn_args: tfx.components.FnArgs) -> None:
    """Trains on the output of `preprocessing_fn`.

    `custom_config["settings"]` is the tree of settings, as nested dicts, and
    `custom_config["multi_label"]` says whether a row may have any number of labels. The
    `hyperparameters` that `tuner_fn` found, if there are any, win over the settings. With a
    folder in `custom_config["workspace"]`, a stage that was stopped resumes from its checkpoint.
    """
    started = start_clock(progress_stream())
    config = fn_args.custom_config
    corpus = read_corpus(fn_args.train_files, fn_args.transform_graph_path, config["multi_label"])
    tuned = (fn_args.hyperparameters or {}).get("values", {})
    settings = prepare(make_settings(with_values(config["settings"], tuned)), summarize(corpus))
    folder = workspace_of(fn_args)
    with workspace(folder) if folder else nullcontext() as checkpoints:
        suggested = config.get("record", {}).get("suggested", ())
        model = train(corpus, settings, None, progress_stream(), started, checkpoints, suggested)
        if not place().is_chief:
            return
        model.record = model.record.updated(**config.get("record", {}))
        model.report = training_report(model)
        saved_model = mounted(fn_args.serving_model_dir)
        save_model(model, saved_model.with_name(MODEL_FOLDER))
        write_saved_model(model, saved_model)


def workspace_of(fn_args: tfx.components.FnArgs) -> Path | None:
    """A relative folder starts at the transform graph's, which the Trainer and the Tuner share."""
    if not (folder := fn_args.custom_config.get("workspace")):
        return None
    return Path(os.path.normpath(mounted(fn_args.transform_graph_path) / mounted(folder)))


def read_corpus(patterns: list[str], transform_graph: str, multi_label: bool) -> Corpus:
    """Holds the labelled rows in memory, and leaves the others to stream from disk."""
    files = sorted(file for pattern in patterns for file in tf.io.gfile.glob(pattern))
    batches = (
        tf.data.TFRecordDataset(files, compression_type="GZIP")
        .batch(_ROWS_PER_READ)
        .map(lambda records: tf.io.parse_example(records, _FEATURE_SPEC))
    )
    labeled_ids = []
    labels: list[Label] = []
    texts: list[str] = []
    groups: list[str | None] = []
    for batch in batches:
        labeled_ids.append(_token_ids(batch, labeled=True))
        for row in _select(batch, features.LABEL, labeled=True).to_list():
            names = tuple(name.decode() for name in row)
            labels.append(names if multi_label else names[0])
        texts += map(bytes.decode, _select(batch, features.TEXT, labeled=True).numpy())
        groups += (
            name.decode() or None for name in _select(batch, features.GROUP, labeled=True).numpy()
        )
    return Corpus(
        words=read_vocabulary(transform_graph),
        labeled_ids=tf.concat(labeled_ids, axis=0),
        labels=labels,
        unlabeled=batches.map(lambda batch: _token_ids(batch, labeled=False)),
        groups=groups,
        labeled_texts=texts,
        unlabeled_texts=batches.map(lambda batch: _select(batch, features.TEXT, labeled=False)),
    )


def summarize(corpus: Corpus) -> DataSummary:
    unlabeled = sum(int(batch.nrows()) for batch in corpus.unlabeled)
    return DataSummary.of(chain(corpus.labels, repeat(None, unlabeled)))


def _token_ids(batch: dict[str, Any], labeled: bool) -> tf.RaggedTensor:
    return tf.cast(_select(batch, features.TOKEN_IDS, labeled), tf.int32)


def _select(batch: dict[str, Any], feature: str, labeled: bool) -> tf.RaggedTensor:
    return tf.ragged.boolean_mask(batch[feature], batch[features.LABELED] == int(labeled))
