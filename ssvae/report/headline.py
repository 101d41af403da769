"""The answer that a report opens with."""

from typing import NamedTuple

import numpy as np

from ssvae.base.wording import measure_of
from ssvae.data.examples import text_hash
from ssvae.evaluation.comparison import compare
from ssvae.evaluation.summary import unlabeled_verdict
from ssvae.models.answers import Answers
from ssvae.models.model import Model


class Headline(NamedTuple):
    measure: str
    value: float
    low: float
    high: float
    rows: int
    majority: float  # the accuracy of always giving the commonest class


def headline_of(model: Model, answers: Answers) -> Headline:
    # Training's interval knows which rows share a group.
    committee = model.record.committee
    figure = committee.accuracy if committee and answers is model.held_out else None
    if figure is None:
        copies = np.array(list(map(text_hash, answers.texts)), np.uint64)
        figure = compare(answers.chosen, answers.chosen, answers.expected, copies).after
    value, low, high = figure
    measure = measure_of(model.multi_label)
    return Headline(measure, value, low, high, len(answers.texts), answers.expected.mean(0).max())


def verdict_of(model: Model) -> str:
    """Whether the unlabelled texts helped."""
    committee = model.record.committee
    if not model.record.unlabeled:
        return "It was trained without unlabelled texts."
    if committee is None:
        return (
            "This run did not measure whether the unlabelled texts helped. "
            "The default model does; or compare with one trained with --supervised."
        )
    if not committee.used_pool or committee.comparison is None:
        return "This run could not measure whether the unlabelled texts helped."
    return unlabeled_verdict(committee.comparison, committee.kept)
