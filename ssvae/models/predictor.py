"""A model's answers from the runtime. This needs no TensorFlow."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from ssvae.models.predictions import Predictions
from ssvae.models.rules import Rule, follow
from ssvae.runtime import Classifier


class Predictor(Protocol):
    """As much of a `Model` as labelling texts takes."""

    classes: list[str]
    multi_label: bool

    @property
    def rules(self) -> list[Rule]: ...

    def predict(self, texts: Sequence[str]) -> Predictions: ...


@dataclass
class RuntimePredictor:
    classifier: Classifier
    classes: list[str]
    multi_label: bool
    rules: list[Rule]

    def predict(self, texts: Sequence[str]) -> Predictions:
        outputs = self.classifier.outputs(texts)
        scores = outputs["probabilities"], outputs.get("selected"), outputs.get("in_scope")
        return follow(self.rules, self.classes, Predictions(*scores))
