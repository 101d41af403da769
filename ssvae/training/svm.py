"""NVDM + SVM: a linear SVM on the latent means of a trained, unsupervised NVDM."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_expit, log_softmax, softmax
from sklearn.model_selection import KFold
from sklearn.svm import LinearSVC

from ssvae.models.trained_model import Predictions, TrainedModel
from ssvae.training.labeled_rows import LabeledRows

PENALTIES = (0.01, 0.1, 1.0)
FOLDS = 5


def fit_svm(model: TrainedModel, rows: LabeledRows) -> tuple[float, Predictions]:
    """Put the SVM into the linear classifier. Return its cross-validated error and predictions."""
    latent = model.infer_posterior(rows.token_ids)["mean"]
    members = rows.targets if model.multi_label else np.eye(len(model.classes))[rows.targets]
    folds = list(KFold(min(FOLDS, len(rows)), shuffle=True, random_state=0).split(latent))

    def held_out_margins(penalty: float) -> np.ndarray:
        margins = np.empty(members.shape)
        for training, validation in folds:
            kernel, bias = _one_against_rest(latent[training], members[training], penalty)
            margins[validation] = latent[validation] @ kernel + bias
        return margins

    def error(margins: np.ndarray) -> float:
        if not model.multi_label:
            return float(np.mean(margins.argmax(axis=1) != rows.targets))
        return float(np.sum((margins > 0) != members) / ((margins > 0).sum() + members.sum()))

    def log_loss(scale: float) -> float:
        if model.multi_label:
            return -log_expit(scale * margins * (2 * members - 1)).mean()
        return -(log_softmax(scale * margins, axis=1) * members).mean()

    tried = {penalty: held_out_margins(penalty) for penalty in PENALTIES}
    penalty = min(tried, key=lambda each: error(tried[each]))
    margins = tried[penalty]
    # Margins are not logits. One factor makes them so, and changes no prediction.
    scale = minimize_scalar(log_loss, bounds=(0.1, 20), method="bounded").x
    kernel, bias = _one_against_rest(latent, members, penalty)
    model.network.classifier.set_weights([scale * kernel, scale * bias])
    if model.multi_label:
        return error(margins), Predictions(expit(scale * margins), margins > 0)
    return error(margins), Predictions(softmax(scale * margins, axis=1), None)


def _one_against_rest(
    latent: np.ndarray, members: np.ndarray, penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    kernel = np.zeros((latent.shape[1], members.shape[1]))
    # A fold may hold none of a rare class, or nothing else.
    bias = np.where(members.all(axis=0), 1.0, -1.0)
    for index in np.flatnonzero(members.any(axis=0) & ~members.all(axis=0)):
        svm = LinearSVC(C=penalty, dual=False).fit(latent, members[:, index])
        kernel[:, index], bias[index] = svm.coef_[0], svm.intercept_[0]
    return kernel, bias
