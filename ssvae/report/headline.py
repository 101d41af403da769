"""The answer that a report opens with."""

from typing import NamedTuple

from ssvae.base.wording import measure_of
from ssvae.evaluation.comparison import marked, score
from ssvae.evaluation.estimate import estimate_of
from ssvae.evaluation.near_copies import near_copy_numbers
from ssvae.evaluation.summary import unlabeled_verdict
from ssvae.models.answers import Answers
from ssvae.models.model import Model


class Headline(NamedTuple):
    measure: str
    value: float
    low: float
    high: float
    rows: int
    majority: float | None  # the accuracy of always giving the commonest class


def stored_headline(model: Model) -> Headline | None:
    """Training's figure, which a saved model keeps though it has lost the held-out texts."""
    found = estimate_of(model.record)
    if found.accuracy is None:
        return None
    return Headline(measure_of(model.multi_label), *found.accuracy, found.rows, found.commonest)


def headline_of(model: Model, answers: Answers) -> Headline:
    if answers is model.ordinary and (stored := stored_headline(model)):
        return stored
    chosen, y = (marked(each, model.multi_label) for each in (answers.chosen, answers.expected))
    units = near_copy_numbers(answers.texts) if answers.units is None else answers.units
    figure = score(chosen, y, units)
    commonest = answers.expected.mean(axis=0).max()
    return Headline(measure_of(model.multi_label), *figure, len(answers.texts), commonest)


def training_cautions(model: Model) -> list[str]:
    """The page itself says so where the accuracy is unknown."""
    found = estimate_of(model.record)
    return [] if found.accuracy is None else found.warnings + found.notes


def verdict_of(model: Model) -> str:
    """Whether the unlabelled texts helped."""
    ensemble = model.record.ensemble
    if not model.record.unlabeled:
        return "It was trained without unlabelled texts."
    if ensemble is None:
        return (
            "This run did not measure whether the unlabelled texts helped. "
            "The default model does; or compare with one trained with --supervised."
        )
    if ensemble.comparison is None or not (ensemble.kept or ensemble.rounds):
        return "This run could not measure whether the unlabelled texts helped."
    return unlabeled_verdict(ensemble.comparison)
