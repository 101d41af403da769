"""What a run came to, read from its artifacts and put into words."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from tfx import v1 as tfx

from ssvae.cli.training_summary import describe_training
from ssvae.storage import load_model
from ssvae.trained_model import TrainedModel
from ssvae_tfx.components.evaluator import Scores, read_scores
from ssvae_tfx.components.trainer import MODEL_FOLDER
from ssvae_tfx.pipeline import layout

Outputs = dict[str, tfx.dsl.Artifact]  # of one stage, by name

_FEW_ROWS = 50


@dataclass(frozen=True)
class Outcome:
    model: TrainedModel
    scores: Scores | None  # None if there were no labels
    version: str | None  # None if the model was refused

    @classmethod
    def read(cls, outputs: Mapping[str, Outputs]) -> "Outcome":
        evaluator = outputs.get("Evaluator")
        push = outputs["Pusher"]["pushed_model"]
        return cls(
            model=load_model(Path(outputs["Trainer"]["model"].uri, MODEL_FOLDER)),
            scores=read_scores(evaluator["evaluation"].uri) if evaluator else None,
            version=push.get_string_custom_property("pushed_version") or None,
        )

    def describe(self, out: Path) -> str:
        lines = [describe_training(self.model), self._describe_scores()]
        if self.version is not None:
            lines.append(f"Model:   {out / layout.MODEL}")
            lines.append(f"Serving: {out / layout.SERVING / self.version}")
        return "\n".join(lines)

    def explain_refusal(self, out: Path) -> str:
        few = self.scores is not None and self.scores.rows < _FEW_ROWS
        return (
            f"refused: the model does not beat {self._majority}, so nothing was pushed to {out}. "
            "Train for longer, or label more rows."
            + (" So few rows give a noisy score: --eval FILE can supply more." if few else "")
        )

    @property
    def _majority(self) -> str:
        return "the commonest label" if self.model.multi_label else "the majority class"

    def _describe_scores(self) -> str:
        if self.scores is None:
            return (
                "With no labels there is nothing to evaluate against, so it was pushed unchecked."
            )
        measure = "micro F1" if self.model.multi_label else "accuracy"
        return (
            f"Evaluator: {measure} {self.scores.model:.1%} on {self.scores.rows:,} unseen rows, "
            f"against {self.scores.majority:.1%} for {self._majority}."
        )
