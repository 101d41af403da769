"""A few lines on a model, for a notebook."""

from html import escape

from ssvae.base.wording import counted, listed
from ssvae.evaluation.rule_setting import describe_rule
from ssvae.evaluation.summary import describe_training
from ssvae.models.model import Model


def summary_html(model: Model) -> str:
    lines = [f"{counted(len(model.classes), 'class', 'classes')}: {listed(model.classes)}."]
    lines = lines if model.classes else []
    if model.record.seconds:
        lines.append(describe_training(model))
    text = "\n".join([*lines, *map(describe_rule, model.rules)])
    return f'<pre style="white-space: pre-wrap">{escape(text)}</pre>'
