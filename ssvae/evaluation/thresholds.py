"""Chooses the threshold that gives some precision or recall, and measures its cost."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv
from scipy.stats import binom

from ssvae.evaluation.intervals import proportion
from ssvae.models.predictions import Predictions
from ssvae.models.record import Interval
from ssvae.models.rules import Aim, Rule, follow
from ssvae.models.scored import Scored

# The chance that a threshold which is said to keep its target does not.
RISK = 0.05
_FOLDS = 10
# The exact level takes time in the square of the rows, and matters little with more than these.
_MAX_EXACT_ROWS = 8192
# The score of a row that an earlier rule has given to another class, or left unanswered.
_TAKEN = -1.0


class Choice(NamedTuple):
    threshold: float
    reached: bool  # whether these rows meet the target
    promised: bool  # whether they also show that new rows will


class Figures(NamedTuple):
    """Of one class, or of all answers."""

    precision: Interval | None  # None if no row is flagged
    recall: Interval | None  # None for all answers
    flagged: Interval  # the share of all rows that are given the class, or any answer
    accuracy: float  # of whole answers


class Trial(NamedTuple):
    rule: Rule
    choice: Choice
    rows: int
    of_class: int  # every row, for all answers
    before: Figures
    after: Figures  # each row under a threshold that was chosen without it


def least_share(hits: np.ndarray, rows: np.ndarray, level: float = RISK) -> np.ndarray:
    """Clopper and Pearson's one-sided bound, which is exact however few the rows."""
    return np.where(hits > 0, betaincinv(np.maximum(hits, 1e-9), rows - hits + 1, level), 0.0)


@lru_cache
def simultaneous_level(target: float, rows: int) -> float:
    """The level at which to test a precision at every cut-off that flags up to `rows`.

    Some cut-off passes wrongly most often where the precision is just under `target` at them all.
    At this level that chance is `RISK`. Fixed-sequence testing would hold it too, but gives up at
    one wrong label among the highest scores.
    """
    low, high = RISK / max(rows, 1), RISK  # Bonferroni's level, and that of a single test
    if rows > _MAX_EXACT_ROWS:
        return low
    for _ in range(10):
        middle = float(np.sqrt(low * high))
        is_safe = _chance_that_any_passes(target, rows, middle) <= RISK
        low, high = (middle, high) if is_safe else (low, middle)
    return low


def _chance_that_any_passes(target: float, rows: int, level: float) -> float:
    """If each row in turn is right with the probability `target`."""
    not_passed = np.ones(1)  # by the number of mistakes so far
    for too_many in binom.ppf(level, np.arange(1, rows + 1), 1 - target).astype(int):
        not_passed = np.convolve(not_passed, [target, 1 - target])
        not_passed[:too_many] = 0
    return 1 - not_passed.sum()


def rows_to_promise(target: float) -> int:
    """The fewest that can show `target`, if all of them are right."""
    return int(np.ceil(np.log(RISK) / np.log(target)))


def choose(
    scores: np.ndarray, is_hit: np.ndarray, aim: Aim, target: float, worth: float = 1.0
) -> Choice:
    """The cheapest threshold that promises `target`; failing that, the one that comes nearest.

    A row counts as `worth` of an independent one.
    """
    free = scores != _TAKEN
    levels, level_of = np.unique(-scores[free].astype(float), return_inverse=True)
    levels, hits = -levels, np.cumsum(np.bincount(level_of, is_hit[free]))
    if not hits.any():
        return Choice(1.0, False, False)
    flagged = np.cumsum(np.bincount(level_of))
    if aim == "precision":
        most = min(flagged[-1], hits[-1] / target)  # No cut-off that flags more can pass.
        rows, level = flagged, simultaneous_level(target, int(np.ceil(worth * most)))
    else:
        # Recall only falls as the cut-off rises, so the tests are a fixed sequence as they are.
        rows, level = np.full(len(hits), is_hit.sum()), RISK
    bounds, reached = least_share(worth * hits, worth * rows, level), hits / rows >= target
    promised = bounds >= target
    # Of equal levels `argmax` takes the highest, which flags the fewest rows.
    if promised.any():
        best = np.argmax(promised * hits if aim == "precision" else promised)
    else:
        best = np.argmax(bounds + reached)
    below = levels[best + 1] if best + 1 < len(levels) else 0.0
    # Probabilities are float32, in which the middle of two neighbours may be the lower one.
    middle = np.float32((levels[best] + below) / 2)
    threshold = float(middle if middle > below else levels[best])
    return Choice(threshold, bool(reached[best]), bool(promised[best]))


def try_rule(
    scored: Scored,
    classes: list[str],
    earlier: Sequence[Rule],
    label: str | None,
    aim: Aim,
    target: float,
) -> Trial:
    """A rule to follow the `earlier` ones for classes. With no `label`, it is for all answers."""
    earlier = [rule for rule in earlier if rule.label is not None]
    before = follow(earlier, classes, scored.predictions)
    is_ruled = before.chosen[:, [classes.index(str(rule.label)) for rule in earlier]].any(axis=1)
    column = None if label is None else classes.index(label)
    if column is None:
        is_hit = _is_right(before, scored.expected)
        scores = np.select([is_ruled, before.answered], [1, before.confidence], _TAKEN)
    else:
        is_hit, scores = scored.expected[:, column], scored.probabilities[:, column]
        scores = np.where(is_ruled & (scored.selected is None), _TAKEN, scores)
    _, first_rows, unit_of = np.unique(scored.units, return_index=True, return_inverse=True)
    worth = len(first_rows) / len(scores)
    choice = choose(scores, is_hit, aim, target, worth)
    rule = Rule(label=label, threshold=choice.threshold, aim=aim, target=target)

    # Dealt in turn, so that each fold has its share of the hits.
    dealt = np.lexsort((scored.hashes[first_rows], is_hit[first_rows]))
    fold_of, parts = (np.argsort(dealt) % _FOLDS)[unit_of], []
    for fold in np.unique(fold_of):
        unseen = fold_of == fold
        found = choose(scores[~unseen], is_hit[~unseen], aim, target, worth)
        rules = [*earlier, rule.model_copy(update={"threshold": found.threshold})]
        parts.append(follow(rules, classes, scored.take(unseen).predictions))
    by_fold = scored.expected[np.argsort(fold_of, kind="stable")]
    return Trial(
        rule,
        choice,
        rows=len(scores),
        of_class=len(scores) if column is None else int(is_hit.sum()),
        before=_figures(before, scored.expected, column, worth),
        after=_figures(Predictions.joined(parts), by_fold, column, worth),
    )


def _is_right(found: Predictions, expected: np.ndarray) -> np.ndarray:
    """`expected` may have more columns, for labels that the model does not know."""
    known, unknown = np.split(expected, [found.probabilities.shape[1]], axis=1)
    return found.answered & (found.chosen == known).all(axis=1) & ~unknown.any(axis=1)


def _figures(found: Predictions, expected: np.ndarray, column: int | None, worth: float) -> Figures:
    def share(rows: np.ndarray) -> Interval | None:
        return proportion(rows, worth) if len(rows) else None

    is_right = _is_right(found, expected)
    if column is None:
        flagged, is_hit, recall = found.answered, is_right, None
    else:
        flagged, is_hit = found.chosen[:, column], expected[:, column]
        recall = share(flagged[is_hit])
    return Figures(
        share(is_hit[flagged]), recall, proportion(flagged, worth), float(is_right.mean())
    )
