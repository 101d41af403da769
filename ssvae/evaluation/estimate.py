"""How good a model is on ordinary texts, from its answers to held-out rows that may not be."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from ssvae.base.wording import counted, listed
from ssvae.data.examples import text_hash
from ssvae.evaluation.comparison import score
from ssvae.evaluation.evenness import look_chosen
from ssvae.evaluation.intervals import independent_rows, wilson_interval
from ssvae.evaluation.shift import FEWEST_ROWS, Shift
from ssvae.models.answers import Answers
from ssvae.models.record import Estimate, Interval, Record

MOST_COMPARED_ROWS = 4000
# A model's own leanings can move this much of the pool from class to class.
_LEAST_SHIFT = 0.15
_LEAST_SHARE_UNSCORED = 0.05
# The rows were scored by other fits than the final one, and a fit that errs does so on many rows.
_WIDENING = 1.3

_UNKNOWN = "No labels could be held out, so its accuracy is unknown; `ssvae evaluate` measures it."
_REMEDY = "To be sure, label some rows chosen at random, and give them to `ssvae evaluate`."
_TOO_HARD = (
    "The figure rests on rows from `ssvae suggest`, which are harder than most, so expect a better "
    f"score on ordinary texts. {_REMEDY}"
)


@dataclass(frozen=True)
class Labels:
    """The labelled rows, whether or not they were held out."""

    texts: Sequence[str]
    token_ids: Sequence[np.ndarray]
    expected: np.ndarray  # (rows, classes)
    units: np.ndarray  # the same number for rows that are held out together
    multi_label: bool = False
    suggested: frozenset[int] = frozenset()  # the hashes of the texts that `ssvae suggest` chose
    lists_classes: bool = False  # whether the user has said which classes there are

    def take(self, kept: np.ndarray) -> "Labels":
        texts, ids = list(compress(self.texts, kept)), list(compress(self.token_ids, kept))
        return replace(
            self, texts=texts, token_ids=ids, expected=self.expected[kept], units=self.units[kept]
        )

    def units_of(self, answers: Answers) -> np.ndarray:
        by_text = dict(zip(self.texts, self.units.tolist(), strict=True))
        return np.array([by_text[text] for text in answers.texts])


class Pool(NamedTuple):
    """A random sample of the unlabelled texts."""

    token_ids: Sequence[np.ndarray]
    shares: np.ndarray | None = None  # the model's mean probability of each class


def estimate_of(record: Record) -> Estimate:
    """The figure to tell people. A record of format 1 has only its plain held-out score."""
    if record.estimate is not None:
        return record.estimate
    accuracy, rows = None, 0
    if record.committee is not None:
        if record.committee.comparison is not None:
            accuracy, rows = record.committee.accuracy, record.committee.comparison.rows
    elif record.run is not None and record.run.validation_error is not None:
        value, rows = 1 - record.run.validation_error, record.run.validation_rows
        accuracy = Interval(value, *wilson_interval(value, rows))
    if accuracy is None:
        return Estimate(warnings=[_UNKNOWN] if record.class_counts else [])
    return Estimate(accuracy=accuracy, rows=rows, warnings=[_TOO_HARD] if record.suggested else [])


def estimate(
    held_out: Answers | None, labels: Labels, pool: Pool, of_small: Answers | None = None
) -> Estimate:
    """`of_small` are the student's answers to the same rows."""
    if held_out is None:
        return Estimate(warnings=[_UNKNOWN])
    found, models = Estimate(), [held_out, *filter(None, [of_small])]
    ordinary = labels.take(
        np.array([text_hash(text) not in labels.suggested for text in labels.texts])
    )
    if suggested := len(labels.texts) - len(ordinary.texts):
        others = [answers.without(labels.suggested) for answers in models]
        if len(others[0].texts) >= min(FEWEST_ROWS, len(held_out.texts)):
            models = others
            found.notes.append(
                f"{counted(suggested, 'label')} came from `ssvae suggest`. Its rows are harder "
                "than most, so the figure is of the others."
            )
        else:
            found.warnings.append(_TOO_HARD)

    units, found.rows = labels.units_of(models[0]), len(models[0].texts)
    mixes = None if found.warnings else _pool_mixes(ordinary, pool, held_out.classes, found)
    if mixes is None:
        figures = [score(answers.chosen, answers.expected, units) for answers in models]
        found.commonest = float(models[0].expected.mean(axis=0).max())
        if not (labels.multi_label or found.warnings):
            figures = _allow_for_rare_classes(figures, labels, ordinary, found)
    else:
        figures = [weighted_accuracy(answers, units, mixes) for answers in models]
        found.commonest, found.is_reweighted = float(mixes.mean(axis=0).max()), True
    found.warnings += _about_unlabeled_classes(labels, pool, held_out.classes)
    found.accuracy, found.small_accuracy, *_ = *map(_widened, figures), None
    return found


def weighted_accuracy(answers: Answers, units: np.ndarray, mixes: np.ndarray) -> Interval:
    """The accuracy where the classes have other shares. Each row of `mixes` is a guess at those."""
    counts = answers.expected.sum(axis=0)
    is_scored = counts > 0
    recalls = answers.expected[answers.correct].sum(axis=0)[is_scored] / counts[is_scored]
    unscored = mixes[:, ~is_scored].sum(axis=1).mean()
    mixes = np.maximum(mixes[:, is_scored], 1e-9)
    mixes /= mixes.sum(axis=1, keepdims=True)
    value = float(np.clip(mixes.mean(axis=0) @ recalls, 0, 1))
    weights = answers.expected[:, is_scored] @ (mixes.mean(axis=0) / counts[is_scored])
    of_rows = wilson_interval(value, independent_rows(units, weights))
    of_mixes = np.quantile(mixes @ recalls, [0.025, 0.975])
    below, above = np.hypot(np.subtract(of_rows, value), of_mixes - value)
    # Classes with no held-out row may be all wrong.
    return Interval(value, max(value - below, 0) * (1 - unscored), min(value + above, 1))


def _about_unlabeled_classes(labels: Labels, pool: Pool, classes: list[str]) -> list[str]:
    missing = ~labels.expected.any(axis=0)
    share = missing.mean() if pool.shares is None else pool.shares[missing].sum()
    if share < _LEAST_SHARE_UNSCORED:
        return []
    names = listed(list(compress(classes, missing)))
    return [f"No label is of {names}, so the figure leaves out perhaps {share:.0%} of the texts."]


def _widened(figure: Interval) -> Interval:
    low, high = np.clip(figure.value + _WIDENING * np.subtract(figure[1:], figure.value), 0, 1)
    return Interval(figure.value, low, high)


def _pool_mixes(
    labels: Labels, pool: Pool, classes: list[str], found: Estimate
) -> np.ndarray | None:
    """Guesses at the pool's class shares, if those are not the labels'. `found` is told why."""
    if len(labels.texts) > MOST_COMPARED_ROWS:
        labels = labels.take(
            np.random.default_rng(0).permutation(len(labels.texts)) < MOST_COMPARED_ROWS
        )
    if min(len(np.unique(labels.units)), len(pool.token_ids)) < FEWEST_ROWS:
        return None
    shift = Shift(labels.token_ids, labels.expected, labels.units, pool.token_ids)
    counts, even = labels.expected.sum(axis=0), np.full(len(classes), 1 / len(classes))
    ours, theirs = counts / max(counts.sum(), 1), pool.shares
    if shift.in_shares and not labels.multi_label:
        is_believed = theirs is not None and shift.allows(theirs)
        prior = even if theirs is None else (even + theirs) / 2
        mixes = np.array([theirs]) if is_believed else shift.pool_shares(prior)
        name = np.abs(ours - mixes.mean(axis=0)).argmax()
        found.warnings.append(
            f"The labelled texts are not like the unlabelled ones: {listed([classes[name]])} has "
            f"{ours[name]:.0%} of the labels, and perhaps {mixes[:, name].mean():.0%} of the other "
            f"texts. The figure is weighted to match, and is rough. {_REMEDY}"
        )
        return mixes
    if shift.in_shares or shift.in_wording:
        found.warnings.append(
            "The labelled texts differ from the unlabelled ones in their wording or their topics, "
            f"so the figure may not hold for those. {_REMEDY}"
        )
    if theirs is None or labels.multi_label or not look_chosen(counts[counts > 0]):
        return None
    if np.abs(ours - theirs).sum() / 2 < _LEAST_SHIFT:
        return None
    found.notes.append(
        "The labels are more even than the unlabelled texts seem to be, so the figure weighs each "
        "class by its share of those."
    )
    return np.array([theirs])


def _allow_for_rare_classes(
    figures: list[Interval], labels: Labels, ordinary: Labels, found: Estimate
) -> list[Interval]:
    """A class's only example is never held out, and the figures leave out such hard rows.

    In a random sample, their share is about that of the classes with no label at all (Good and
    Turing's estimate), which the model cannot get right.
    """
    is_lone = np.array([len(np.unique(labels.units[rows])) == 1 for rows in labels.expected.T])
    lone_units = np.unique(ordinary.units[ordinary.expected[:, is_lone].any(axis=1)])
    kept = 1 - len(lone_units) / len(np.unique(ordinary.units))
    counts = ordinary.expected.sum(axis=0)
    if kept == 1 or labels.lists_classes or look_chosen(counts[counts > 0]):
        return [Interval(value, kept * low, high) for value, low, high in figures]
    found.notes.append(
        f"The figure counts {counted(len(lone_units), 'class', 'classes')} with only one example "
        "as missed, since about as many new texts will be of classes with none."
    )
    return [Interval(kept * value, kept * low, high) for value, low, high in figures]
