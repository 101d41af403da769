"""Trainer: Transform's token ids to a model folder and a SavedModel."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

from absl import logging
from tfx import v1 as tfx

from ssvae.base.cluster import place
from ssvae.base.temporary import temporary_folder
from ssvae.base.workspace import workspace
from ssvae.evaluation.retraining import carry_rules
from ssvae.features.encoder.download import fetch
from ssvae.report import training_report
from ssvae.serving.export import write_saved_model
from ssvae.settings.presets import make_settings
from ssvae.settings.tree import Settings
from ssvae.storage.decisions import stored_rules
from ssvae.storage.folder import save_model
from ssvae.storage.manifest import MANIFEST_NAME
from ssvae.training.preparing import prepare
from ssvae.training.routine import start_clock, train
from ssvae.tuning.space import with_values
from ssvae_tfx.components.corpus import read_corpus, summarize
from ssvae_tfx.components.fingerprints import hash_files, hash_folder
from ssvae_tfx.components.layout import MODEL_FOLDER
from ssvae_tfx.components.locations import mounted
from ssvae_tfx.components.splits import TRAIN

_progress: ContextVar[TextIO | None] = ContextVar("progress", default=None)


def make_trainer(
    examples: tfx.types.BaseChannel,
    transform: tfx.components.Transform,
    config: Mapping[str, Any],
    tuner: tfx.components.Tuner | None,
) -> tfx.components.Trainer:
    return tfx.components.Trainer(
        examples=examples,
        transform_graph=transform.outputs["transform_graph"],
        run_fn="ssvae_tfx.run_fn",
        hyperparameters=tuner.outputs["best_hyperparameters"] if tuner else None,
        custom_config=dict(config),
        # Training cross-validates on its own split, and never sees the rows of --eval.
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
    The model keeps the rules of `start_from`, unless `custom_config["keep_rules"]` is False.
    """
    started = start_clock(progress_stream())
    config = fn_args.custom_config
    tuned = (fn_args.hyperparameters or {}).get("values", {})
    folder = workspace_of(fn_args)
    with (
        workspace(folder) if folder else nullcontext() as checkpoints,
        temporary_folder() as scratch,
    ):
        corpus = read_corpus(fn_args, scratch)
        settings = prepare(make_settings(with_values(config["settings"], tuned)), summarize(corpus))
        if tuned and _reading(settings) != _reading(make_settings(config["settings"])):
            corpus = replace(corpus, encoded={})  # The Encoder stage's vectors are of another.
        suggested = config.get("record", {}).get("suggested", ())
        model = train(corpus, settings, None, progress_stream(), started, checkpoints, suggested)
        if not place().is_chief:
            return
        model.record = model.record.updated(**config.get("record", {}))
        model.record.warnings += config.get("warnings", [])
        model.report = training_report(model)
        if settings.start_from and config.get("keep_rules", True):
            carried = carry_rules(model, [stored_rules(Path(settings.start_from))])
            model = model.with_rules(carried.rulebook)
            for warning in carried.warnings():
                logging.warning("%s", warning)
        saved_model = mounted(fn_args.serving_model_dir)
        save_model(model, saved_model.with_name(MODEL_FOLDER))
        write_saved_model(model, saved_model)


def _reading(settings: Settings) -> tuple[str | None, int]:
    return settings.encoder, settings.auto.layers


def workspace_of(fn_args: tfx.components.FnArgs) -> Path | None:
    """A relative folder starts at the transform graph's, which the Trainer and the Tuner share."""
    if not (folder := fn_args.custom_config.get("workspace")):
        return None
    return Path(os.path.normpath(mounted(fn_args.transform_graph_path) / mounted(folder)))
