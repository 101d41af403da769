"""The paper's analyses of a run, written as TensorBoard logs and plots."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from ssvae.evaluation.plots import accuracy_figure, kl_figure, latent_figure, save_figure
from ssvae.features.network_inputs import RAGGED_IDS, compiled, map_by_length, padded
from ssvae.models.abilities import Ability
from ssvae.models.network_model import NetworkModel
from ssvae.models.record import Record
from ssvae.training.labeled_rows import LabeledRows

# The discrimination index decodes each row under every label, with the full softmax.
DECODED_ROWS = 400
DECODED_AT_ONCE = 16
PLOTTED_ROWS = 2000


class Discrimination:
    """Eq. 28, for an SSVAE: how often the true label has the highest bound."""

    def __init__(self, model: NetworkModel) -> None:
        self.model = model

    def __call__(self, token_ids: tf.RaggedTensor, labels: np.ndarray) -> float:
        batch_size = max(DECODED_AT_ONCE // len(self.model.classes), 1)
        bounds = map_by_length(self._bounds, token_ids, batch_size)["bounds"]
        return float(np.mean(bounds.argmax(axis=1) == labels))

    @cached_property
    def _bounds(self) -> Callable[[tf.RaggedTensor], dict[str, tf.Tensor]]:
        network, window = self.model.network, self.model.settings.text.window
        return compiled(
            lambda ids: {"bounds": network.label_bounds(padded(ids, window))}, RAGGED_IDS
        )


class Analyses:
    """Measures without touching the network's weights or its random numbers."""

    def __init__(
        self, model: NetworkModel, directory: Path, training: LabeledRows, validation: LabeledRows
    ) -> None:
        self.model = model
        self.directory = directory
        self.writer = tf.summary.create_file_writer(str(directory))
        self.sample = _sample(training, PLOTTED_ROWS)
        decoded = max(DECODED_ROWS // max(len(model.classes), 1), 20)
        self.decoded = {
            "discrimination": _sample(training, decoded),
            "validation_discrimination": _sample(validation, decoded),
        }
        self._discrimination = Discrimination(model)

    def extend(self, check: dict[str, Any]) -> None:
        """Add the analyses to `check`, and log all of it."""
        if self.model.can(Ability.GENERATE):
            for name, rows in self.decoded.items():
                if len(rows):
                    check[name] = self._discrimination(rows.token_ids, rows.targets)
        if self.model.can(Ability.EMBED):
            kl = self.model.infer_posterior(self.sample.token_ids[:DECODED_ROWS])["kl"]
            check["kl_per_unit"] = kl.mean(axis=0).tolist()
        with self.writer.as_default(step=check["step"]):
            for name, value in check.items():
                if isinstance(value, float):
                    tf.summary.scalar(name, value)
                elif isinstance(value, list):
                    tf.summary.histogram(name, value)
        self.writer.flush()

    def finish(self) -> None:
        self.writer.close()
        latent = np.empty((0, 0))
        if self.model.can(Ability.EMBED):
            latent = self.model.infer_posterior(self.sample.token_ids)["mean"]
        labels = self._label_names()[: len(latent)]
        write_plots(self.model.record, self.model.multi_label, self.directory, latent, labels)

    def _label_names(self) -> list[str]:
        classes, targets = self.model.classes, self.sample.targets
        if targets.ndim == 1:
            return [classes[target] if classes else "" for target in targets]
        return [classes[row.argmax()] if row.any() else "" for row in targets]


def write_plots(
    record: Record, multi_label: bool, directory: Path, latent: np.ndarray, labels: list[str]
) -> None:
    """Those that there are data for."""
    figures = {
        "accuracy.png": accuracy_figure(record, multi_label),
        "kl.png": kl_figure(record),
        "latent.png": latent_figure(latent, labels) if len(latent) else None,
    }
    for name, figure in figures.items():
        if figure is None:
            (directory / name).unlink(missing_ok=True)  # It would pass for this run's.
        else:
            save_figure(figure, directory / name)


def _sample(rows: LabeledRows, count: int) -> LabeledRows:
    return rows.take(np.random.default_rng(0).permutation(len(rows))[:count])
