"""NVDM + SVM: a linear SVM on the latent means of a trained, unsupervised NVDM."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_expit, log_softmax, softmax
from sklearn.svm import LinearSVC

from ssvae.evaluation.folds import Folds
from ssvae.evaluation.metrics import micro_f1
from ssvae.models.network_model import NetworkModel
from ssvae.models.predictions import Predictions
from ssvae.training.labeled_rows import LabeledRows

COSTS = (0.1, 0.01, 1.0)  # the first wins a tie


def fit_svm(model: NetworkModel, rows: LabeledRows, folds: Folds) -> Predictions:
    """Put the SVM into the linear classifier. Return its predictions of the scored rows."""
    latent = model.infer_posterior(rows.token_ids)["mean"]
    expected = rows.expected(len(model.classes))
    scored = expected[folds.scored]
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights

    def held_out_margins(cost: float) -> np.ndarray:
        margins = np.empty(expected.shape)
        for fold in folds.held_out:
            others = np.delete(np.arange(len(rows)), fold)
            kernel, bias = _fit_each_class(latent[others], expected[others], weights[others], cost)
            margins[fold] = latent[fold] @ kernel + bias
        return margins[folds.scored]

    def predictions(margins: np.ndarray) -> Predictions:
        if model.multi_label:
            return Predictions(expit(margins), margins > 0)
        return Predictions(softmax(margins, axis=1), None)

    def log_loss(scale: float) -> float:
        if model.multi_label:
            return -log_expit(scale * margins * (2 * scored - 1)).mean()
        return -(log_softmax(scale * margins, axis=1) * scored).mean()

    tried = {cost: held_out_margins(cost) for cost in COSTS}
    cost = max(tried, key=lambda each: micro_f1(predictions(tried[each]).chosen, scored))
    margins, scale = tried[cost], 1.0
    if len(scored):  # Margins are not logits. One factor makes them so, and changes no prediction.
        scale = minimize_scalar(log_loss, bounds=(0.1, 20), method="bounded").x
    kernel, bias = _fit_each_class(latent, expected, weights, cost)
    model.network.classifier.set_weights([scale * kernel, scale * bias])
    return predictions(scale * margins)


def _fit_each_class(
    features: np.ndarray, expected: np.ndarray, weights: np.ndarray, cost: float
) -> tuple[np.ndarray, np.ndarray]:
    """A kernel and a bias."""
    kernel = np.zeros((features.shape[1], expected.shape[1]), np.float32)
    # A fold may hold none of a rare class, or nothing else.
    bias = np.where(expected.all(axis=0), 1, -1).astype(np.float32)
    for column in np.flatnonzero(expected.any(axis=0) & ~expected.all(axis=0)):
        svm = LinearSVC(dual=False, C=cost).fit(features, expected[:, column], weights)
        kernel[:, column], bias[column] = svm.coef_[0], svm.intercept_[0]
    return kernel, bias
