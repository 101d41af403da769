"""What a run came to, read from its artifacts and put into words."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from tfx import v1 as tfx

from ssvae.base.wording import counted, listed, measure_of
from ssvae.evaluation.summary import describe_training
from ssvae.models.model import Model
from ssvae.storage.folder import REPORT_NAME, load_model
from ssvae_tfx.components import features, layout
from ssvae_tfx.components.drift_validator import read_anomalies, read_new_texts
from ssvae_tfx.components.evaluator import OVERALL_SIGNIFICANCE, SLICE_SIGNIFICANCE, read_scores
from ssvae_tfx.components.held_out_rows import OUT_OF_FOLD
from ssvae_tfx.components.label_metrics import Scores
from ssvae_tfx.components.new_texts import NewTexts
from ssvae_tfx.components.pusher import KEPT_RULES, REFUSAL
from ssvae_tfx.components.splits import EVAL

Outputs = dict[str, tfx.dsl.Artifact]  # of one stage, by name

_FEW_ROWS = 50
_MIN_SHARE = 0.05  # of the new texts, to be worth a warning
_MAX_SLICES_SHOWN = 8
# Free text has no fixed set of values, and the plan has named any unknown labels.
_OPEN_FEATURES = (features.TEXT, features.GROUP, features.LABEL)


@dataclass(frozen=True)
class Outcome:
    model: Model
    span: int
    anomalies: list[str]
    new_texts: NewTexts | None
    scores: dict[tuple[str, ...], Scores]  # by slice; empty if there were no labels
    has_eval_file: bool
    is_out_of_fold: bool  # with neither, the scores are of rows that the model has learnt
    version: str | None  # None if the model was refused
    refusal: str = ""  # the Pusher's own
    kept_rules: str = ""  # a line for each

    @classmethod
    def read(cls, outputs: Mapping[str, Outputs]) -> "Outcome":
        def anomalies(stage: str) -> list[tuple[str, str, str]]:
            return read_anomalies(outputs[stage]["anomalies"].uri) if stage in outputs else []

        of_schema = [
            f"In the {split} split, {feature!r} does not fit the schema: {description.strip()}"
            for split, feature, description in anomalies("ExampleValidator")
            if not (feature in _OPEN_FEATURES and "missing from the schema" in description)
        ]
        evaluator, examples = outputs.get("Evaluator"), outputs["ExampleGen"]["examples"]
        push, drift = outputs["Pusher"]["pushed_model"], outputs.get("DriftValidator")
        return cls(
            model=load_model(Path(outputs["Trainer"]["model"].uri, layout.MODEL_FOLDER)),
            span=examples.span,
            anomalies=of_schema + [sentence for *_, sentence in anomalies("DriftValidator")],
            new_texts=read_new_texts(drift["anomalies"].uri) if drift else None,
            scores=read_scores(evaluator["evaluation"].uri) if evaluator else {},
            has_eval_file=EVAL in examples.split_names,
            is_out_of_fold=bool(
                evaluator and outputs["HeldOutRows"]["rows"].get_int_custom_property(OUT_OF_FOLD)
            ),
            version=push.get_string_custom_property("pushed_version") or None,
            refusal=push.get_string_custom_property(REFUSAL),
            kept_rules=push.get_string_custom_property(KEPT_RULES),
        )

    def describe(self, out: Path) -> str:
        lines = [f"The data is span {self.span}.", *(f"  {each}" for each in self.anomalies)]
        if self.new_texts is not None:
            lines.append("The new texts, as `ssvae monitor` sees them before this run:")
            lines += (f"  {each}" for each in self.new_texts.lines)
        # Its second line has the estimated accuracy.
        trained = describe_training(self.model).splitlines()
        lines += [*trained[:2], *self._describe_coverage(), *trained[2:], *self._describe_scores()]
        if self.version is not None:
            lines += self.kept_rules.splitlines()
            lines.append(f"Report:  {out / layout.MODEL / REPORT_NAME}")
            lines.append(f"Model:   {out / layout.MODEL}")
            lines.append(f"Serving: {out / layout.SERVING / self.version}")
        return "\n".join(lines)

    def explain_refusal(self, out: Path) -> str:
        return f"refused: {self.refusal or self._why_not_blessed()} Nothing was pushed to {out}."

    def _why_not_blessed(self) -> str:
        overall = self.scores[()]
        if overall.saved_p_value < SLICE_SIGNIFICANCE:
            return (
                f"the SavedModel scores {overall.saved_micro_f1:.1%} on rows where training found "
                f"{overall.micro_f1:.1%}, so the export may be at fault."
            )
        if losses := self._losses(SLICE_SIGNIFICANCE):
            return (
                f"the model is significantly worse than the one in service, on "
                f"{', on '.join(losses)}. Check the new labels, give --relabel OLD=NEW if classes "
                "have other names, or pass --replace to push it without that comparison."
            )
        return (
            f"the model does not beat {self._majority}. Train for longer, or label more rows."
            + " So few rows give a noisy score: --eval FILE can supply more."
            * (overall.rows < _FEW_ROWS)
        )

    @property
    def _majority(self) -> str:
        return "the commonest label" if self.model.multi_label else "the majority class"

    def _describe_coverage(self) -> list[str]:
        if self.new_texts is None or not self.new_texts.is_stale:
            return []
        if (share := self.new_texts.uncovered) < _MIN_SHARE:
            return ["The new model has a class for nearly all of the new texts."]
        line = (
            f"Warning: That figure is not of the new texts. About {share:.0%} of them fit no class "
            "of this model either"
        )
        if self.is_out_of_fold or self.has_eval_file:
            line += f", so on them expect about {(1 - share) * self.scores[()].micro_f1:.0%}"
        return [f"{line}. Label some of each cluster: `ssvae suggest` picks them."]

    def _describe_scores(self) -> list[str]:
        if not self.scores:
            unchecked = ", so it was pushed unchecked" if self.version else ""
            return [f"With no labels there is nothing to evaluate against{unchecked}."]
        overall = self.scores[()]
        rows = counted(int(overall.rows), "row")
        # The labels' own score is left out: it would pass for that of all the texts.
        if self.has_eval_file:
            line = (
                f"Evaluator: {measure_of(self.model.multi_label)} {overall.micro_f1:.1%} on the "
                f"{rows} of --eval, against {overall.majority_micro_f1:.1%} for {self._majority}."
            )
        elif self.is_out_of_fold:
            line = f"Evaluator: judged {rows} out of fold, and ran the SavedModel on them."
        else:
            line = f"Evaluator: with no label held out, it only ran the SavedModel, on {rows}."
        lines = [line]
        if overall.compared_rows:
            lines.append(
                f"Beside the model in service, on {counted(int(overall.compared_rows), 'row')}, "
                f"each answered without its label: better on {overall.wins:,.0f}, worse on "
                f"{overall.losses:,.0f}."
            )
            lines += (f"  Worse on {each}." for each in self._losses(OVERALL_SIGNIFICANCE))
        return lines

    def _losses(self, significance_of_slices: float) -> list[str]:
        p_values = {
            key: scores.large_loss_p_value if key else scores.loss_p_value
            for key, scores in self.scores.items()
            # A slice that has every row would say the same again.
            if not key or scores.rows < self.scores[()].rows
        }
        lost = [
            f"{_slice_name(key)} ({self.scores[key].wins:,.0f} better, "
            f"{self.scores[key].losses:,.0f} worse, p = {p_values[key]:.1g})"
            for key in sorted(p_values, key=lambda key: (bool(key), p_values[key]))
            if p_values[key] < (significance_of_slices if key else OVERALL_SIGNIFICANCE)
        ]
        return lost[:_MAX_SLICES_SHOWN]


def _slice_name(key: tuple[str, ...]) -> str:
    if not key:
        return "the rows as a whole"
    feature, value = key
    if feature == features.COHORT:
        return "the earlier labels" if value == "earlier" else "the later labels"
    return f"the class {listed([value])}" if feature == features.LABEL else f"texts of {value}"
