"""Pusher: puts a blessed model into service, as a model folder and as a served version."""

import json
import shutil
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from tfx import v1 as tfx
from tfx.components.pusher import executor
from tfx.dsl.components.base.executor_spec import ExecutorClassSpec
from tfx.types import artifact_utils

from ssvae.base.errors import InputError
from ssvae.base.files import locked, scratch_folder
from ssvae.base.wording import listed
from ssvae.evaluation.drift import lost_classes
from ssvae.serving.export import versions_in
from ssvae.storage.decisions import has_rules
from ssvae.storage.folder import load_model, save_model
from ssvae.storage.manifest import Contents
from ssvae_tfx.components.fingerprints import hash_folder
from ssvae_tfx.components.locations import mounted
from ssvae_tfx.components.trainer import MODEL_FOLDER

LOST_CLASSES = "lost_classes"


class Executor(executor.Executor):
    """Writes only what is not in service already, so it is safe to repeat."""

    def Do(
        self,
        input_dict: dict[str, list[tfx.dsl.Artifact]],
        output_dict: dict[str, list[tfx.dsl.Artifact]],
        exec_properties: dict[str, Any],
    ) -> None:
        self._log_startup(input_dict, output_dict, exec_properties)
        push = artifact_utils.get_single_instance(output_dict["pushed_model"])
        if not self.CheckBlessing(input_dict):
            self._MarkNotPushed(push)
            return
        config = json.loads(exec_properties["custom_config"])
        saved_model = mounted(self.GetModelPath(input_dict))
        model, serving = mounted(config["model_folder"]), mounted(config["serving_folder"])
        is_evaluated = bool(input_dict.get("model_blessing"))
        if not config["replace"] and (lost := _lost_classes(saved_model, model, is_evaluated)):
            self._MarkNotPushed(push)
            push.set_string_custom_property(LOST_CLASSES, listed(lost))
            return
        with locked(serving):
            version = push_model(saved_model, model, serving)
        self._MarkPushed(push, pushed_destination=str(version), pushed_version=version.name)


class Pusher(tfx.components.Pusher):
    """Pushes `model` if `blessing` allows it, or if there is no `blessing` to ask."""

    EXECUTOR_SPEC = ExecutorClassSpec(Executor)

    def __init__(
        self,
        model: tfx.types.BaseChannel,
        blessing: tfx.types.BaseChannel | None,
        model_folder: str,
        serving_folder: str,
        replace: bool,
    ) -> None:
        config = {
            "model_folder": model_folder,
            "serving_folder": serving_folder,
            "replace": replace,
            # A model that was pushed once may have been replaced since, so this stage must not
            # be cached, and TFX has no switch for one stage alone.
            "nonce": uuid.uuid4().hex,
        }
        super().__init__(model=model, model_blessing=blessing, custom_config=config)


def _lost_classes(saved_model: Path, model_folder: Path, is_evaluated: bool) -> list[str]:
    """The Evaluator cannot see that a class is gone, since the evaluation rows lack it too."""
    with suppress(InputError):  # There is no model yet.
        candidate = Contents.read(saved_model.with_name(MODEL_FOLDER))
        served = Contents.read(model_folder)
        if not (candidate.record.labeled or is_evaluated):  # Names alone may be far worse.
            labeled = [name for name, count in served.record.class_counts.items() if count]
            return labeled or lost_classes(served, candidate)
        return lost_classes(served, candidate)
    return []


def push_model(saved_model: Path, model_folder: Path, base: Path) -> Path:
    """Returns the newest version. It appears whole, since a server may be watching."""
    versions = versions_in(base)
    newest = max(versions, default=0)
    # An export with the user's rules differs from the Trainer's, though the model is the same.
    if versions and has_rules(model_folder) and _is_in(saved_model, model_folder):
        return versions[newest]
    if versions and hash_folder(versions[newest]) == hash_folder(saved_model):
        _save_model_of(saved_model, model_folder)
        return versions[newest]
    with scratch_folder(base) as scratch:
        # The copy comes first, so that a full disk leaves the two folders in step.
        shutil.copytree(saved_model, scratch / "draft")
        _save_model_of(saved_model, model_folder)
        return (scratch / "draft").rename(base / str(newest + 1))


def _save_model_of(saved_model: Path, destination: Path) -> None:
    if not _is_in(saved_model, destination):
        save_model(load_model(saved_model.with_name(MODEL_FOLDER)), destination)


def _is_in(saved_model: Path, model_folder: Path) -> bool:
    with suppress(InputError):  # There is no model yet, or a damaged one.
        candidate = Contents.read(saved_model.with_name(MODEL_FOLDER))
        return load_model(model_folder).record == candidate.record
    return False
