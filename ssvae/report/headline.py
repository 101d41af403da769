"""The answer that a report opens with."""

from typing import NamedTuple

import numpy as np

from ssvae.base.wording import measure_of
from ssvae.data.examples import text_hash
from ssvae.evaluation.comparison import compare
from ssvae.evaluation.summary import unlabeled_verdict
from ssvae.models.answers import Answers
from ssvae.models.trained_model import TrainedModel


class Headline(NamedTuple):
    measure: str
    value: float
    low: float
    high: float
    rows: int
    majority: float  # the accuracy of always giving the commonest class


def headline_of(model: TrainedModel, answers: Answers) -> Headline:
    if answers is model.held_out and (stage := model.record.get("self_training")):
        # Training's interval knows which rows share a group.
        figure = stage["comparison"]["after" if stage["kept"] else "before"]
    else:
        copies = np.array(list(map(text_hash, answers.texts)), np.uint64)
        figure = compare(answers.chosen, answers.chosen, answers.expected, copies)["after"]
    value, low, high = figure
    measure = measure_of(model.multi_label)
    return Headline(measure, value, low, high, len(answers.texts), answers.expected.mean(0).max())


def verdict_of(model: TrainedModel) -> str:
    """Whether the unlabelled texts helped."""
    stage = model.record.get("self_training")
    if not model.record.get("unlabeled"):
        return "It was trained without unlabelled texts."
    if stage is None:
        return (
            "This run did not measure whether the unlabelled texts helped. "
            "The default model does; or compare with one trained with --supervised."
        )
    if not stage["rounds"] or stage["comparison"] is None:
        return "This run could not measure whether the unlabelled texts helped."
    return unlabeled_verdict(stage)
