"""What a run will do, checked against the data before TensorFlow loads."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from ssvae.errors import InputError
from ssvae.examples import DataSummary, Label
from ssvae.files import check_writable_folder
from ssvae.settings import Settings
from ssvae.sizing import resolve
from ssvae.storage import check_destination
from ssvae.tuning.space import Space
from ssvae.wording import counted, listed
from ssvae_tfx.components.splits import EVAL, TRAIN, Sources, Splits
from ssvae_tfx.pipeline import layout


@dataclass(frozen=True)
class Plan:
    """Its settings are resolved and its paths absolute, so it means the same in any folder."""

    sources: Sources
    settings: Settings
    chosen: Settings  # before they were resolved
    tune: bool
    out: Path
    columns: dict[str, str | None]
    training: DataSummary
    evaluation: DataSummary

    def describe(self) -> str:
        unlabeled = (
            0 if self.settings.ignores_unlabeled else self.training.rows - self.training.labeled
        )
        lines = [
            f"{self.training.labeled:,} labelled and {unlabeled:,} unlabelled rows to train on, "
            f"{counted(self.evaluation.rows, 'row')} to evaluate on"
        ]
        if unknown := sorted(self.evaluation.classes.keys() - self.training.classes.keys()):
            lines.append(f"warning: labels not in training count as errors: {listed(unknown)}")
        return "\n".join(lines)


def make_plan(sources: Sources, settings: Settings, out: Path, tune: bool = False) -> Plan:
    _check_out(out, settings)
    splits = Splits(sources)
    labels: dict[str, Counter[Label]] = {TRAIN: Counter(), EVAL: Counter()}
    for split, example in splits:
        labels[split][example.label] += 1
    training = DataSummary.of(labels[TRAIN].elements())
    evaluation = DataSummary.of(labels[EVAL].elements())

    if sources.eval_file is not None:
        _check_eval_file(sources.eval_file, training, evaluation)
    resolved = resolve(settings, training)
    if tune:
        Space.of(settings, training)
    if training.labeled and len(evaluation.classes) < 2:
        raise InputError(
            "too few labels to hold some out: two classes need two different texts each; "
            "label more rows, or give --eval FILE"
        )
    return Plan(
        _anchor_sources(sources),
        _anchor_settings(resolved),
        _anchor_settings(settings),
        tune,
        out.resolve(),
        splits.data.layout,
        training,
        evaluation,
    )


def _check_out(out: Path, settings: Settings) -> None:
    for folder in (out, out / layout.SERVING, out / layout.ARTIFACTS):
        check_writable_folder(folder)
    model = out / layout.MODEL
    check_destination(model)
    logs = settings.training.log_dir
    if logs and Path(logs).resolve().is_relative_to(model.resolve()):
        raise InputError(f"--logs must be a folder outside {model}")


def _check_eval_file(path: Path, training: DataSummary, evaluation: DataSummary) -> None:
    if not evaluation.rows:
        raise InputError(f"{path} has no labelled rows to evaluate on")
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


def _anchor_sources(sources: Sources) -> Sources:
    return Sources(
        data=tuple(map(_anchor, sources.data)),
        unlabeled=tuple(map(_anchor, sources.unlabeled)),
        eval_file=sources.eval_file and _anchor(sources.eval_file),
        options=sources.options,
    )


def _anchor_settings(settings: Settings) -> Settings:
    tree = settings.model_dump(exclude_unset=True)
    for section, key in ((tree, "vectors"), (tree.get("training", {}), "log_dir")):
        if section.get(key):
            section[key] = str(_anchor(Path(section[key])))
    if settings.encoder and Path(settings.encoder).is_dir():
        tree["encoder"] = str(_anchor(Path(settings.encoder)))
    return Settings.model_validate(tree)


def _anchor(path: Path) -> Path:
    # A link keeps its own name, since the suffix gives the format.
    return path.parent.resolve() / path.name
