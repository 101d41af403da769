"""Gathers from a finished run what the estimate of its accuracy needs."""

import numpy as np

from ssvae.evaluation import covariate_shift
from ssvae.evaluation.comparison import compare
from ssvae.evaluation.estimate import (
    REMEDY,
    UNKNOWN,
    ClassPrior,
    accuracy_of,
    as_ordinary,
    estimate,
    without_suggested,
)
from ssvae.evaluation.intervals import independent_rows
from ssvae.models.answers import Answers
from ssvae.models.ensemble import Ensemble
from ssvae.models.model import Model
from ssvae.models.record import Estimate, Interval
from ssvae.settings.tree import resolved
from ssvae.training.auto.context import FitContext
from ssvae.training.corpus import Corpus


def record_estimate(context: FitContext, model: Model, prior: ClassPrior | None) -> None:
    """Every figure that the model keeps is of the same rows, under the same weights."""
    task = context.task
    if model.held_out is None:
        model.record.estimate = Estimate(warnings=[UNKNOWN] if task.classes else [])
        return
    rows = np.random.default_rng(0).permutation(np.flatnonzero(~context.is_suggested))
    y, units = context.y, task.labeled.link_numbers()
    if prior is not None and len(rows) and not model.settings.auto.classes:
        # In a random sample, classes with no label are about as common as those with one (Good
        # and Turing's estimate).
        lone = sum(len(np.unique(units[own])) == 1 for own in y.T)
        prior = prior.with_unseen((1 - prior.chosen) * lone / (len(np.unique(units)) + 1))
    found = estimate(
        model.held_out, y[rows].sum(axis=0) if len(rows) else y.sum(axis=0), prior, task.suggested
    )
    rows = rows[: covariate_shift.MAX_ROWS]
    if not (found.warnings or found.is_reweighted) and covariate_shift.differ(
        list(task.labeled.token_ids.numpy()[rows]), units[rows], _sample(task.corpus)
    ):
        found.warnings.append(
            "The labelled texts differ from the unlabelled ones in their wording or their topics, "
            f"so the figure may not hold for those. {REMEDY}"
        )

    def kept(answers: Answers) -> Answers:
        return without_suggested(answers, task.suggested)

    model.record.estimate, model.ordinary = found, as_ordinary(kept(model.held_out), prior)
    _record_answer_shares(model, model.ordinary)
    if isinstance(model, Ensemble):
        if model.small_held_out is not None:
            found.small_accuracy = accuracy_of(kept(model.small_held_out), prior)
        baseline, after = kept(resolved(model.baseline_held_out)), model.ordinary
        before = as_ordinary(baseline, prior)
        gain = compare(
            before.chosen, after.chosen, after.expected, resolved(after.units), after.weights
        )
        # Nothing shows what either does for the classes that have no held-out row.
        doubt = 0 if prior is None else prior.unscored(baseline)
        value, low, high = gain.gain
        gain.gain = Interval(value, max(low - doubt, -1), min(high + doubt, 1))
        ends = {"before": accuracy_of(baseline, prior), "after": found.accuracy, "rows": found.rows}
        resolved(model.record.ensemble).comparison = gain.model_copy(update=ends)


def _record_answer_shares(model: Model, ordinary: Answers) -> None:
    """For `ssvae monitor`, which leaves the texts of no class out of its own shares too."""
    classes = len(model.classes)
    known = ordinary.take(~ordinary.expected[:, classes:].any(axis=1))
    if len(known.texts):
        model.record.answer_shares = (known.shares @ known.chosen[:, :classes]).tolist()
        model.record.answer_rows = independent_rows(resolved(known.units), known.shares)


def _sample(corpus: Corpus) -> list[np.ndarray]:
    """The token ids of some unlabelled rows, in random order."""
    random, rows = np.random.default_rng(0), corpus.counts.unlabeled_rows
    sample: list[np.ndarray] = []
    for batch in corpus.unlabeled:
        ids, ends = batch.flat_values.numpy(), batch.row_splits.numpy()
        kept = np.flatnonzero(random.random(len(ends) - 1) * rows < covariate_shift.MAX_ROWS)
        sample += (ids[ends[row] : ends[row + 1]].copy() for row in kept)
    return [sample[index] for index in random.permutation(len(sample))]
