"""What a run will do, checked against the data before TensorFlow loads."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

from ssvae.base.errors import InputError
from ssvae.base.files import check_writable_folder
from ssvae.base.wording import counted, listed
from ssvae.data.examples import DataSummary, Label
from ssvae.data.reading import Data
from ssvae.data.reading.account import describe_data
from ssvae.data.reading.paths import expand
from ssvae.evaluation.retraining import earlier_rules
from ssvae.runtime.cleaner import Cleaner
from ssvae.settings.tree import NO_ENCODER, Settings, resolved
from ssvae.storage.folder import check_destination
from ssvae.storage.invocation import Invocation
from ssvae.storage.manifest import MANIFEST_NAME, Contents
from ssvae.training.encoder_choice import with_encoder
from ssvae.training.preparing import cleaner_for, prepare, with_relabeling
from ssvae.tuning.space import ENCODER, Space, with_chosen_encoder
from ssvae_tfx.components import layout
from ssvae_tfx.components.service import DEFAULT_KEEP
from ssvae_tfx.components.splits import EVAL, TRAIN, Sources, Splits

_SAMPLED_TEXTS = 2000


@dataclass(frozen=True)
class Request:
    """What the user asked for."""

    sources: Sources
    settings: Settings
    out: Path
    tune: bool = False
    replace: bool = False  # whether to leave out the comparison with the model in service
    beam_args: Sequence[str] = ()
    keep: int = DEFAULT_KEEP  # earlier models


@dataclass(frozen=True)
class Plan:
    request: Request  # with absolute paths and no patterns, so it means the same in any folder
    settings: Settings  # resolved
    data: Data
    training: DataSummary
    evaluation: DataSummary  # of --eval
    invocation: Invocation
    cleaner: Cleaner
    warnings: Sequence[str] = ()  # for the model's record

    def describe(self) -> str:
        unlabeled = (
            0 if self.settings.ignores_unlabeled else self.training.rows - self.training.labeled
        )
        lines = [
            describe_data(self.data),
            f"{self.training.labeled:,} labelled and {unlabeled:,} unlabelled rows to train on",
        ]
        if self.evaluation.rows:
            lines[-1] += f", {counted(self.evaluation.rows, 'row')} to evaluate on"
        if unknown := sorted(self.evaluation.classes.keys() - self.training.classes.keys()):
            lines.append(f"warning: labels not in training count as errors: {listed(unknown)}")
        return "\n".join(lines)


def make_plan(request: Request) -> Plan:
    _check_out(request)
    request = _relabeled(request)
    sources = with_paths(request.sources, expand)
    splits = Splits(sources, request.settings.start_from, request.settings.auto.classes)
    labels: dict[str, Counter[Label]] = {TRAIN: Counter(), EVAL: Counter()}
    for split, example in splits:
        labels[split][example.label] += 1
    training = DataSummary.of(labels[TRAIN].elements()).with_classes(request.settings.auto.classes)
    evaluation = DataSummary.of(labels[EVAL].elements())

    if sources.evaluation:
        _check_eval_file(request.sources.evaluation[0], request.settings, training, evaluation)
    sized = prepare(request.settings, training)
    if request.tune:
        Space.of(request.settings, training)
    common = [name for name, count in training.classes.items() if count > 1]
    if training.labeled and not sources.evaluation and len(common) < 2:
        raise InputError(
            "too few labels to hold some out: two classes need two different texts each; "
            "label more rows, or give --eval FILE"
        )
    anchored = dataclasses.replace(
        request,
        sources=with_paths(sources, lambda paths: map(_anchor, paths)),
        settings=relocated(request.settings, _anchor),
        out=request.out.resolve(),
    )
    typed, no_encoder = request.sources, request.settings.encoder == NO_ENCODER
    invocation = Invocation.of(request.out / layout.MODEL, typed.data, typed.unlabeled, no_encoder)
    settings = relocated(sized, _anchor)
    cleaner = cleaner_for((row for split, row in splits if split == TRAIN), sized)
    return Plan(anchored, settings, splits.data, training, evaluation, invocation, cleaner)


def with_its_encoder(plan: Plan, stream: TextIO | None) -> Plan:
    """Chosen before the stages run, so that their cache knows which encoder there is, if any."""
    training = plan.training
    every = training.rows // _SAMPLED_TEXTS + 1
    sample = plan.cleaner(row.text for row in islice(plan.data.examples(), 0, None, every))
    rows = training.labeled, training.rows - training.labeled
    settings, warnings = with_encoder(plan.settings, sample, *rows, stream)
    asked = with_chosen_encoder(plan.request.settings, resolved(settings.encoder))
    request = dataclasses.replace(plan.request, settings=asked)
    return dataclasses.replace(plan, request=request, settings=settings, warnings=warnings)


def with_paths(sources: Sources, change: Callable[[Sequence[Path]], Iterable[Path]]) -> Sources:
    names = ("data", "unlabeled", "evaluation")
    return sources.model_copy(
        update={name: tuple(change(getattr(sources, name))) for name in names}
    )


def relocated(settings: Settings, move: Callable[[Path], Path]) -> Settings:
    tree = settings.model_dump(exclude_unset=True)
    paths = [(tree, "vectors"), (tree, "start_from"), (tree.get("training", {}), "log_dir")]
    if settings.named_encoder and Path(settings.named_encoder).is_dir():
        paths.append((tree, "encoder"))
    for section, key in paths:
        if section.get(key):
            section[key] = str(move(Path(section[key])))
    if isinstance(names := settings.tune.space.get(ENCODER), list):
        folders = {name: str(move(Path(str(name)))) for name in names if Path(str(name)).is_dir()}
        tree["tune"]["space"][ENCODER] = [folders.get(name, name) for name in names]
    return Settings.model_validate(tree)


def _relabeled(request: Request) -> Request:
    """Its settings and its reading options get the whole relabelling, old and new."""
    options, settings = request.sources.options, request.settings
    if options.relabel and not settings.relabel:
        settings = settings.model_copy(update={"relabel": dict(options.relabel)})
    settings = with_relabeling(settings, request.out / layout.MODEL)
    options = dataclasses.replace(options, relabel=settings.relabel)
    sources = request.sources.model_copy(update={"options": options})
    return dataclasses.replace(request, settings=settings, sources=sources)


def _check_out(request: Request) -> None:
    out = request.out
    if request.keep < 1:
        raise InputError("keep must be at least 1")
    for folder in (out, out / layout.SERVING, out / layout.HISTORY, out / layout.ARTIFACTS):
        check_writable_folder(folder)
    model = out / layout.MODEL
    check_destination(model)
    if (model / MANIFEST_NAME).exists() and not request.replace:
        try:
            Contents.read(model)
        except InputError as error:
            raise InputError(f"{error}; --replace pushes a new one without comparing") from error
    earlier_rules(model, request.settings.start_from)  # Damage is found before training.
    logs = request.settings.training.log_dir
    if logs and Path(logs).resolve().is_relative_to(model.resolve()):
        raise InputError(f"--logs must be a folder outside {model}")


def _check_eval_file(
    path: Path, settings: Settings, training: DataSummary, evaluation: DataSummary
) -> None:
    if not evaluation.rows:
        new = f" that {settings.start_from} has not learnt" if settings.start_from else ""
        raise InputError(f"{path} has no labelled rows to evaluate on{new}")
    if len(training.classes) < 2:
        raise InputError(
            f"apart from the texts in {path}, which are not trained on, "
            "the data has labels of fewer than two classes"
        )
    # With one class, nothing could beat the majority.
    if len(evaluation.classes.keys() & training.classes.keys()) < 2:
        raise InputError(
            f"{path} needs rows of at least two of the classes in training "
            f"({listed(training.classes)}), but has {listed(evaluation.classes) or 'none'}"
        )


def _anchor(path: Path) -> Path:
    # A link keeps its own name, since the suffix gives the format.
    return path.parent.resolve() / path.name
