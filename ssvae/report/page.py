"""Gathers what the page says, and fills its template."""

from pathlib import Path
from typing import Any

import jinja2

from ssvae.base.wording import counted
from ssvae.data.examples import text_hash
from ssvae.data.reading import Data
from ssvae.evaluation import plots
from ssvae.evaluation.explanations import telling_words
from ssvae.evaluation.metrics import scores_of
from ssvae.evaluation.scoring import answers_to
from ssvae.evaluation.summary import describe_suggested, describe_training
from ssvae.models.abilities import Ability
from ssvae.models.answers import Answers
from ssvae.models.model import Model
from ssvae.report import tables
from ssvae.report.headline import headline_of, training_cautions, verdict_of

_TELLING_WORDS = 8


def training_report(model: Model) -> str:
    how = " that were held out while it trained"
    if committee := model.record.committee:
        network_votes = committee.network is not None and committee.network.kept
        how = ", by cross-validation" + " without the neural network" * network_votes
    return _page(model, model.held_out, how, training_cautions(model))


def data_report(model: Model, data: Data) -> str:
    answers = answers_to(model, data.examples(), keep_texts=True)
    cautions = describe_suggested(model, answers, data.suggested)
    learnt = set(model.record.learnt)
    if answers and (seen := sum(text_hash(text) in learnt for text in answers.texts)):
        cautions.append(
            f"The model was trained on {seen:,} of these rows, so new texts will score lower."
        )
    if answers and (unknown := len(answers.classes) - len(model.classes)):
        cautions.append(f"The rows have {counted(unknown, 'label')} that the model does not know.")
    names = ", ".join(Path(source.name).name for source in data.sources[:3])
    return _page(
        model, answers, f" from {names}{' and others' * (len(data.sources) > 3)}", cautions
    )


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
        "is_of_training": answers is model.held_out,
        "cautions": cautions,
        "summary": describe_training(model) if model.record.seconds else "",
        "curves": {caption: plots.as_data_uri(each) for caption, each in curves.items() if each},
        "words": words,
        "topics": [] if model.classes else model.topic_words(10),
        "headline": None,
    }
    if answers is not None:
        content |= {
            "headline": headline_of(model, answers),
            "how": how,
            "scores": scores_of(answers),
            "classes": tables.class_scores(answers),
            "confusion": None if model.multi_label else tables.confusion(answers),
            "thresholds": tables.thresholds(answers),
            "calibration": plots.as_data_uri(plots.calibration_figure(answers)),
            "coverage": plots.as_data_uri(plots.coverage_figure(answers)),
            "mistakes": tables.worst_mistakes(model, answers),
        }
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = lambda share, digits=0: (
        "–" if share is None else f"{share:.{digits}%}"
    )
    environment.filters["count"] = "{:,}".format
    return environment.get_template("page.html.jinja").render(content)
