from itertools import pairwise

import numpy as np
import pytest

from ssvae.evaluation.plots import accuracy_figure, kl_figure, latent_figure, save_figure
from ssvae.models.record import Record
from ssvae.training.analyses import write_plots

HISTORY = [
    {"step": 10, "validation_error": 0.5, "discrimination": 0.3, "kl_per_unit": [0.1, 0.0]},
    {"step": 20, "validation_error": None, "discrimination": 0.6, "kl_per_unit": [0.9, 0.0]},
]


def test_curves_skip_missing_points():
    lines = accuracy_figure(Record(history=HISTORY), multi_label=False).axes[0].lines
    assert [line.get_xydata().tolist() for line in lines] == [[[10, 0.5]], [[10, 0.3], [20, 0.6]]]


@pytest.mark.parametrize("last_step", [2200, 90_000])
def test_the_steps_of_a_long_run_do_not_overlap(last_step):
    record = Record(history=[HISTORY[0], HISTORY[0] | {"step": last_step}])
    for figure in (kl_figure(record), accuracy_figure(record, multi_label=False)):
        figure.draw_without_rendering()
        boxes = [label.get_window_extent() for label in figure.axes[0].get_xticklabels()]
        assert all(left.x1 + 3 < right.x0 for left, right in pairwise(boxes))


def test_only_plots_with_data_are_written(tmp_path):
    def written(history):
        write_plots(Record(history=history), False, tmp_path, np.eye(3), ["a", "b", "a"])
        return {path.name for path in tmp_path.iterdir()}

    assert written(HISTORY) == {"accuracy.png", "kl.png", "latent.png"}
    assert written([{"step": 1, "validation_error": None}]) == {"latent.png"}


@pytest.mark.parametrize("rows", [1, 5, 77])
def test_every_label_gets_its_own_style_and_stays_text(tmp_path, rows):
    labels = [f"_${index:02}^$" for index in range(rows)]
    figure = latent_figure(np.random.default_rng(0).normal(size=(rows, 4)), labels)
    save_figure(figure, tmp_path / "z.png")
    (axes,) = figure.axes
    assert [text.get_text() for text in axes.get_legend().get_texts()] == labels
    styles = {
        (points.get_facecolor().tobytes(), points.get_paths()[0].vertices.tobytes())
        for points in axes.collections
    }
    assert len(styles) == rows
