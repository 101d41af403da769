"""What a new model keeps of those before it, and what it would lose."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ssvae.base.errors import InputError
from ssvae.base.wording import counted, listed
from ssvae.data.examples import folded
from ssvae.data.relabeling import renamed
from ssvae.evaluation.rule_setting import (
    Evidence,
    Target,
    describe_rule,
    describe_target,
    without_rule,
)
from ssvae.models.rules import FAST, FULL, SMALL, Rule, Rulebook
from ssvae.settings.tree import Settings
from ssvae.storage.decisions import stored_rules
from ssvae.storage.manifest import Contents

if TYPE_CHECKING:
    from ssvae.models.model import Model

# Of an earlier model's labels, or of its classes.
MAX_LOST_SHARE = 0.5


class Carried(NamedTuple):
    """The outcome of `carry_rules`."""

    rulebook: dict[str, list[Rule]]
    derived: list[Rule]  # those of the full model that have a new threshold
    dropped: list[Rule]  # since their class is gone

    @property
    def unmet(self) -> list[Rule]:
        return [rule for rule in self.derived if rule.status == "unmet"]

    def warnings(self) -> list[str]:
        failing = {
            rule.label: f"--{size} model"
            for size in (FAST, SMALL)
            for rule in self.rulebook.get(size, ())
            if rule.status == "unmet"
        }
        return [
            *(
                f"The rule for {describe_target(rule)} is dropped: its class is gone."
                for rule in self.dropped
            ),
            *(
                f"The {'model' if rule.status == 'unmet' else failing[rule.label]} is not shown "
                f"to meet the rule for {describe_target(rule)}. Label more texts, or set the rule "
                "again with `ssvae threshold`."
                for rule in self.derived
                if rule.status == "unmet" or rule.label in failing
            ),
        ]

    def describe(self) -> list[str]:
        kept = [f"Kept a rule: {describe_rule(rule)}" for rule in self.derived]
        return kept + [f"Warning: {warning}" for warning in self.warnings()]

    def as_json(self) -> dict[str, Any]:
        return {
            "rules": [rule.model_dump() for rule in self.derived],
            "dropped_rules": [rule.model_dump() for rule in self.dropped],
        }


def earlier_rules(out: str | Path, start_from: str | None) -> list[Rulebook]:
    """Those of the model that is replaced, and then of the one that was continued."""
    return [stored_rules(Path(folder)) for folder in (out, start_from) if folder]


def carry_rules(
    model: Model, earlier: Sequence[Rulebook], skip: Collection[str | None] = ()
) -> Carried:
    """The model's rules, with each `earlier` target that it lacks, at a threshold of its own.

    The first rulebook to have a rule for a class decides it. Classes to `skip` stay as they are.
    """
    rulebook = {size: list(rules) for size, rules in model.rulebook.items()}
    derived, dropped = [], []
    spellings = {folded(name): name for name in model.classes}
    evidence, own = Evidence.from_training(model.scored, model.record), model.rules

    def derive(by_size: dict[str, Rule], label: str | None) -> None:
        nonlocal rulebook
        rulebook = without_rule(rulebook, label)
        for size in model.sizes:
            rules = rulebook.setdefault(size, [])
            old = by_size.get(size, by_size[FULL]).model_copy(update={"label": label})
            rules.append(evidence.renewed(size, model.classes, rules, old))
        derived.append(rulebook[FULL][-1])

    seen = set(skip)
    for by_size in _each_rule(earlier):
        if (old := by_size[FULL]).label is None:
            continue
        name = renamed(old.label, model.settings.relabel or {})
        label = name if name in model.classes else spellings.get(folded(name))
        if (label or old.label) in seen:
            continue
        seen.add(label or old.label)
        if label is None:
            dropped.append(old)
        elif Target(label, old.aim, old.target) not in map(Target.behind, own):
            derive(by_size, label)
    # The rule for all answers counts what the others give, so it is last, and changes with them.
    rules = _each_rule([*(() if None in skip else earlier), model.rulebook])
    last = next((each for each in rules if each[FULL].label is None), None)
    if last and (derived or Target.behind(last[FULL]) not in map(Target.behind, own)):
        derive(last, None)
    return Carried(rulebook, derived, dropped)


def check_nothing_is_lost(
    out: Path, settings: Settings, texts: Collection[int], classes: Collection[str]
) -> None:
    """Raises InputError if a model of these labelled `texts` and `classes` would undo much work."""
    kept = set(map(folded, classes))
    rules = (each[FULL] for each in _each_rule(earlier_rules(out, settings.start_from)))
    ruled = (renamed(rule.label, settings.relabel or {}) for rule in rules if rule.label)
    orphans = {name: None for name in ruled if folded(name) not in kept}
    if loss := _loss(out, settings, texts, kept):
        raise InputError(
            f"the data lacks {loss} of the model in {out}; add the files that it was trained on, "
            "choose another --out, or pass --replace"
        )
    if orphans:
        raise InputError(
            f"there is a rule for {listed(orphans)}, and the data has no such label; add the "
            "files that have it, or pass --replace to drop the rule"
        )


def _loss(out: Path, settings: Settings, texts: Collection[int], classes: set[str]) -> str:
    start_from = settings.start_from
    with suppress(InputError):  # There is no model, or a damaged one.
        manifest, record, _ = Contents.read(out).relabeled(settings)
        absent = set(record.learnt).difference(texts)
        lost = absent.difference(
            Contents.read(Path(start_from)).record.learnt if start_from else ()
        )
        gone = [name for name in manifest.classes if folded(name) not in classes]
        most = MAX_LOST_SHARE * len(record.learnt)
        if len(lost) > most:
            return f"{len(lost):,} of the {counted(len(record.learnt), 'labelled text')}"
        # With the old texts there, a few classes have been merged or renamed on purpose.
        if len(gone) > (0 if len(absent) > most else MAX_LOST_SHARE * len(manifest.classes)):
            return f"{len(gone):,} of the {len(manifest.classes):,} classes ({listed(gone)})"
    return ""


def _each_rule(rulebooks: Sequence[Rulebook]) -> Iterator[dict[str, Rule]]:
    """By size."""
    for rulebook in rulebooks:
        for label in (rule.label for rule in rulebook.get(FULL, ())):
            yield {
                size: rule
                for size, rules in rulebook.items()
                for rule in rules
                if rule.label == label
            }
