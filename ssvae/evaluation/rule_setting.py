"""Adds a rule to a model and to its student, and says what it will cost."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ssvae.base.errors import InputError
from ssvae.base.wording import aligned, counted, listed
from ssvae.data.examples import Example
from ssvae.evaluation.intervals import flattened, in_percent
from ssvae.evaluation.thresholds import Figures, Trial, rows_to_promise, try_rule
from ssvae.models.record import Record
from ssvae.models.rules import FULL, Aim, Rule, Rulebook
from ssvae.models.scored import Scored

if TYPE_CHECKING:
    from ssvae.models.model import Model

_REMARKS = {"guess": " That is a best guess.", "unmet": " This model is not shown to meet that."}


class Target(NamedTuple):
    label: str | None  # None for all answers
    aim: Aim
    value: float

    @classmethod
    def of(cls, label: str | None, precision: float | None, recall: float | None) -> Target:
        target: Target
        if precision is not None and recall is None:
            target = cls(label, "precision", precision)
        elif recall is None or precision is not None:
            raise InputError("give either a precision or a recall to reach")
        elif label is None:
            raise InputError("a recall is of one class: give its label")
        else:
            target = cls(label, "recall", recall)
        if not (isinstance(target.value, Real) and 0 < target.value < 1):
            raise InputError(f"the {target.aim} must be above 0 and below 1, such as 0.9")
        return target._replace(value=float(target.value))

    @classmethod
    def behind(cls, rule: Rule) -> Target:
        return cls(rule.label, rule.aim, rule.target)


def has_typical_labels(record: Record) -> bool:
    """Whether the labelled rows can stand for the texts to come."""
    return not (record.estimate and (record.estimate.warnings or record.estimate.is_reweighted))


class Evidence(NamedTuple):
    """The rows that a rule is chosen by."""

    by_size: Mapping[str, Scored]
    cautions: list[str]
    is_typical: bool = True  # of the texts to come. If not, they promise nothing

    @classmethod
    def from_training(cls, by_size: Mapping[str, Scored], record: Record) -> Evidence:
        if not by_size:
            return cls({}, [])
        # What casts doubt on the accuracy does so on a threshold from the same rows.
        cautions = list(record.estimate.warnings) if record.estimate else []
        if record.ensemble and record.ensemble.network and record.ensemble.network.kept:
            cautions.append(
                "The held-out predictions lack the neural network's part. New labelled rows give "
                "a firmer threshold."
            )
        return cls(by_size, cautions, has_typical_labels(record))._without(record.suggested)

    @classmethod
    def from_examples(
        cls,
        model: Model,
        examples: Callable[[], Iterable[Example]],
        suggested: Collection[int] = (),
    ) -> Evidence:
        from ssvae.evaluation.scoring import answers_to  # scikit-learn is slow to import

        by_size, learnt = {}, 0
        for size, each in model.with_rules({}).sizes.items():
            if (answers := answers_to(each, examples(), keep_texts=True)) is None:
                raise InputError("there are no labelled rows to choose a threshold by")
            scored = Scored.of(answers)._replace(expected=answers.expected)
            unseen = np.isin(scored.hashes, scored.without(model.record.learnt).hashes)
            by_size[size] = scored.take(~np.isin(scored.units, scored.units[~unseen]))
            if (learnt := len(answers.texts) - len(by_size[size].hashes)) == len(answers.texts):
                raise InputError(
                    "the model was trained on all of these rows; give other rows, or none to use "
                    "its held-out predictions"
                )
        caution = (
            f"Left out: {counted(learnt, 'row')} that the model was trained on, or their like."
        )
        return cls(by_size, [caution] if learnt else [])._without(suggested)

    def _without(self, suggested: Collection[int]) -> Evidence:
        ordinary = {size: each.without(suggested) for size, each in self.by_size.items()}
        if not len(ordinary[FULL].hashes):
            caution = "All of the rows came from `ssvae suggest`."
            return Evidence(self.by_size, [*self.cautions, caution], is_typical=False)
        if left_out := len(self.by_size[FULL].hashes) - len(ordinary[FULL].hashes):
            caution = f"Left out, as not typical: {counted(left_out, 'suggested row')}."
            return Evidence(ordinary, [*self.cautions, caution], self.is_typical)
        return self

    def trial(self, size: str, classes: list[str], earlier: list[Rule], target: Target) -> Trial:
        """Its rule has the status that these rows give it."""
        trial = try_rule(self.by_size[size], classes, earlier, *target)
        status = "promised" if trial.choice.promised and self.is_typical else "guess"
        update = {"status": status if trial.choice.reached else "unmet"}
        return trial._replace(rule=trial.rule.model_copy(update=update))

    def has_rows_for(self, size: str, classes: list[str], label: str | None) -> bool:
        return size in self.by_size and (
            label is None or bool(self.by_size[size].expected[:, classes.index(label)].any())
        )

    def renewed(self, size: str, classes: list[str], earlier: list[Rule], old: Rule) -> Rule:
        """The `old` rule's target, at the threshold that these rows give it."""
        unmet = old.model_copy(update={"status": "unmet"})
        if not self.has_rows_for(size, classes, old.label):
            return unmet
        trial = self.trial(size, classes, earlier, Target.behind(old))
        new = trial.rule if _meets(trial, old) else unmet
        if new is unmet or (old.status == "promised" and not trial.choice.promised):
            # Rows that prove nothing, such as one sheet of new labels, must not loosen a rule.
            safer = max if old.aim == "precision" else min
            return new.model_copy(update={"threshold": safer(old.threshold, trial.rule.threshold)})
        return new


def _meets(trial: Trial, old: Rule) -> bool:
    """Nearly any model has a threshold that reaches a target on a few rows, so that is too little.

    A promise must be made again, where there are the rows for one. Of a best guess, it is enough
    that cross-validation does not rule the target out.
    """
    if trial.choice.promised:
        return True
    if old.status != "guess" and trial.of_class >= rows_to_promise(old.target):
        return False
    figure = trial.after.precision if old.aim == "precision" else trial.after.recall
    return trial.choice.reached and figure is not None and figure.high >= old.target


class ThresholdResult(NamedTuple):
    rulebook: dict[str, list[Rule]]
    trials: dict[str, Trial]  # by size
    cautions: list[str]

    def as_json(self) -> dict[str, Any]:
        others = {size: _as_json(each) for size, each in self.trials.items() if size != FULL}
        return _as_json(self.trials[FULL]) | others | {"warnings": self.cautions}

    def describe(self) -> str:
        full = self.trials[FULL]
        rows = {"without it": full.before, "with the rule": full.after}
        rows |= {f"with --{size}": v.after for size, v in self.trials.items() if size != FULL}
        basis = f"Estimated from {counted(full.rows, 'row')}"
        if full.rule.label is None:
            table = [["", "precision", "answered"]] + [
                [name, in_percent(each.precision), in_percent(each.flagged)]
                for name, each in rows.items()
            ]
        else:
            basis += f", {full.of_class:,} of this class"
            table = [["", "precision", "recall", "flagged", "all right"]]
            for name, (precision, recall, flagged, accuracy) in rows.items():
                shares = f"{flagged.value:.1%}", f"{accuracy:.1%}"
                table.append([name, in_percent(precision), in_percent(recall), *shares])
        lines = [describe_rule(full.rule), f"{basis}, with 95% intervals:"]
        return "\n".join([*lines, *(f"  {line}" for line in aligned(table)), *self.cautions])


def add_rule(
    rulebook: Rulebook, classes: list[str], target: Target, evidence: Evidence
) -> ThresholdResult:
    """It takes the place of any rule for the same class, and comes after the others."""
    label, aim, value = target
    if not evidence.by_size:
        raise InputError("this model keeps no held-out predictions; give it labelled rows")
    if not evidence.has_rows_for(FULL, classes, label):
        raise InputError(f"none of the rows is of the class {_subject(label)}; give some that are")
    others = without_rule(rulebook, label)
    trials = {
        size: evidence.trial(size, classes, others.get(size, []), target)
        for size in evidence.by_size
    }
    goal, rows, cautions = f"{100 * value:g}% {aim}", counted(trials[FULL].rows, "row"), []
    if not trials[FULL].choice.reached:
        raise InputError(
            f"no threshold gives {_subject(label)} {goal} on these {rows}; ask for less, "
            f"{'reset the other rules, ' * bool(others)}or label more"
        )
    if not evidence.is_typical:
        cautions.append(
            "Nothing is promised, and these figures may be far off: the labelled rows are not like "
            "the other texts. Label some rows chosen at random, and give them to this command."
        )
    elif not trials[FULL].choice.promised:
        kind = "flagged rows" if aim == "precision" else "rows of the class"
        cautions.append(
            f"The labels are too few to promise {goal}: that takes {rows_to_promise(value):,} "
            f"independent {'answers' if label is None else kind} at the least, and more with any "
            "mistake."
        )
    is_promised = not cautions
    for size, trial in trials.items():  # The full model passes both, or has its caution already.
        if not trial.choice.reached:
            cautions.append(f"With --{size}, no threshold gives {goal}. It has the nearest.")
        elif is_promised and not trial.choice.promised:
            cautions.append(f"With --{size}, the labels are too few to promise {goal}.")
    rules = {size: [*others.get(size, []), trial.rule] for size, trial in trials.items()}
    if label is not None:
        rules = _abstaining_last(rules, classes, evidence)
        if (last := rules[FULL][-1]).label is None:
            if last.status == "unmet":
                raise InputError(
                    f"with that rule, these {rows} do not show {describe_target(last)}; ask for "
                    "less, reset the rules, or give more labelled rows"
                )
            cautions.append(f"Set again: {describe_rule(last)}")
            cautions += (
                f"With --{size}, these rows no longer show {describe_target(last)}."
                for size, (*_, own) in rules.items()
                if own.status == "unmet" and own.label is None
            )
    return ThresholdResult(rules, trials, cautions + evidence.cautions)


def remove_rule(
    rulebook: Rulebook, classes: list[str], label: str, evidence: Evidence
) -> dict[str, list[Rule]]:
    kept = without_rule(rulebook, label)
    return kept if kept == rulebook else _abstaining_last(kept, classes, evidence)


def _abstaining_last(
    rulebook: Rulebook, classes: list[str], evidence: Evidence
) -> dict[str, list[Rule]]:
    """The rule for all answers counts what the others give, so it changes whenever they do."""
    found = {}
    for size, rules in rulebook.items():
        first = [rule for rule in rules if rule.label is not None]
        last = (evidence.renewed(size, classes, first, old) for old in rules if old.label is None)
        found[size] = [*first, *last]
    return found


def without_rule(rulebook: Rulebook, label: str | None) -> dict[str, list[Rule]]:
    kept = {
        size: [rule for rule in rules if rule.label != label] for size, rules in rulebook.items()
    }
    return {size: rules for size, rules in kept.items() if rules}


def describe_rule(rule: Rule) -> str:
    # Near 1, what tells thresholds apart is in the later digits.
    threshold = f"{rule.threshold:.{3 if rule.threshold < 0.99 else 7}g}"
    when = f"{_subject(rule.label)} is given when its probability"
    return (
        f"{'A text is answered when the confidence' if rule.label is None else when} is "
        f"{threshold} or more, for {100 * rule.target:g}% {rule.aim}."
        f"{_REMARKS.get(rule.status or '', '')}"
    )


def describe_target(rule: Rule) -> str:
    return f"{100 * rule.target:g}% {rule.aim} of {_subject(rule.label)}"


def _subject(label: str | None) -> str:
    return "all answers" if label is None else listed([label])


def _as_json(trial: Trial) -> dict[str, Any]:
    def figures(of: Figures) -> dict[str, Any]:
        if trial.rule.label is None:
            shares = flattened(precision=of.precision, answered=of.flagged)
        else:
            shares = flattened(precision=of.precision, recall=of.recall, flagged=of.flagged)
        return shares | {"accuracy": of.accuracy}

    return {
        **trial.rule.model_dump(),
        "promised": trial.rule.status == "promised",
        "rows": trial.rows,
        **({} if trial.rule.label is None else {"rows_of_class": trial.of_class}),
        **figures(trial.after),
        "without": figures(trial.before),
    }
