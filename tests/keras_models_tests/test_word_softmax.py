from itertools import product

import numpy as np
import pytest
import tensorflow as tf
from scipy.special import logsumexp

from keras_models.word_softmax import WordSoftmax
from ssvae.models.networks import seeded_layers

from .tiny import CLASSES, UNITS, randomise

STATES = np.random.default_rng(1).standard_normal((2, 3, UNITS)).astype("float32")
TARGETS = np.array([[0, 1, 3], [2, 3, 3]], "int32")
LABELS = np.array([2, 0], "int32")


def make_softmax(size, negatives, class_count=CLASSES):
    """The layer, its targets' true logits, and their true denominators."""
    with seeded_layers(0):
        layer = WordSoftmax(size, negatives, class_count)
        layer.build(STATES.shape)
    layer.adapt(1000 / np.arange(1, size + 1) ** 2)
    randomise(layer)
    logits = STATES @ layer.kernel.numpy().T + layer.bias.numpy()
    if class_count:
        logits += layer.label_bias.numpy().T[LABELS][:, None]
    of_targets = np.take_along_axis(logits, TARGETS[..., None], axis=-1)[..., 0]
    return layer, of_targets, np.exp(logsumexp(logits, axis=-1))


@pytest.mark.parametrize("class_count", [0, CLASSES])
def test_sampled_denominator_is_unbiased_over_all_draws(class_count):
    layer, target_logits, denominators = make_softmax(4, 2, class_count)
    proposal, mean = np.exp(layer.log_proposal.numpy()), 0.0
    for draw in map(np.array, product(range(4), repeat=2)):
        log_p = layer.sampled_log_probabilities(STATES, TARGETS, LABELS, draw.astype("int32"))
        assert np.all(log_p <= 1e-6)
        mean += proposal[draw].prod() * np.exp(target_logits - log_p)
    np.testing.assert_allclose(mean, denominators, rtol=1e-4)


@pytest.mark.parametrize("class_count", [0, CLASSES])
def test_the_sampled_gradient_is_that_of_the_masked_formula(class_count):
    layer, _, _ = make_softmax(6, 4, class_count)
    states, draw = tf.constant(STATES), np.array([3, 1, 3, 5], "int32")
    counts = (np.arange(6) == draw[:, None]).sum(axis=0) / (4 * np.exp(layer.log_proposal.numpy()))
    is_target = np.arange(6) == TARGETS[..., None]
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(states)
        ours = layer.sampled_log_probabilities(states, TARGETS, LABELS, draw)
        logits = layer.logits(states, LABELS)
        total = tf.reduce_sum(tf.exp(logits) * np.where(is_target, 1, counts), axis=-1)
        plain = tf.reduce_sum(logits * is_target, axis=-1) - tf.math.log(total)
    sources = [states, *(weight.value for weight in layer.trainable_weights)]
    slopes = [tape.gradient(each, sources, states[:, :, 0]) for each in (ours, plain)]
    for pair in zip(*slopes, strict=True):
        np.testing.assert_allclose(*map(tf.convert_to_tensor, pair), atol=1e-5)


def test_a_draw_has_each_word_nearly_as_often_as_it_is_expected():
    layer, _, _ = make_softmax(30, 25)
    expected = 25 * np.exp(layer.log_proposal.numpy())
    counts = np.array([np.bincount(layer.draw_negatives(), minlength=30) for _ in range(200)])
    assert np.abs(counts - expected).max() < 2  # Independent draws would stray by 5 and more.
    np.testing.assert_allclose(counts.mean(axis=0), expected, atol=0.15)


def test_negatives_come_from_the_proposal_that_weighs_them():
    layer, target_logits, denominators = make_softmax(30, 25)
    draws = [layer(STATES, TARGETS, LABELS, training=True) for _ in range(60)]
    estimates = np.exp(target_logits - np.array(draws))
    standard_error = estimates.std(axis=0) / np.sqrt(len(draws))
    assert np.all(np.abs(estimates.mean(axis=0) - denominators) < 4 * standard_error)


@pytest.mark.parametrize(("negatives", "training"), [(2, False), (0, True), (50, True)])
def test_full_softmax_is_used_unless_sampling_saves_work_in_training(negatives, training):
    layer, target_logits, denominators = make_softmax(6, negatives)
    log_p = layer(STATES, TARGETS, LABELS, training=training)
    np.testing.assert_allclose(log_p, target_logits - np.log(denominators), atol=1e-5)


def test_huge_logits_stay_finite():
    layer, _, _ = make_softmax(6, 3)
    assert np.isfinite(layer(1e4 * STATES, TARGETS, LABELS, training=True)).all()
