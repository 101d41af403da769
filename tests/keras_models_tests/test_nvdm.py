"""NVDM, its classifier and its threshold against the poster."""

import keras
import numpy as np
import pytest
from scipy.special import expit, log_expit, log_softmax, softmax

from keras_models import NVDM, BagEncoder, LabelThreshold
from keras_models.label_threshold import best_thresholds
from ssvae.models.networks import seeded_layers

from .paper import Weights, assert_is_gradient_of, kl_from_standard_normal
from .tiny import CLASSES, LATENT, NOISE, flatten, loss_and_gradients, randomise

COUNTS = np.array([[2, 0, 1, 0, 0], [0, 0, 0, 0, 0], [1, 1, 0, 4, 0], [0, 3, 0, 0, 1]], "float32")
CLASS_LABELS = np.array([2, -1, -1, 0], "int32")
LABEL_SETS = np.array([[1, 0, 1], [0, 0, 0], [-1, -1, -1], [0, 1, 0]], "int32")
ALPHA, L2 = 3.0, 0.2


def make_nvdm(classifier=True, multi_label=False, **options):
    with seeded_layers(0):
        model = NVDM(
            COUNTS.shape[1],
            BagEncoder(6, LATENT, word_dropout=0.0),
            keras.layers.Dense(CLASSES) if classifier else None,
            LabelThreshold(L2) if multi_label else None,
            alpha=ALPHA,
            **options,
        )
        model.build(None)
    return randomise(model, 0.15)


def sample_and_kl(model, counts):
    """The inference network is the model's choice: take its Gaussian, and nothing else."""
    mean = model.posterior(counts)[0].numpy()
    scale = model.posterior(counts, np.ones_like(mean))[0].numpy() - mean
    z = mean + scale * NOISE[: len(counts)]
    return z.astype(float), kl_from_standard_normal(mean, np.log(scale)).sum(axis=1)


def bounds(weights, model, z, kl):
    """Every word of a document is drawn from the same softmax."""
    log_p = log_softmax(weights.dense(model.decoder, z), axis=1)
    words = [np.repeat(np.arange(len(row)), row.astype(int)) for row in COUNTS]
    return np.array([log_p[row, each].sum() for row, each in enumerate(words)]) - kl


def f1(selected, targets):
    total = selected.sum() + targets.sum()
    return 2 * (selected * targets).sum() / total if total else 1.0


def best_cut(scores, targets):
    edges = np.array([1, *np.sort(scores)[::-1], 0])
    return max((edges[:-1] + edges[1:]) / 2, key=lambda cut: f1(scores > cut, targets))


def test_unsupervised_loss_is_the_negative_bound(fixed_noise):
    model = make_nvdm(classifier=False)
    expected = bounds(Weights(model), model, *sample_and_kl(model, COUNTS))
    np.testing.assert_allclose(model.bounds(COUNTS, NOISE[:4]), expected, rtol=1e-4)
    loss, _ = loss_and_gradients(model, COUNTS, [-1] * 4)
    assert loss == pytest.approx(-expected.mean(), rel=1e-5)


def test_joint_loss_weighs_both_kinds_of_row_by_their_share(fixed_noise):
    model, labeled = make_nvdm(labeled_share=0.2), CLASS_LABELS >= 0
    z, kl = sample_and_kl(model, COUNTS)

    def objective(weights):
        each = bounds(weights, model, z, kl)
        log_q = log_softmax(weights.dense(model.classifier, z), axis=1)
        cross_entropy = -log_q[labeled, CLASS_LABELS[labeled]].mean()
        return ALPHA * cross_entropy - 0.2 * each[labeled].mean() - 0.8 * each[~labeled].mean()

    assert loss_and_gradients(model, COUNTS, CLASS_LABELS)[0] == pytest.approx(
        objective(Weights(model)), rel=1e-5
    )
    for part in (model.decoder, model.classifier):
        _, gradients = loss_and_gradients(model, COUNTS, CLASS_LABELS, part.trainable_weights)
        assert_is_gradient_of(objective, Weights(model), part, gradients)


def test_the_encoder_is_given_the_slope_of_the_log_likelihood_at_zero():
    model = make_nvdm()
    weights, steps = Weights(model), 1e-5 * np.eye(LATENT)
    rises = COUNTS @ log_softmax(weights.dense(model.decoder, steps), axis=1).T
    falls = COUNTS @ log_softmax(weights.dense(model.decoder, -steps), axis=1).T
    per_word = (rises - falls) / 2e-5 / (COUNTS.sum(axis=1, keepdims=True) + 10)
    expected, _ = model.encoder(COUNTS, evidence=3 * np.tanh(10 * per_word / 3))
    np.testing.assert_allclose(model.posterior(COUNTS)[0], expected, atol=1e-5)
    assert np.abs(model.encoder(COUNTS)[0] - expected).max() > 1e-3


def test_labels_train_the_encoder_too(fixed_noise):
    model = make_nvdm()
    encoder = model.encoder.trainable_weights
    _, with_labels = loss_and_gradients(model, COUNTS, CLASS_LABELS, encoder)
    _, without = loss_and_gradients(model, COUNTS, [-1] * 4, encoder)
    assert np.abs(flatten(with_labels) - flatten(without)).max() > 0.01


@pytest.mark.parametrize("softmax_labels", [False, True])
def test_multi_label_loss_adds_the_thresholds_regression(softmax_labels, fixed_noise):
    model = make_nvdm(multi_label=True, softmax_labels=softmax_labels)
    weights, (z, kl) = Weights(model), sample_and_kl(model, COUNTS)
    labeled = LABEL_SETS[:, 0] >= 0
    logits, targets = weights.dense(model.classifier, z[labeled]), LABEL_SETS[labeled]
    if softmax_labels:
        scores = softmax(logits, axis=1)
        losses = -targets / np.maximum(targets.sum(axis=1, keepdims=True), 1) * np.log(scores)
    else:
        scores, losses = expit(logits), -log_expit(logits * (2 * targets - 1))
    kernel, bias = weights[model.threshold.kernel], weights[model.threshold.bias]
    cuts = [best_cut(*row) for row in zip(scores, targets, strict=True)]
    regression = np.mean((z[labeled] @ kernel + bias - cuts) ** 2) + L2 / 2 * kernel @ kernel
    expected = ALPHA * (losses.sum(axis=1).mean() + regression)
    expected -= bounds(weights, model, z, kl).mean()
    assert loss_and_gradients(model, COUNTS, LABEL_SETS)[0] == pytest.approx(expected, rel=1e-5)


def test_regression_trains_the_threshold_alone(fixed_noise):
    model = make_nvdm(multi_label=True)
    others = model.encoder.trainable_weights + model.classifier.trainable_weights
    _, before = loss_and_gradients(model, COUNTS, LABEL_SETS, others)
    model.threshold.bias.assign(5.0)
    _, after = loss_and_gradients(model, COUNTS, LABEL_SETS, [model.threshold.bias, *others])
    assert after[0] > 1
    np.testing.assert_allclose(flatten(after[1:]), flatten(before), atol=1e-6)


def test_best_threshold_reaches_the_best_f1_of_any_cut():
    random = np.random.default_rng(0)
    scores = random.random((200, 6), "float32")
    targets = (random.random((200, 6)) < random.random((200, 1))).astype("float32")
    assert {0, 6} <= set(targets.sum(axis=1))
    cuts = best_thresholds(scores, targets).numpy()
    for row, wanted, cut in zip(scores, targets, cuts, strict=True):
        best = max(f1(row > other, wanted) for other in [-1, *row])
        assert f1(row > cut, wanted) == pytest.approx(best)


def test_each_document_is_cut_at_its_own_threshold():
    model = make_nvdm(multi_label=True)
    model.threshold.bias.assign(0.5)
    weights, mean = Weights(model), model.posterior(COUNTS)[0].numpy()
    expected = expit(weights.dense(model.classifier, mean))
    scores, selected = model.select(COUNTS)
    np.testing.assert_allclose(scores, expected, atol=1e-6)
    cuts = mean @ weights[model.threshold.kernel] + 0.5
    np.testing.assert_array_equal(selected, expected > cuts[:, None])
    assert np.any(selected.numpy() != (expected > 0.5))


@pytest.mark.parametrize("labels", [CLASS_LABELS, LABEL_SETS], ids=["classes", "sets"])
def test_one_huge_document_gives_finite_loss_and_gradients(labels):
    model = randomise(make_nvdm(multi_label=labels.ndim == 2), 1.0)
    counts = COUNTS * np.array([[5e7], [1], [1], [1]], "float32")
    loss, gradients = loss_and_gradients(model, counts, labels)
    assert np.isfinite(flatten([loss, *gradients, model(counts)])).all()
