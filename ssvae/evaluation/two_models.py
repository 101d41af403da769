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
from ssvae.evaluation.comparison import compare, sign_test
from ssvae.evaluation.figures import Json, class_figures, overall_figures, overall_table
from ssvae.evaluation.intervals import flattened
from ssvae.evaluation.metrics import counts_by_row, f1_of_counts
from ssvae.evaluation.scoring import answers_to
from ssvae.models.answers import Answers
from ssvae.models.predictions import Predictions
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
    """docs/commands.md defines the keys. `relabeling` comes after the models' own.

    The test leaves out their rules, or the model that abstains less would win.
    """
    rows = {index: row for index, row in enumerate(examples) if row.label is not None}
    if not rows:
        raise InputError("there are no labelled rows to compare the models on")
    labeled, multi_label = list(rows.values()), old.multi_label or new.multi_label
    plain_old, ruled_old, is_fair = _unseen(old, labeled)
    plain_new, ruled_new, is_also_fair = _unseen(new, labeled)
    if not (kept := is_fair & is_also_fair).any():
        raise InputError("the models were trained on all of these rows; give other rows")
    relabeling = combined(old.settings.relabel or {}, new.settings.relabel or {}, relabeling)
    alike = _with_same_classes([plain_old, ruled_old, ruled_new, plain_new], relabeling)
    before, ruled_old, ruled_new, after = (each.take(kept) for each in alike)
    groups, expected = resolved(after.units), after.expected
    old_f1, new_f1 = (f1_of_counts(*counts_by_row(of.chosen, expected)) for of in (before, after))
    leads = new_f1 - old_f1
    test = _paired_test(leads, groups)
    verdict = "better" if test["wins"] > test["losses"] else "worse"
    learnt, indices = {*old.record.learnt, *new.record.learnt}, np.array(list(rows))[kept]
    changed = (before.chosen != after.chosen).any(axis=1)

    def label_of(answers: Answers, mask: np.ndarray) -> str | list[str]:
        names = answers.names(mask)
        return names if multi_label or len(names) != 1 else names[0]

    return {
        "verdict": verdict if test["p_value"] <= LEVEL else "unclear",
        "measure": measure_of(multi_label),
        **flattened(gain=compare(before.chosen, after.chosen, expected, groups).gain),
        **test,
        "rows": len(groups),
        "learnt_rows": sum(text_hash(text) in learnt for text in after.texts),
        "left_out_rows": int((~kept).sum()),
        "old": _figures(before, ruled_old),
        "new": _figures(after, ruled_new),
        "classes": _by_class(before, after, leads),
        "changed": [
            {
                "index": int(indices[row]),
                "text": after.texts[row],
                "label": label_of(after, expected[row]),
                "old": label_of(before, before.chosen[row]),
                "new": label_of(after, after.chosen[row]),
                "change": ("worse", "same", "better")[int(np.sign(leads[row])) + 1],
            }
            for row in np.flatnonzero(changed)
        ],
    }


def _unseen(model: Model, rows: Sequence[Example]) -> tuple[Answers, Answers, np.ndarray]:
    """Its answers without its rules and with them, and the rows on which they are fair.

    For a text that it has learnt, the answer is the one that it gave when the text was held out.
    """
    answers = resolved(answers_to(model.with_rules({}), rows, keep_texts=True))
    hashes, learnt = [text_hash(row.text) for row in rows], set(model.record.learnt)
    units, found = resolved(answers.units), Predictions(*resolved(answers.predictions)[:2])
    is_fair = ~np.isin(units, units[[each in learnt for each in hashes]])
    if (scored := model.scored.get(FULL)) is not None:
        place_of = {each: len(rows) + place for place, each in enumerate(scored.hashes.tolist())}
        places = np.array([place_of.get(each, row) for row, each in enumerate(hashes)])
        found = Predictions.joined([found, scored.predictions]).take(places)
        is_fair |= places >= len(rows)

    def answering(given: Predictions) -> Answers:
        chosen = np.pad(given.chosen, [(0, 0), (0, len(answers.classes) - len(model.classes))])
        return replace(answers, chosen=chosen, withheld=given.withheld)

    return answering(found), answering(follow(model.rules, model.classes, found)), is_fair


def _figures(plain: Answers, ruled: Answers) -> Json:
    under_rules = overall_figures(ruled).items()
    return overall_figures(plain) | {
        name: value for name, value in under_rules if name.startswith(("answered", "precision"))
    }


def _with_same_classes(answers: Sequence[Answers], relabeling: Relabeling) -> list[Answers]:
    """Renamed and merged, and spelt as the last has them."""
    ours = {renamed(name, relabeling) for name in answers[-1].classes}
    spellings = {folded(name): name for name in sorted(ours)}

    def name_of(name: str) -> str:
        name = renamed(name, relabeling)
        return name if name in ours else spellings.get(folded(name), name)

    classes = sorted({name_of(name) for each in answers for name in each.classes})
    return [each.renamed(name_of, classes) for each in answers]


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
    if min(found["old"]["answered"], found["new"]["answered"]) < 1:
        verdict.append("Only `answered` and `precision` follow the models' rules.")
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
    def shown(label: str | list[str]) -> str:
        if isinstance(label, list):
            return f"[{', '.join(map(printable, label))}]"
        return printable(label)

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
