"""The papers' analyses as pictures. pyplot is not used, so a user's own figures are untouched."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import cycle, product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.ticker import MaxNLocator, PercentFormatter
from sklearn.manifold import TSNE

from ssvae.base.files import replacing
from ssvae.base.wording import measure_of

if TYPE_CHECKING:
    from ssvae.models.trained_model import TrainedModel

History = Sequence[Mapping[str, Any]]

_LEGEND_ROWS = 28
_LONGEST_LABEL = 48
_FEWEST_FOR_TSNE = 5
# matplotlib's own font has no Chinese, Japanese or Korean.
_WIDE_FONTS = ("Noto Sans CJK JP", "WenQuanYi Zen Hei", "Hiragino Sans GB", "Microsoft YaHei")


def write_analyses(
    model: TrainedModel, directory: Path, texts_z: np.ndarray, labels: Sequence[str]
) -> None:
    """Writes those of accuracy.png, kl.png and latent.png that there are data for."""
    history = model.record["history"]
    figures = {
        "accuracy.png": accuracy_figure(history, model.multi_label),
        "kl.png": kl_figure(history),
        "latent.png": latent_figure(texts_z, labels) if len(texts_z) else None,
    }
    for name, figure in figures.items():
        if figure is None:
            (directory / name).unlink(missing_ok=True)  # It would pass for this run's.
        else:
            save_figure(figure, directory / name)


def save_figure(figure: Figure, path: Path) -> None:
    with replacing(path) as draft:
        figure.savefig(draft, dpi=130, bbox_inches="tight")


def accuracy_figure(history: History, multi_label: bool) -> Figure | None:
    """Validation accuracy and the discrimination index (eq. 28) over training."""
    measure = measure_of(multi_label)
    errors = series(history, "validation_error")
    curves = {
        f"validation {measure}": {step: 1 - error for step, error in errors.items()},
        "discrimination index": series(history, "discrimination"),
    }
    if not any(curves.values()):
        return None
    figure = Figure(figsize=(7, 4))
    axes = figure.subplots()
    for name, curve in curves.items():
        if curve:
            axes.plot(list(curve), list(curve.values()), marker=".", label=name)
    axes.set(xlabel="training step", ylim=(0, 1.02))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(xmax=1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.3)
    axes.legend()
    return figure


def kl_figure(history: History) -> Figure | None:
    """KL divergence of each latent unit over training. A dark row is a unit that z does not use."""
    by_step = series(history, "kl_per_unit")
    if not by_step:
        return None
    divergences = np.array(list(by_step.values())).T
    figure = Figure(figsize=(7, 4))
    axes = figure.subplots()
    mesh = axes.pcolormesh(
        [0, *by_step], np.arange(len(divergences) + 1) - 0.5, divergences, vmin=0
    )
    axes.set(xlabel="training step", ylabel="latent unit")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    figure.colorbar(mesh, label="KL divergence from the prior (nats)")
    return figure


def latent_figure(z: np.ndarray, labels: Sequence[str]) -> Figure:
    """A t-SNE of `z`, [texts, latent_dim], coloured by label. An empty label is drawn in grey."""
    uses_tsne = len(z) >= _FEWEST_FOR_TSNE and z.shape[1] > 2 and np.ptp(z, axis=0).any()
    if uses_tsne:
        points = TSNE(perplexity=min(30, (len(z) - 1) / 3), random_state=0).fit_transform(z)
    else:
        points = np.pad(z, [(0, 0), (0, 1)])[:, :2]
    figure = Figure(figsize=(7, 7))
    axes = figure.subplots()
    axes.set(title="t-SNE of z" if uses_tsne else "First two units of z", xticks=[], yticks=[])

    names = sorted(set(labels) - {""})
    palette = [colormaps["tab10"](index) for index in range(10) if index != 7]  # 7 is grey.
    styles = dict(zip(names, cycle(product("o^sPXvD*<>", palette))))
    if "" in labels:
        styles[""] = ("o", (0.8, 0.8, 0.8, 1))
    size = 18 if len(z) > 300 else 36
    handles = []
    for name, (marker, colour) in styles.items():
        x, y = points[[label == name for label in labels]].T
        layer = 2 if name else 1
        handles.append(axes.scatter(x, y, size, marker=marker, color=colour, lw=0, zorder=layer))
    if names:
        legend = axes.legend(
            handles,
            [" "] * len(handles),
            loc="upper left",
            bbox_to_anchor=(1, 1),
            ncols=math.ceil(len(handles) / _LEGEND_ROWS),
            markerscale=math.sqrt(50 / size),
            fontsize="small",
            frameon=False,
        )
        # Set afterwards, or a label with "$" is read as maths and one like "_other" is hidden.
        fonts = ["sans-serif", *sorted(set(_WIDE_FONTS) & set(get_font_names()))]
        for text, name in zip(legend.get_texts(), styles, strict=True):
            shown = name[:_LONGEST_LABEL] + "…" * (len(name) > _LONGEST_LABEL)
            text.set(text=shown or "(no label)", parse_math=False, fontfamily=fonts)
    return figure


def series(history: History, key: str) -> dict[int, Any]:
    return {entry["step"]: entry[key] for entry in history if entry.get(key) is not None}
