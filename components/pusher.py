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
from ssvae.evaluation.retraining import carry_rules, earlier_rules
from ssvae.evaluation.rule_setting import describe_target
from ssvae.models.model import Model
from ssvae.serving.export import versions_in, write_saved_model
from ssvae.storage.folder import load_model, save_model
from ssvae.storage.manifest import Contents
from ssvae_tfx.components.fingerprints import hash_folder
from ssvae_tfx.components.locations import mounted
from ssvae_tfx.components.trainer import MODEL_FOLDER

# Properties of the pushed model's artifact, in words.
LOST_CLASSES, UNMET_RULES, KEPT_RULES = "lost_classes", "unmet_rules", "kept_rules"
_SOURCE = "assets.extra/ssvae_source.json"


class UnmetRulesError(Exception):
    """Its message lists them."""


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
        try:
            with locked(serving):
                version, notes = push_model(
                    saved_model, model, serving, config["replace"], config["invocation"]
                )
        except UnmetRulesError as error:
            self._MarkNotPushed(push)
            push.set_string_custom_property(UNMET_RULES, str(error))
            return
        push.set_string_custom_property(KEPT_RULES, "\n".join(notes))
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
        invocation: dict[str, Any],
    ) -> None:
        config = {
            "model_folder": model_folder,
            "serving_folder": serving_folder,
            "replace": replace,
            "invocation": invocation,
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


def push_model(
    saved_model: Path,
    model_folder: Path,
    base: Path,
    replace: bool = False,
    invocation: dict[str, Any] | None = None,
) -> tuple[Path, list[str]]:
    """Returns the newest version, and what became of the rules.

    The version appears whole, since a server may be watching. Rules are added here, and not by
    the Trainer, since one may be stored at any time until the model is replaced.
    """
    versions, notes = versions_in(base), []
    newest = max(versions, default=0)
    candidate = load_model(saved_model.with_name(MODEL_FOLDER))
    with scratch_folder(base) as scratch:
        draft = scratch / "draft"

        def with_rules_drafted(model: Model) -> Model:
            carried = carry_rules(model, earlier_rules(model_folder, model.settings.start_from))
            if unmet := carried.unmet + ([] if replace else carried.dropped):
                raise UnmetRulesError(", ".join(map(describe_target, unmet)))
            notes.extend(carried.describe())
            model = model.with_rules(carried.rulebook)
            # The version comes first, so that a full disk leaves the two folders in step.
            _draft_version(saved_model, model, versions.get(newest), draft)
            return model

        if served := _if_same(candidate, model_folder):
            _draft_version(saved_model, served, versions.get(newest), draft)
        else:
            candidate.record.invocation = invocation or {}
            save_model(candidate, model_folder, with_rules_drafted)
        return draft.rename(base / str(newest + 1)) if draft.exists() else versions[newest], notes


def _draft_version(saved_model: Path, model: Model, newest: Path | None, draft: Path) -> None:
    """Writes nothing if `newest` is that model already, with those rules."""
    if not model.rules:
        if newest is None or hash_folder(newest) != hash_folder(saved_model):
            shutil.copytree(saved_model, draft)
        return
    # No two exports have the same bytes, so this one says what it was made from.
    source = json.dumps([hash_folder(saved_model), [rule.model_dump() for rule in model.rules]])
    if not (newest and (newest / _SOURCE).exists() and (newest / _SOURCE).read_text() == source):
        write_saved_model(model, draft)
        (draft / _SOURCE).write_text(source)


def _if_same(candidate: Model, model_folder: Path) -> Model | None:
    """The model in service, with the user's rules, if it is the `candidate`."""
    with suppress(InputError):  # There is no model yet, or a damaged one.
        served = load_model(model_folder)
        if served.record.updated(invocation={}) == candidate.record:
            return served
    return None
