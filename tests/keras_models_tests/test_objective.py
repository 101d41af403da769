"""SSVAE's loss and its gradient against eqs. 1 to 3."""

import keras
import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from keras_models import Enumeration, LeaveOneOutSampling, MovingAverageSampling
from keras_models.kl_annealing import annealed_kl_weight
from keras_models.sequence_classifier import SequenceClassifier

from .paper import PaperSSVAE, assert_is_gradient_of
from .tiny import (
    LABELS,
    NOISE,
    PRIOR,
    TEXTS,
    FreeClassifier,
    flatten,
    logit_gradient,
    loss_and_gradients,
    make_label_blind_ssvae,
    make_ssvae,
    pad,
)

ALPHA = 2.0


@pytest.mark.parametrize(
    "options",
    [
        {"cell": "clstm2"},
        {"cell": "clstm1", "classifier": "attention"},
        {"cell": "vanilla", "classifier": "gru", "pooling": "mean", "label_bias": True},
    ],
    ids=lambda options: options["cell"],
)
def test_loss_and_gradient_are_those_of_equation_3(options, fixed_noise):
    model = make_ssvae(alpha=ALPHA, class_prior=[6, 3, 1], **options)
    model.kl_weight.assign(0.4)
    texts, labels = [*TEXTS, [], []], [*LABELS, 1, -1]
    gamma = ALPHA * (1 + 4 / 3)

    def per_text(paper):
        return paper.total_objective(texts, labels, NOISE, gamma) / len(texts)

    paper = PaperSSVAE(model, PRIOR, kl_weight=0.4)
    loss, gradients = loss_and_gradients(model, pad(texts), labels)
    assert loss == pytest.approx(per_text(paper), rel=1e-5)
    assert_is_gradient_of(per_text, paper, model, gradients)


def test_a_unit_pays_nothing_for_its_free_bits(fixed_noise):
    model = make_ssvae(alpha=ALPHA, free_bits=0.2)
    paper = PaperSSVAE(model, free_bits=0.2)
    kl = np.array([paper.encode(text, label, 0)[1] for text in TEXTS for label in range(3)])
    assert kl.min() < 0.2 < kl.max()

    def per_text(paper):
        return paper.total_objective(TEXTS, LABELS, NOISE, ALPHA * (1 + 3 / 2)) / len(TEXTS)

    loss, gradients = loss_and_gradients(model, pad(TEXTS), LABELS)
    assert loss == pytest.approx(per_text(paper), rel=1e-5)
    assert_is_gradient_of(per_text, paper, model, gradients)
    bounds = [PaperSSVAE(model).bounds(text, 0) for text in TEXTS]
    np.testing.assert_allclose(model.label_bounds(pad(TEXTS)), bounds, rtol=1e-4)


@pytest.mark.parametrize("classifier", ["lstm", "attention"])
def test_perturbation_adds_the_divergence_after_the_worst_move(classifier, fixed_noise):
    plain, model = (make_ssvae(classifier, alpha=ALPHA, perturbation=size) for size in (0, 1.5))
    start, texts, labels = PaperSSVAE(model), [*TEXTS, []], [*LABELS, -1]

    def worst_direction(words):
        second, best = np.argsort(start.classify_embedded(words)[0])[-2:]
        steps = 1e-6 * np.eye(words.size).reshape(words.size, *words.shape)
        margins = [start.classify_embedded(words + step)[0] for step in (*steps, 0)]
        slope = np.array([each[best] - each[second] for each in margins])
        slope = (slope[:-1] - slope[-1]).reshape(words.shape)
        return -slope / (np.linalg.norm(slope) or 1)

    fixed = [(text, start.classify(text)[0], worst_direction(start.embed(text))) for text in texts]

    def term(paper):
        size = 1.5 * np.sqrt(np.mean(paper.embed(np.concatenate(TEXTS)) ** 2))
        divergences = [
            np.exp(log_q) @ (log_q - paper.classify_embedded(paper.embed(text) + size * move)[0])
            for text, log_q, move in fixed
        ]
        return ALPHA * np.mean(divergences)

    before, after = (loss_and_gradients(each, pad(texts, 2), labels) for each in (plain, model))
    assert after[0] - before[0] == pytest.approx(term(start), rel=1e-3)
    added = [with_it - without for without, with_it in zip(before[1], after[1], strict=True)]
    assert_is_gradient_of(term, start, model, added)


def test_the_labels_alone_get_the_same_perturbation_term(fixed_noise):
    plain, model = (make_ssvae(alpha=1, perturbation=size) for size in (0, 1.5))
    alone = SequenceClassifier(model.embedding, model.classifier, 0, perturbation=1.5)
    before, after = (loss_and_gradients(each, pad(TEXTS), LABELS)[0] for each in (plain, model))
    terms = alone.objective(pad(TEXTS), np.array(LABELS), training=True)
    assert after > before
    added = float(terms["loss"] - terms["classification_loss"])
    assert added == pytest.approx(after - before, abs=1e-5)


def test_a_batch_of_any_mix_stands_for_the_whole_data_set(fixed_noise):
    # The data set holds each of the batch's unlabelled texts six times.
    copies = [1 if label >= 0 else 6 for label in LABELS]
    rows = np.repeat(np.arange(len(TEXTS)), copies)
    model = make_ssvae(alpha=ALPHA, labeled_share=2 / 20)
    texts, labels = [TEXTS[row] for row in rows], np.take(LABELS, rows)
    total = PaperSSVAE(model).total_objective(texts, labels, NOISE[rows], ALPHA * (1 + 18 / 2))
    loss, _ = loss_and_gradients(model, pad(TEXTS), LABELS)
    assert loss == pytest.approx(total / 20, rel=1e-5)


@pytest.mark.parametrize("estimator", [Enumeration, MovingAverageSampling, LeaveOneOutSampling])
def test_batch_of_labeled_texts_alone(estimator, fixed_noise):
    model = make_ssvae(alpha=ALPHA, labeled_share=0.1, estimator=estimator())
    labels, state = [0, 1, 2, 1, 0], flatten(model.get_weights())
    loss, gradients = loss_and_gradients(model, pad(TEXTS), labels)
    expected = PaperSSVAE(model).total_objective(TEXTS, labels, NOISE, ALPHA) / len(TEXTS)
    assert loss == pytest.approx(expected, rel=1e-5)
    assert np.isfinite(flatten(gradients)).all()
    np.testing.assert_array_equal(flatten(model.get_weights()), state)  # S1's baseline too


def test_batch_of_unlabeled_texts_alone(fixed_noise):
    model, labels = make_ssvae(labeled_share=0.1), [-1] * len(TEXTS)
    loss, gradients = loss_and_gradients(model, pad(TEXTS), labels)
    expected = PaperSSVAE(model).total_objective(TEXTS, labels, NOISE, 0.0) / len(TEXTS)
    assert loss == pytest.approx(expected, rel=1e-5)
    assert np.isfinite(flatten(gradients)).all()


def test_batch_of_empty_texts_alone():
    model = make_ssvae("attention", reweighting=True, batch_norm=True, negatives=3, dropout=0.5)
    loss, gradients = loss_and_gradients(model, pad([[], []]), [1, -1])
    assert np.isfinite(flatten([loss, *gradients])).all()


@pytest.mark.parametrize(
    "options",
    [
        {"pooling": "last", "batch_norm": True},
        {"pooling": "mean", "cell": "clstm1", "label_bias": True},
        {"classifier": "attention", "reweighting": True},
    ],
    ids=["batch_norm", "mean", "reweighting"],
)
def test_padding_changes_nothing(options, fixed_noise):
    def outcome(extra):
        model = make_ssvae(**options)
        loss, gradients = loss_and_gradients(model, pad(TEXTS, extra), LABELS)
        # The weights hold batch normalisation's moving statistics.
        return flatten([loss, *gradients, *model.get_weights(), model(pad(TEXTS, extra))])

    np.testing.assert_allclose(outcome(3), outcome(0), rtol=1e-4, atol=1e-5)


def test_candidate_labels_of_a_text_share_noise_dropout_and_negatives():
    # The label changes nothing here, so only an unshared draw could move the classifier.
    model = make_label_blind_ssvae(dropout=0.5, negatives=3)
    logits = [model.classifier.logits]
    outcomes = [loss_and_gradients(model, pad(TEXTS), [-1] * 5, logits) for _ in range(3)]
    assert len({loss for loss, _ in outcomes}) == 3
    np.testing.assert_allclose([gradient for _, gradient in outcomes], 0, atol=1e-5)


def test_word_dropout_hides_whole_embeddings():
    dropped = make_ssvae(dropout=0.5).decoder.word_dropout(np.ones((20, 20, 5)), training=True)
    kept = np.mean(dropped.numpy() > 0, axis=-1)
    assert set(kept.flat) == {0, 1}
    assert kept.mean() == pytest.approx(0.5, abs=0.1)


def test_theorem_1_the_best_classifier_is_the_softmax_of_the_bounds(fixed_noise):
    model, text = make_ssvae(FreeClassifier(), class_prior=PRIOR), TEXTS[2]
    bounds = PaperSSVAE(model, PRIOR).bounds(text, NOISE[0])
    logits = model.classifier.logits
    assert np.abs(softmax(logits.numpy()) - softmax(bounds)).max() > 0.1
    for _ in range(2):
        # The natural gradient, which needs no step size.
        logits.assign(logits - logit_gradient(model, text) / softmax(logits.numpy()))
    np.testing.assert_allclose(softmax(logits.numpy()), softmax(bounds), atol=1e-4)
    loss, _ = loss_and_gradients(model, pad([text]), [-1])
    assert loss == pytest.approx(-logsumexp(bounds), rel=1e-5)


@pytest.mark.parametrize(("clip_value", "clip_norm"), [(0.05, 1e3), (1e3, 0.3), (0.05, 0.3)])
def test_gradients_are_clipped_by_value_and_then_by_norm(clip_value, clip_norm, fixed_noise):
    model = make_ssvae(clip_value=clip_value, clip_norm=clip_norm)
    raw = flatten(loss_and_gradients(model, pad(TEXTS), LABELS)[1])
    assert np.abs(raw).max() > 0.05
    assert np.linalg.norm(np.clip(raw, -0.05, 0.05)) > 0.3
    expected = np.clip(raw, -clip_value, clip_value)
    expected *= min(1, clip_norm / np.linalg.norm(expected))

    before = flatten(model.trainable_weights)
    model.compile(keras.optimizers.SGD(1.0), run_eagerly=True)
    model.train_on_batch(pad(TEXTS), np.array(LABELS))
    np.testing.assert_allclose(before - flatten(model.trainable_weights), expected, atol=1e-6)


@pytest.mark.parametrize("epoch", [0, 50, 75, 100])
def test_kl_weight_follows_the_papers_hundred_epochs(epoch):
    assert annealed_kl_weight(epoch / 100) == pytest.approx(1 / (1 + np.exp((75 - epoch) / 12)))
