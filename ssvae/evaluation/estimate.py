"""How good a model is on ordinary texts, from its answers to held-out rows that may not be.

Ordinary texts are those of the whole file, with or without a label.
"""

from collections.abc import Collection
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from ssvae.base.wording import counted, listed
from ssvae.evaluation.comparison import score
from ssvae.evaluation.intervals import independent_rows, wilson_interval
from ssvae.models.answers import NO_CLASS, Answers
from ssvae.models.predictions import Predictions
from ssvae.models.record import Estimate, Interval, Record
from ssvae.settings.tree import resolved

MIN_ORDINARY_ROWS = 20
_STAND_INS = 200  # for the texts of no class
# The rows were scored by other fits than the final one, and a fit that errs does so on many rows.
_WIDENING = 1.3
# Of the log-odds that a text is of no class. Those that lie near a class are hard to count.
_OUTLIER_SPREAD = 0.4
# Smaller shares of the texts are not worth a sentence.
_MIN_SHARE = 0.05

UNKNOWN = "No labels could be held out, so its accuracy is unknown; `ssvae evaluate` measures it."
REMEDY = "To be sure, label some rows chosen at random, and give them to `ssvae evaluate`."
_TOO_HARD = (
    "The figure rests on rows from `ssvae suggest`, which are harder than most, so expect a better "
    f"score on ordinary texts. {REMEDY}"
)


class ClassPrior(NamedTuple):
    """Of ordinary texts. The last share is of those that fit no class."""

    shares: np.ndarray
    samples: np.ndarray  # from the posterior of the shares among the texts that have a class
    chosen: float  # the probability that the labels are no random sample
    outliers: np.ndarray  # the model's probabilities for some texts of no class

    def unscored(self, answers: Answers) -> float:
        """The share of the texts whose classes the choice of labels has kept from `answers`.

        A class that a random sample lacks by chance is already allowed for by the sample's size.
        """
        return float(self.chosen * self.shares[:-1][~answers.expected.any(axis=0)].sum())

    def with_unseen(self, share: float) -> "ClassPrior":
        """At least that `share` of the texts is of classes that have no label."""
        if share <= self.shares[-1]:
            return self
        known = self.shares[:-1] / self.shares[:-1].sum()
        return self._replace(shares=np.append((1 - share) * known, share))


def estimate_of(record: Record) -> Estimate:
    """The figure to tell people. A record of format 1 has only its plain held-out score."""
    if record.estimate is not None:
        return record.estimate
    accuracy, rows = None, 0
    if record.ensemble is not None:
        if record.ensemble.comparison is not None:
            accuracy, rows = record.ensemble.accuracy, record.ensemble.comparison.rows
    elif record.run is not None and record.run.validation_error is not None:
        value, rows = 1 - record.run.validation_error, record.run.validation_rows
        accuracy = Interval(value, *wilson_interval(value, rows))
    if accuracy is None:
        return Estimate(warnings=[UNKNOWN] if record.class_counts else [])
    return Estimate(accuracy=accuracy, rows=rows, warnings=[_TOO_HARD] if record.suggested else [])


def without_suggested(held_out: Answers, suggested: Collection[int]) -> Answers:
    """Their rows are harder than most. They stay only if hardly any others would be left."""
    others = held_out.without(suggested)
    return others if len(others.texts) >= min(MIN_ORDINARY_ROWS, len(held_out.texts)) else held_out


def as_ordinary(answers: Answers, prior: ClassPrior | None) -> Answers:
    """Weighted to the `prior`, and with rows that stand in for the texts of no class."""
    if prior is None:
        return answers
    share, counts = prior.shares[-1], answers.expected.sum(axis=0)
    weights = answers.expected @ (prior.shares[:-1] / np.maximum(counts, 1))
    answers = replace(answers, weights=weights * (1 - share) / weights.sum())
    if not share:
        return answers
    known = resolved(answers.predictions).probabilities
    unknown = prior.outliers[:: len(prior.outliers) // _STAND_INS + 1]
    if not len(unknown):
        unknown = known[np.argsort(answers.confidence)[: len(known) // 10 + 1]]
    count, predictions = len(unknown), Predictions(np.concatenate([known, unknown]), None)
    expected = np.pad(answers.expected, [(0, count), (0, 1)])
    expected[-count:, -1] = True
    units = np.unique(resolved(answers.units), return_inverse=True)[1]
    return Answers(
        [*answers.texts, *[""] * count],
        [*answers.classes, NO_CLASS],
        expected,
        np.pad(predictions.chosen, [(0, 0), (0, 1)]),
        predictions.confidence,
        predictions,
        np.append(units, len(units) + np.arange(count)),
        np.append(resolved(answers.weights), np.full(count, share / count)),
    )


def accuracy_of(answers: Answers, prior: ClassPrior | None) -> Interval:
    """Its interval allows for each class's few rows, and for the doubt about the `prior`."""
    units = resolved(answers.units)
    if prior is None:
        value, *ends = score(answers.chosen, answers.expected, units)
        return _widened(value, np.subtract(ends, value))
    ordinary, random = as_ordinary(answers, prior), np.random.default_rng(0)
    value = float(np.average(ordinary.correct, weights=ordinary.weights))
    rows = independent_rows(units)
    hits, misses = (
        answers.expected[kept].sum(axis=0) * rows / len(units)
        for kept in (answers.correct, ~answers.correct)
    )
    mean = (hits.sum() + 1) / (rows + 2)
    samples = prior.samples
    recalls = random.beta(hits + mean / 2, misses + (1 - mean) / 2, samples.shape)
    odds = prior.shares[-1] / prior.shares[:-1].sum()
    odds *= random.lognormal(0, _OUTLIER_SPREAD, len(samples))
    draws = np.sum(samples * recalls, axis=1) / (1 + odds)
    low, high = np.quantile(draws, [0.025, 0.975]) - np.median(draws)
    least, most = np.subtract(wilson_interval(value, rows), value)
    # Classes with no held-out row may be all wrong, or all right.
    unscored = prior.unscored(answers)
    low, high = min(low, least, -unscored * value), max(high, most, unscored * (1 - value))
    return _widened(value, np.array([low, high]))


def _widened(value: float, distances: np.ndarray) -> Interval:
    return Interval(value, *np.clip(value + _WIDENING * distances, 0, 1))


def estimate(
    held_out: Answers, counts: np.ndarray, prior: ClassPrior | None, suggested: Collection[int]
) -> Estimate:
    """`counts` are of each class's labels."""
    answers = without_suggested(held_out, suggested)
    ordinary = as_ordinary(answers, prior)
    shares = np.average(ordinary.expected, 0, ordinary.weights)[: len(counts)]
    found = Estimate(
        accuracy=accuracy_of(answers, prior), rows=len(answers.texts), commonest=shares.max()
    )
    if len(answers.texts) < len(held_out.texts):
        found.notes.append(
            f"{counted(len(suggested), 'label')} came from a model's suggestions. Such rows "
            "are harder than most, so the figure is of the others."
        )
    elif len(held_out.without(suggested).texts) < len(held_out.texts):
        found.warnings.append(_TOO_HARD)
    if prior is not None:
        _describe_prior(found, answers, counts, prior)
        found.notes += _about_wrong_labels(answers)
    return found


def _describe_prior(
    found: Estimate, answers: Answers, counts: np.ndarray, prior: ClassPrior
) -> None:
    outliers, classes = prior.shares[-1], answers.classes
    if outliers >= _MIN_SHARE:
        many = "Most" if outliers > 0.5 else "Some"
        found.warnings.append(
            f"{many} texts, perhaps {outliers:.0%}, fit no labelled class, or are worded "
            "otherwise. The figure counts them as wrong; on the others it is "
            f"{resolved(found.accuracy).value / (1 - outliers):.0%}. "
            "`ssvae suggest` finds some to label."
        )
    ours, theirs = counts / counts.sum(), prior.shares[:-1] / prior.shares[:-1].sum()
    if (missing := prior.unscored(answers)) >= _MIN_SHARE:
        names = listed(compress(classes, ~answers.expected.any(axis=0)))
        found.warnings.append(
            f"No held-out row is of {names}, so the figure leaves out perhaps {missing:.0%} of the "
            "texts."
        )
    elif prior.chosen * np.abs(ours - theirs).sum() / 2 >= _MIN_SHARE:
        most = np.abs(ours - theirs).argmax()
        found.is_reweighted = True
        found.notes.append(
            f"The labels are no random sample: {listed([classes[most]])} has {ours[most]:.0%} of "
            f"them, and perhaps {theirs[most]:.0%} of the texts. The model and the figure allow "
            "for that."
        )


def _about_wrong_labels(answers: Answers) -> list[str]:
    """A good model's surest answers are nearly all right, unless the labels are not."""
    surest = answers.correct[np.argsort(-answers.confidence)[: len(answers.texts) // 3 + 1]]
    wrong = 1 - surest.mean()
    if not (wilson_interval(wrong, len(surest))[0] > _MIN_SHARE and wrong < 0.25):
        return []
    return [
        f"Even its surest answers differ from {wrong:.0%} of the labels. If those labels are "
        "wrong, the true accuracy is higher; `ssvae suggest` lists the suspects."
    ]
