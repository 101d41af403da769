"""A report's charts, as SVG in data URIs. None holds a user's text, which the browser sets."""

import base64
import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ssvae.base.wording import measure_of
from ssvae.evaluation.intervals import wilson_interval
from ssvae.evaluation.plots import series
from ssvae.models.answers import Answers, calibration_bins
from ssvae.models.trained_model import TrainedModel

_BLUE, _ORANGE, _GREY = "#2563eb", "#c2410c", "#9ca3af"
_POINTS = 100
_FEWEST_ROWS = 5


def calibration(answers: Answers) -> str:
    figure, axes = _chart("confidence", "share that is right")
    axes.plot([0, 1], [0, 1], color=_GREY, linestyle="--", linewidth=1)
    bins, correct = calibration_bins(answers.confidence, 10), answers.correct
    for number in np.unique(bins):
        right = correct[bins == number]
        confidence = answers.confidence[bins == number].mean()
        axes.plot(
            [confidence] * 2, wilson_interval(right.mean(), len(right)), color=_BLUE, alpha=0.4
        )
        axes.plot(confidence, right.mean(), "o", color=_BLUE, clip_on=False)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return _uri(figure)


def coverage(answers: Answers) -> str:
    figure, axes = _chart("share of texts answered, the surest first", "share that is right")
    right = np.cumsum(answers.correct[np.argsort(-answers.confidence, kind="stable")])
    counts = np.unique(np.linspace(min(_FEWEST_ROWS, len(right)), len(right), _POINTS).astype(int))
    accuracy = right[counts - 1] / counts
    low, high = zip(*map(wilson_interval, accuracy, counts), strict=True)
    axes.fill_between(counts / len(right), low, high, color=_BLUE, alpha=0.15, linewidth=0)
    axes.plot(
        counts / len(right), accuracy, color=_BLUE, marker="." * (len(counts) < 10), clip_on=False
    )
    axes.set(xlim=(0, 1), ylim=(max(low[-1] - 0.15, 0) if accuracy.min() >= low[-1] else 0, 1))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return _uri(figure)


def training_curves(model: TrainedModel) -> dict[str, str]:
    """By what each shows."""
    history, charts = model.record.get("history", []), {}
    if errors := series(history, "validation_error"):
        figure, axes = _chart("training step", measure_of(model.multi_label))
        axes.plot(
            list(errors), [1 - error for error in errors.values()], ".-", color=_BLUE, clip_on=False
        )
        axes.set(xlim=(0, None), ylim=(0, 1))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        charts["The neural network alone, on its held-out rows"] = _uri(figure)
    names = {"word_loss": "for each word", "classification_loss": "for each label"}
    losses = {
        name: curve for key, name in names.items() if any((curve := series(history, key)).values())
    }
    if losses:
        figure, axes = _chart("training step", "loss (nats)", in_percent=False)
        for (name, curve), colour in zip(losses.items(), (_BLUE, _ORANGE), strict=False):
            axes.plot(list(curve), list(curve.values()), ".-", color=colour, label=name)
        axes.set(xlim=(0, None), ylim=(0, 1.1 * axes.get_ylim()[1]))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.legend(frameon=False)
        charts["Its losses on the training rows"] = _uri(figure)
    return charts


def _chart(across: str, up: str, in_percent: bool = True) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(4.6, 3.1))
    axes = figure.add_axes((0.15, 0.16, 0.8, 0.8), xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    if in_percent:
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure, axes


def _uri(figure: Figure) -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
