"""Pusher: puts a blessed model into service, as a model folder and as a served version."""

import json
import shutil
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel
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
from ssvae.serving.export import write_saved_model
from ssvae.storage.folder import load_model, save_model
from ssvae.storage.manifest import Contents
from ssvae_tfx.components.fingerprints import hash_folder
from ssvae_tfx.components.layout import MODEL_FOLDER
from ssvae_tfx.components.locations import mounted
from ssvae_tfx.components.service import DEFAULT_KEEP, Service, contents_of

# Properties of the pushed model's artifact, in words.
REFUSAL, KEPT_RULES = "refusal", "kept_rules"
_SOURCE = "assets.extra/ssvae_source.json"


class RefusalError(Exception):
    """Its message says why, and what to do."""


class Policy(BaseModel):
    root: str  # the pipeline's folder
    replace: bool = False
    keep: int = DEFAULT_KEEP
    has_eval_file: bool = False
    invocation: dict[str, Any] = {}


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
        policy = Policy.model_validate_json(exec_properties["custom_config"])
        try:
            version, notes = push_model(mounted(self.GetModelPath(input_dict)), policy)
        except RefusalError as error:
            self._MarkNotPushed(push)
            push.set_string_custom_property(REFUSAL, str(error))
            return
        push.set_string_custom_property(KEPT_RULES, "\n".join(notes))
        self._MarkPushed(push, pushed_destination=str(version), pushed_version=version.name)


class Pusher(tfx.components.Pusher):
    """Pushes `model` if `blessing` allows it, or if there is no `blessing` to ask."""

    EXECUTOR_SPEC = ExecutorClassSpec(Executor)

    def __init__(
        self, model: tfx.types.BaseChannel, blessing: tfx.types.BaseChannel | None, policy: Policy
    ) -> None:
        # A model that was pushed once may have been replaced since, so this stage must not be
        # cached, and TFX has no switch for one stage alone.
        config = policy.model_dump() | {"nonce": uuid.uuid4().hex}
        super().__init__(model=model, model_blessing=blessing, custom_config=config)


def push_model(saved_model: Path, policy: Policy) -> tuple[Path, list[str]]:
    """Returns the newest version, and what became of the rules.

    The version appears whole, since a server may be watching. Rules are added here, and not by
    the Trainer, since one may be stored at any time until the model is replaced.
    """
    service, folder, notes = Service(mounted(policy.root)), saved_model.with_name(MODEL_FOLDER), []
    candidate = Contents.read(folder)
    with locked(service.serving), scratch_folder(service.serving) as scratch:
        number, draft = service.version, scratch / "draft"
        newest = service.versions.get(number)

        def with_rules_drafted(model: Model) -> Model:
            carried = carry_rules(model, earlier_rules(service.model, model.settings.start_from))
            if unmet := carried.unmet + ([] if policy.replace else carried.dropped):
                raise RefusalError(
                    f"the model is not shown to meet the rule for "
                    f"{', '.join(map(describe_target, unmet))}. Check the labels or add more, or "
                    "change the rule with `ssvae threshold` and run this again. --replace drops a "
                    "rule whose class is gone."
                )
            notes.extend(carried.describe())
            model = model.with_rules(carried.rulebook)
            # These come first, so that a full disk leaves the folders in step.
            _draft_version(saved_model, model, newest, draft)
            service.archive()
            return model

        if served := _if_same(candidate, service.model):
            _draft_version(saved_model, served, newest, draft)
        else:
            if not policy.replace:
                check_may_replace(candidate, service, policy.has_eval_file)
            model = load_model(folder)
            model.record.invocation = policy.invocation
            save_model(model, service.model, with_rules_drafted)
        if draft.exists():
            draft.rename(service.serving / str(number + 1))
        service.prune(policy.keep)
        return service.versions[service.version], notes


def check_may_replace(candidate: Contents, service: Service, has_eval_file: bool) -> None:
    """Raises RefusalError for what the Evaluator's rows cannot show."""
    if (served := contents_of(service.model)) is None:
        return
    remedy = "or pass --replace to push it all the same."
    for number, folder in service.withdrawn.items():
        if _is_same(candidate, folder):
            raise RefusalError(
                f"this is version {number}, which was rolled back. Change the data or the "
                f"settings, {remedy}"
            )
    if lost := lost_classes(served, candidate):
        raise RefusalError(
            f"the data has no labels of {listed(lost)}, which the model in service predicts. Add "
            f"the files that have them, give --relabel OLD=NEW if they have other names, {remedy}"
        )
    if served.record.labeled and not (has_eval_file or candidate.manifest.files.scores):
        raise RefusalError(
            "no label could be held out, so nothing shows that the model is as good as the one in "
            f"service. Label more rows, give --eval FILE, {remedy}"
        )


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


def _is_same(candidate: Contents, folder: Path) -> bool:
    other = contents_of(folder)
    return other is not None and other.record.updated(invocation={}) == candidate.record


def _if_same(candidate: Contents, folder: Path) -> Model | None:
    """The model in service, with the user's rules, if it is the `candidate` and is intact."""
    with suppress(InputError):
        return load_model(folder) if _is_same(candidate, folder) else None
    return None
