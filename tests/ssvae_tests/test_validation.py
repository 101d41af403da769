from types import SimpleNamespace

import keras
import numpy as np
import pytest

from ssvae.models.predictions import Predictions
from ssvae.training.labeled_rows import LabeledRows
from ssvae.training.validation import BestWeights, Plateau, error_of


def error(predictions, targets):
    return error_of(predictions, LabeledRows(None, np.array(targets)))


def test_error_is_the_share_of_wrong_rows():
    probabilities = np.array([[0.9, 0.1], [0.2, 0.8], [0.6, 0.4], [0.3, 0.7]])
    assert error(Predictions(probabilities, None), [0, 1, 1, 1]) == 0.25


def test_multi_label_error_is_one_minus_micro_f1():
    selected = np.array([[True, True, False], [False, True, False]])
    precision, recall = 2 / 3, 2 / 4
    found = error(Predictions(selected * 1.0, selected), [[1, 0, 1], [1, 1, 0]])
    assert found == pytest.approx(1 - 2 * precision * recall / (precision + recall))
    assert error(Predictions(np.zeros((1, 2)), np.zeros((1, 2), bool)), [[0, 0]]) == 0


@pytest.mark.parametrize(
    ("errors", "losses", "reached_at"),
    [
        ([0.5, 0.4, 0.4, 0.45, 0.4], [3.0] * 5, 3),
        ([0.5, 0.5, 0.4, 0.4, 0.4], [3.0] * 5, 4),
        ([None] * 5, [5.0, 4.0, 3.0, 3.0, 3.0], 4),
        ([None] * 5, [3.0, 2.99999, 2.99998, 2.99997, 2.99996], 2),
    ],
    ids=["level", "recovers", "loss_falls", "loss_creeps"],
)
def test_plateau_comes_after_enough_checks_that_improve_nothing(errors, losses, reached_at):
    plateau = Plateau(patience=2)
    checks = zip(errors, losses, strict=True)
    reached = [plateau.reached({"validation_error": e, "word_loss": loss}) for e, loss in checks]
    assert reached.index(True) == reached_at


@pytest.mark.parametrize(
    ("rows", "last_error", "kept"), [(1000, 0.3, 0.1), (1000, 0.102, 0.102), (10, 0.6, 0.6)]
)
def test_earlier_weights_return_only_if_clearly_better(rows, last_error, kept):
    network = keras.layers.Dense(1, use_bias=False)
    network.build((None, 1))
    best = BestWeights(SimpleNamespace(network=network), rows)
    for each in (0.4, 0.1, last_error):
        network.set_weights([np.array([[each]])])
        best.offer(each)
    assert best.restore_if_clearly_better(last_error) == kept
    assert network.get_weights()[0].item() == pytest.approx(kept)
