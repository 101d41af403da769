"""Sampling the label, and reweighting the reward (section V)."""

from itertools import product

import numpy as np
import pytest
import tensorflow as tf
from scipy.special import log_softmax

from keras_models import Enumeration, LeaveOneOutSampling, MovingAverageSampling
from ssvae.models.networks import seeded_layers

from .paper import PaperSSVAE, assert_is_gradient_of
from .tiny import (
    CLASSES,
    LABELS,
    NOISE,
    PRIOR,
    TEXTS,
    VOCABULARY,
    flatten,
    logit_gradient,
    loss_and_gradients,
    make_label_blind_ssvae,
    make_ssvae,
    pad,
)

ESTIMATORS = {"exact": Enumeration, "s1": MovingAverageSampling, "s2": LeaveOneOutSampling}
LOGITS = np.array([[0.3, -0.5, 1.0]], "float32")
LOG_Q = log_softmax(LOGITS, axis=1)


def make_estimator(name, **options):
    with seeded_layers(0):
        return ESTIMATORS[name](**options)


def every_draw(q, samples):
    """Each tuple of labels that could be sampled for one text, with its probability."""
    for draw in product(range(len(q)), repeat=samples):
        yield np.array([draw], "int32"), np.prod(q[list(draw)])


def expectation(estimator, q, measure):
    """The exact mean of `measure()` over the labels that `estimator` could propose."""
    if isinstance(estimator, Enumeration):
        return measure()
    state, mean = estimator.get_weights(), 0.0
    for draw, probability in every_draw(q, estimator.samples):
        estimator.set_weights(state)
        estimator.propose = lambda _, draw=draw: tf.constant(draw)
        mean = mean + probability * measure()
    return mean


@pytest.mark.parametrize(
    ("name", "reweighting", "per_token"),
    [
        ("exact", False, True),
        ("exact", True, False),
        ("exact", True, True),
        ("s1", False, False),
        ("s1", False, True),
        ("s1", True, False),
        ("s1", True, True),
        ("s2", False, False),
        ("s2", True, True),
    ],
)
def test_mean_gradient_is_the_exact_gradient(name, reweighting, per_token, fixed_noise):
    estimator, text = make_estimator(name), [8, 4]
    model = make_ssvae(
        "attention",
        estimator=estimator,
        class_prior=PRIOR,
        reweighting=reweighting,
        per_token_reward=per_token,
    )
    model.kl_weight.assign(0.4)
    model.objective(pad([[5, 6]]), np.array([-1]), training=True)  # gives S1 a baseline
    paper = PaperSSVAE(model, PRIOR, kl_weight=0.4)
    q = np.exp(paper.classify(text)[0])
    # Only eqs. 24 and 26 take a mean per word.
    literal = per_token and (reweighting or name == "s1")
    rewards = paper.rewards(text, NOISE[0], reweighting, literal)

    def surrogate(moved):
        """The autoencoder learns from eq. 2 as it stands; the classifier from fixed rewards."""
        log_q, _ = moved.classify(text)
        return -(q @ moved.bounds(text, NOISE[0]) + np.exp(log_q) @ (rewards - log_q))

    def measure():
        loss, gradients = loss_and_gradients(model, pad([text]), [-1])
        return np.array([loss, *gradients], object)

    loss, *gradients = expectation(estimator, q, measure)
    assert loss == pytest.approx(-paper.unlabeled_bound(text, NOISE[0]), rel=1e-5)
    assert_is_gradient_of(surrogate, paper, model, gradients)


@pytest.mark.parametrize("name", ["s1", "s2"])
def test_labels_are_sampled_independently_from_q(name):
    draws = make_estimator(name, samples=2).propose(np.repeat(LOG_Q, 20_000, axis=0)).numpy()
    shares = np.bincount(draws @ [CLASSES, 1]).reshape(CLASSES, CLASSES) / len(draws)
    np.testing.assert_allclose(shares, np.exp(LOG_Q.T + LOG_Q), atol=0.01)


@pytest.mark.parametrize(("name", "samples"), [("s1", 1), ("s1", 2), ("s2", 2), ("s2", 3)])
def test_baseline_cuts_the_variance_and_keeps_the_mean(name, samples):
    estimator, q = make_estimator(name, samples=samples), np.exp(LOG_Q[0])
    per_word, logits = np.array([-5.0, -5.2, -5.1], "float32"), tf.constant(LOGITS)
    # S1 has seen only a much shorter text.
    seen = np.full((1, samples), 2)
    estimator(LOG_Q, seen, 3 * per_word[seen], np.array([3.0]), training=True)
    rewards = 40 * per_word

    with_baseline, without, probabilities = [], [], []
    for draw, probability in every_draw(q, samples):
        with tf.GradientTape() as tape:
            tape.watch(logits)
            log_q = tf.nn.log_softmax(logits)
            _, surrogate = estimator(log_q, draw, rewards[draw], np.array([40.0]))
        with_baseline.append(tape.gradient(surrogate, logits)[0])
        without.append(rewards[draw[0]] @ (np.eye(CLASSES)[draw[0]] - q) / samples)
        probabilities.append(probability)

    exact = q * (rewards - q @ rewards)
    np.testing.assert_allclose(probabilities @ np.array(with_baseline), exact, atol=1e-3)

    def variance(gradients):
        return probabilities @ np.sum((np.array(gradients) - exact) ** 2, axis=1)

    assert variance(with_baseline) < variance(without) / 100


def test_s1_baseline_is_a_moving_average_of_earlier_rewards_per_word():
    estimator, scale = make_estimator("s1", smoothing=0.9), tf.constant([10.0, 2.0])
    for mean in (-4.0, -6.0, -5.0):
        rewards = tf.constant([[10 * (mean + 1)], [2 * (mean - 1)]])
        baseline = estimator.baseline(rewards, scale, training=True)
    average = np.average([-4.0, -6.0], weights=[0.9, 1.0])
    np.testing.assert_allclose(baseline, [[10 * average], [2 * average]], rtol=1e-5)


def test_s2_needs_two_samples():
    with pytest.raises(ValueError, match="at least 2"):
        LeaveOneOutSampling(1)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_reweighting_changes_only_the_classifiers_gradient(name, fixed_noise):
    def gradients(reweighting):
        model = make_ssvae("attention", estimator=make_estimator(name), reweighting=reweighting)
        classifier = model.classifier.trainable_weights
        autoencoder = model.encoder.trainable_weights + model.decoder.trainable_weights
        loss, found = loss_and_gradients(model, pad(TEXTS), LABELS, classifier + autoencoder)
        return flatten(found[: len(classifier)]), flatten([loss, *found[len(classifier) :]])

    (classifier, rest), (plain_classifier, plain_rest) = gradients(True), gradients(False)
    np.testing.assert_allclose(rest, plain_rest, atol=1e-6)
    assert np.abs(classifier - plain_classifier).max() > 1e-3


@pytest.mark.parametrize("name", ESTIMATORS)
def test_no_gradient_flows_through_the_attention_in_the_reward(name):
    model = make_label_blind_ssvae(4, estimator=make_estimator(name), reweighting=True)
    model.decoder.softmax.label_bias.assign(np.eye(VOCABULARY, CLASSES, -4))
    outputs = [model.classifier.logits, model.classifier.attention]
    _, (of_logits, of_attention) = loss_and_gradients(model, [[4, 5, 4, 8]] * 8, [-1] * 8, outputs)
    assert np.abs(of_logits).max() > 1e-3
    assert not of_attention.any()


def test_reweighting_needs_attention():
    with pytest.raises(ValueError, match="attention"):
        loss_and_gradients(make_ssvae(reweighting=True), pad(TEXTS), LABELS)


def with_a_word_for_each_class(model, strength):
    """Class k favours word 4 + k. The three are alike, so no other word depends on the label."""
    output = model.decoder.softmax
    for variable in (output.kernel, output.bias):
        values = variable.numpy()
        values[4:7] = values[4]
        variable.assign(values)
    output.label_bias.assign(strength * np.eye(VOCABULARY, CLASSES, -4))
    return model


def test_theorem_2_words_that_ignore_the_label_can_be_left_out_of_the_reward():
    text, relevant = [8, 5, 9, 7, 5, 4], np.array([0.0, 1, 0, 0, 1, 1])

    def gradient(attention, **options):
        model = with_a_word_for_each_class(make_label_blind_ssvae(len(text), **options), 1.0)
        model.classifier.attention.assign(attention)
        return logit_gradient(model, text)

    plain = gradient(relevant)
    assert np.abs(plain).max() > 0.1
    literal = {"reweighting": True, "per_token_reward": True}
    # Eq. 24 divides eq. 22's sum by the number of relevant words.
    np.testing.assert_allclose(gradient(relevant, **literal) * relevant.sum(), plain, atol=1e-5)
    np.testing.assert_allclose(gradient(1 - relevant, **literal), 0, atol=1e-5)


@pytest.mark.parametrize(("name", "reweighting"), [("exact", True), ("s1", False)])
@pytest.mark.parametrize(("per_token", "favoured"), [(False, 2), (True, 0)])
def test_a_skewed_prior_swamps_only_the_per_token_reward(
    name, reweighting, per_token, favoured, fixed_noise
):
    text, estimator = [6] * 5, make_estimator(name)  # the rarest class's word
    model = make_label_blind_ssvae(
        len(text),
        estimator=estimator,
        class_prior=[0.9, 0.08, 0.02],
        reweighting=reweighting,
        per_token_reward=per_token,
    )
    with_a_word_for_each_class(model, 1.5)
    uniform = np.full(CLASSES, 1 / CLASSES)
    assert expectation(estimator, uniform, lambda: logit_gradient(model, text)).argmin() == favoured
