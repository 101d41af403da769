"""Gathers what the page says, and fills its template."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from ssvae.base.errors import InputError
from ssvae.base.wording import counted
from ssvae.data.examples import Example, text_hash
from ssvae.data.reading import Data
from ssvae.evaluation import plots
from ssvae.evaluation.explanations import telling_words
from ssvae.evaluation.metrics import scores_of
from ssvae.evaluation.rule_setting import describe_rule
from ssvae.evaluation.scoring import answers_to
from ssvae.evaluation.summary import describe_suggested, describe_training
from ssvae.models.abilities import Ability, require
from ssvae.models.answers import NO_CLASS, Answers
from ssvae.models.model import Model
from ssvae.models.scope import CUT_OFF, SHARE_CUT_OFF
from ssvae.report import findings, tables
from ssvae.report.curves import class_curves
from ssvae.report.headline import headline_of, stored_headline, training_cautions, verdict_of
from ssvae.report.rendering import render

_TELLING_WORDS = 8


def training_report(model: Model) -> str:
    how = " that were held out while it trained"
    if ensemble := model.record.ensemble:
        has_network = ensemble.network is not None and ensemble.network.kept
        how = ", by cross-validation" + " without the neural network" * has_network
    return _page(model, model.ordinary, how, training_cautions(model))


def data_report(model: Model, data: Data) -> str:
    names = ", ".join(Path(source.name).name for source in data.sources[:3])
    how = f" from {names}{' and others' * (len(data.sources) > 3)}"
    return examples_report(model, data.examples(), how, data.suggested)


def examples_report(
    model: Model, examples: Iterable[Example], how: str = "", suggested: Collection[int] = ()
) -> str:
    require(Ability.CLASSIFY, model.abilities)
    if (answers := answers_to(model, examples, keep_texts=True)) is None:
        raise InputError("there are no labelled rows to report on")
    cautions = describe_suggested(model, answers, suggested)
    learnt = set(model.record.learnt)
    if seen := sum(text_hash(text) in learnt for text in answers.texts):
        cautions.append(
            f"The model was trained on {seen:,} of these rows, so new texts will score lower."
        )
    if unknown := len(answers.classes) - len(model.classes):
        cautions.append(f"The rows have {counted(unknown, 'label')} that the model does not know.")
    return _page(model, answers, how, cautions)


def _page(model: Model, answers: Answers | None, how: str, cautions: list[str]) -> str:
    words = telling_words(model, _TELLING_WORDS) if model.can(Ability.EXPLAIN) else {}
    curves = {
        "The neural network alone, on its held-out rows": plots.accuracy_figure(
            model.record, model.multi_label
        ),
        "Its losses on the training rows": plots.loss_figure(model.record),
    }
    content: dict[str, Any] = {
        "model": model,
        "verdict": verdict_of(model),
        "is_of_training": answers is model.ordinary,
        "cautions": model.record.warnings + cautions,
        "summary": describe_training(model) if model.record.seconds else "",
        "curves": {caption: plots.as_data_uri(each) for caption, each in curves.items() if each},
        "words": words,
        "topics": [] if model.classes else model.topic_words(10),
        "headline": stored_headline(model),
        "how": how,
        "has_answers": answers is not None,
        "scope": {"cut_off": CUT_OFF, "lost": SHARE_CUT_OFF} if model.can(Ability.SCOPE) else None,
        "cut_offs": [],
        "mistakes": None,
        "no_class": NO_CLASS,
    }
    if answers is not None:
        headline, known = headline_of(model, answers), len(model.classes)
        pair = None if model.multi_label else findings.likest_pair(answers, known)
        # More labels would not part two classes that are one, nor undo what a rule is meant to do.
        excused = [*(pair.names if pair else ()), *filter(None, (r.label for r in model.rules))]
        content |= {
            "headline": headline,
            "weak": findings.weakest(answers, known, besides=excused),
            "pair": pair,
            "class_curves": class_curves(answers),
            "cut_offs": tables.cut_offs(answers, known),
            "rules": [] if answers is model.ordinary else list(map(describe_rule, model.rules)),
            "scores": scores_of(answers),
            "classes": tables.class_scores(answers),
            "confusion": None if model.multi_label else tables.confusion(answers),
            "thresholds": tables.thresholds(answers),
            "calibration": plots.as_data_uri(plots.calibration_figure(answers)),
            "coverage": plots.as_data_uri(plots.coverage_figure(answers)),
            # Training's report goes with the model, so it quotes no text.
            "mistakes": None
            if answers is model.ordinary
            else tables.worst_mistakes(model, answers),
        }
    return render("page.html.jinja", content)
