"""What `ssvae compare` gives: two models' answers to the same labelled rows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ssvae.base.errors import InputError
from ssvae.base.wording import aligned, counted, measure_of, printable
from ssvae.data.examples import Example, folded, text_hash
from ssvae.data.relabeling import Relabeling, combined, renamed
from ssvae.evaluation.comparison import compare, marked, sign_test
from ssvae.evaluation.figures import Json, class_figures, overall_figures, overall_table
from ssvae.evaluation.intervals import flattened
from ssvae.evaluation.metrics import counts_by_row, f1_of_counts
from ssvae.evaluation.scoring import answers_to
from ssvae.models.answers import Answers
from ssvae.models.rules import FULL, follow
from ssvae.settings.tree import resolved

if TYPE_CHECKING:
    from ssvae.models.model import Model

LEVEL = 0.05
MAX_SHOWN = 10
_VERDICTS = {
    "better": "The new model is better",
    "worse": "The new model is worse",
    "unclear": "These rows do not show that either model is better",
}


def comparison_of(
    old: Model, new: Model, examples: Iterable[Example], relabeling: Relabeling
) -> Json:
    """docs/commands.md defines the keys. `relabeling` comes after the models' own."""
    rows = {index: row for index, row in enumerate(examples) if row.label is not None}
    if not rows:
        raise InputError("there are no labelled rows to compare the models on")
    labeled, multi_label = list(rows.values()), old.multi_label or new.multi_label
    (before, is_fair), (after, is_also_fair) = (_unseen(each, labeled) for each in (old, new))
    if not (kept := is_fair & is_also_fair).any():
        raise InputError("the models were trained on all of these rows; give other rows")
    own = (each.settings.relabel or {} for each in (old, new))
    relabeling = combined(*own, relabeling)
    before, after = (each.take(kept) for each in _with_same_classes(before, after, relabeling))
    groups, expected = resolved(after.units), after.expected
    # No answer is never right, even for a row with no topics.
    old_f1, new_f1 = (
        f1_of_counts(*counts_by_row(each.chosen, expected)) * each.answered
        for each in (before, after)
    )
    leads = new_f1 - old_f1
    old_mask, new_mask, y = (
        marked(each, multi_label) for each in (before.chosen, after.chosen, expected)
    )
    test = _paired_test(leads, groups)
    verdict = "better" if test["wins"] > test["losses"] else "worse"
    learnt, indices = {*old.record.learnt, *new.record.learnt}, np.array(list(rows))[kept]
    changed = (before.chosen != after.chosen).any(axis=1) | (before.answered != after.answered)

    def label_of(answers: Answers, mask: np.ndarray) -> str | list[str]:
        names = answers.names(mask)
        return names if multi_label or len(names) != 1 else names[0]

    def answer_of(answers: Answers, row: int) -> str | list[str] | None:
        return label_of(answers, answers.chosen[row]) if answers.answered[row] else None

    return {
        "verdict": verdict if test["p_value"] <= LEVEL else "unclear",
        "measure": measure_of(multi_label),
        **flattened(gain=compare(old_mask, new_mask, y, groups).gain),
        **test,
        "rows": len(groups),
        "learnt_rows": sum(text_hash(text) in learnt for text in after.texts),
        "left_out_rows": int((~kept).sum()),
        "old": overall_figures(before),
        "new": overall_figures(after),
        "classes": _by_class(before, after, leads),
        "changed": [
            {
                "index": int(indices[row]),
                "text": after.texts[row],
                "label": label_of(after, expected[row]),
                "old": answer_of(before, row),
                "new": answer_of(after, row),
                "change": ("worse", "same", "better")[int(np.sign(leads[row])) + 1],
            }
            for row in np.flatnonzero(changed)
        ],
    }


def _unseen(model: Model, rows: Sequence[Example]) -> tuple[Answers, np.ndarray]:
    """Its answers, and which of them are from a fit that had not learnt the row or its like.

    For a text that it has learnt, the answer is the one that it gave when the text was held out.
    """
    answers = resolved(answers_to(model, rows, keep_texts=True))
    hashes, learnt = [text_hash(row.text) for row in rows], set(model.record.learnt)
    units = resolved(answers.units)
    is_fair = ~np.isin(units, units[[each in learnt for each in hashes]])
    if (scored := model.scored.get(FULL)) is None:
        return answers, is_fair
    place_of = {each: place for place, each in enumerate(scored.hashes.tolist())}
    places = np.array([place_of.get(each, -1) for each in hashes])
    has_one, chosen, withheld = places >= 0, answers.chosen.copy(), ~answers.answered
    held_out = follow(model.rules, model.classes, scored.take(places[has_one]).predictions)
    chosen[has_one, : len(model.classes)], withheld[has_one] = held_out.chosen, ~held_out.answered
    return replace(answers, chosen=chosen, withheld=withheld), is_fair | has_one


def _with_same_classes(before: Answers, after: Answers, relabeling: Relabeling) -> list[Answers]:
    """Renamed and merged, and in one spelling, which can differ between two models."""
    ours = {renamed(name, relabeling) for name in after.classes}
    spellings = {folded(name): name for name in sorted(ours)}

    def name_of(name: str) -> str:
        name = renamed(name, relabeling)
        return name if name in ours else spellings.get(folded(name), name)

    classes = sorted(set(map(name_of, before.classes + after.classes)))
    return [each.renamed(name_of, classes) for each in (before, after)]


def _paired_test(leads: np.ndarray, groups: np.ndarray) -> Json:
    """Linked rows are one win or one loss."""
    totals = np.bincount(np.unique(groups, return_inverse=True)[1], leads).round(9)
    wins, losses = int((totals > 0).sum()), int((totals < 0).sum())
    p_value = min(2 * sign_test(min(wins, losses), max(wins, losses)), 1.0)
    return {"wins": wins, "losses": losses, "p_value": p_value}


def _by_class(before: Answers, after: Answers, leads: np.ndarray) -> list[Json]:
    old, new = ({each.pop("label"): each for each in class_figures(of)} for of in (before, after))
    groups = resolved(after.units)
    return [
        {"label": name, "rows": int(own.sum()), "old": old[name], "new": new[name]}
        | _paired_test(leads[own], groups[own])
        for name, own in zip(after.classes, after.expected.T, strict=True)
        if own.any()
    ]


def describe_comparison(found: Json) -> str:
    """The verdict is last, where the tables do not scroll it away."""
    parts = [_describe_changes(found["changed"]), _describe_classes(found["classes"])]
    parts.append(aligned([["", "old", "new"], *overall_table([found["old"], found["new"]])]))
    low, high = (100 * end for end in found["gain_interval"])
    verdict = [
        f"{_VERDICTS[found['verdict']]}: on {counted(found['rows'], 'row')} its "
        f"{found['measure']} differs by {100 * found['gain']:+.1f} points ({low:+.1f} to "
        f"{high:+.1f}).",
        f"The new one wins {found['wins']:,} and loses {found['losses']:,} (sign test, "
        f"p = {found['p_value']:.2g}).",
    ]
    if learnt := found["learnt_rows"]:
        verdict.append(
            f"For {counted(learnt, 'row')} that a model was trained on, its answer is the held-out "
            "one, from a fit on fewer labels."
        )
    if left_out := found["left_out_rows"]:
        verdict.append(
            f"Left out: {counted(left_out, 'row')} that a model was trained on, or their like, "
            "with no held-out answer."
        )
    return "\n\n".join("\n".join(lines) for lines in [*parts, verdict] if lines)


def _describe_classes(classes: list[Json]) -> list[str]:
    def gain(each: Json) -> float:
        return each["new"]["f1"] - each["old"]["f1"]

    rows = [
        [
            printable(each["label"]),
            *(f"{each[name]:,}" for name in ("rows", "wins", "losses")),
            *(f"{each[name]['f1']:.1%}" for name in ("old", "new")),
            f"{100 * gain(each):+.1f}",
        ]
        for each in sorted(classes, key=gain)
        if gain(each) or each["wins"] or each["losses"]
    ]
    titles = ["class", "rows", "wins", "losses", "old F1", "new F1", "gain"]
    return aligned([titles, *rows]) if rows else []


def _describe_changes(changed: list[Json]) -> list[str]:
    def shown(label: str | list[str] | None) -> str:
        if isinstance(label, list):
            return f"[{', '.join(map(printable, label))}]"
        return "no answer" if label is None else printable(label)

    lines = [f"The answer changed in {counted(len(changed), 'row')}."]
    for change in ("worse", "better"):
        if some := [each for each in changed if each["change"] == change]:
            more = f" (the first {MAX_SHOWN}; --json has all)" * (len(some) > MAX_SHOWN)
            lines.append(f"{change.capitalize()} in {len(some):,}{more}:")
            lines += (
                f"  {shown(each['old'])} -> {shown(each['new'])}: {printable(each['text'], 80)}"
                for each in some[:MAX_SHOWN]
            )
    return lines
