"""Putting an earlier model of a pipeline's folder back into service."""

from pathlib import Path
from typing import NamedTuple

from ssvae.base.errors import InputError
from ssvae.base.files import locked, scratch_folder
from ssvae.storage.decisions import stored_rules
from ssvae.storage.folder import load_model, save_model
from ssvae_tfx.components.service import Service, delete


class Rollback(NamedTuple):
    restored: int  # the version that the model had
    serving: Path  # its new export
    notes: list[str]  # on the decision rules that it was given


def roll_back(out: str | Path, version: int | None = None) -> Rollback:
    """Puts a model of `out/history` into `out/model`, and exports it as the next version.

    It gets the decision rules of the model that it replaces. That one goes to the history, and no
    run pushes it again without `replace`.

    Args:
        out: the pipeline's folder.
        version: the name of a folder in the history. By default, the last model that was in
            service and has not been rolled back.

    Example:
        >>> ssvae_tfx.roll_back("runs/first").serving
        PosixPath('runs/first/serving/3')
    """
    service = Service(Path(out))
    _choose(service, version)  # A wrong path must not be made into a folder by the lock.

    from ssvae.evaluation.retraining import carry_rules
    from ssvae.serving.export import write_saved_model

    with (
        locked(service.root, wait=False),
        locked(service.serving),
        scratch_folder(service.serving) as scratch,
    ):
        version = _choose(service, version)
        source, target = service.history[version], service.serving / str(service.version + 1)
        model = load_model(source)
        carried = carry_rules(model, [stored_rules(service.model)])
        model = model.with_rules(carried.rulebook)
        write_saved_model(model, scratch / "draft")
        service.archive(withdraw=True)
        save_model(model, service.model)
        (scratch / "draft").rename(target)
        delete(source)
    return Rollback(version, target, carried.describe())


def _choose(service: Service, version: int | None) -> int:
    kept = [number for number in service.history if number != service.version]
    if not kept:
        raise InputError(f"{service.root} has no earlier model: each push keeps the one before it")
    choices = f"--to must name a version that is kept: {', '.join(map(str, kept))}"
    if version is None:
        version = max(set(kept).difference(service.withdrawn), default=None)
    if version is None:
        raise InputError(f"every model in the history was rolled back, so {choices}")
    if version not in kept:
        raise InputError(choices)
    return version
