"""The one model builder."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import keras

import keras_models
from keras_models.objective_model import ObjectiveModel
from keras_models.sequence_classifier import SequenceClassifier
from keras_models.tokens import RESERVED_TOKENS
from ssvae.base.errors import InputError
from ssvae.settings.tree import Settings, SsvaeSettings, resolved


@contextmanager
def seeded_layers(seed: int) -> Iterator[None]:
    """Seed the layers made inside, and leave the caller's random numbers as they were.

    Keras draws the seed of every initialiser and dropout layer from `random`.
    """
    state = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(state)


def copy_of(model: keras.Model, seed: int) -> keras.Model:
    with seeded_layers(seed):
        copied = keras.models.clone_model(model)
    if model.built:
        if not copied.built:
            copied.build_from_config(model.get_build_config())
        copied.set_weights(model.get_weights())
    return copied


def build_network(
    settings: Settings,
    word_count: int,
    class_count: int,
    multi_label: bool,
    classifier: keras.Model | None = None,
) -> ObjectiveModel:
    """Build what resolved `settings` describe, around the user's `classifier` if there is one."""
    with seeded_layers(settings.seed):
        if settings.model == "ssvae":
            network = _build_sequence_model(settings, word_count, class_count, classifier)
        elif classifier is None:
            network = _build_nvdm(settings, word_count, class_count, multi_label)
        else:
            raise InputError("a classifier of your own reads sequences, so it needs model='ssvae'")
        network.build(None)
    if isinstance(network, SequenceClassifier):
        _check_classifier(network, settings, class_count)
    return network


def _build_sequence_model(
    settings: Settings, word_count: int, class_count: int, classifier: keras.Model | None
) -> SequenceClassifier:
    chosen = settings.ssvae
    vocabulary_size = word_count + RESERVED_TOKENS
    shared = {
        "embedding": keras.layers.Embedding(vocabulary_size, chosen.embedding_dim),
        "classifier": _build_classifier(chosen, class_count) if classifier is None else classifier,
        "dropout": chosen.dropout,
        "perturbation": chosen.perturbation,
        "clip_value": settings.training.clip_value,
        "clip_norm": settings.training.clip_norm,
    }
    if settings.supervised:
        return SequenceClassifier(**shared)
    sizes = {"class_count": class_count, "units": chosen.units, "latent_dim": chosen.latent_dim}
    return keras_models.SSVAE(
        encoder=keras_models.SequenceEncoder(
            **sizes, pooling=chosen.pooling, dropout=chosen.dropout, batch_norm=chosen.batch_norm
        ),
        decoder=keras_models.SequenceDecoder(
            vocabulary_size,
            **sizes,
            cell=chosen.decoder,
            cell_clip=chosen.cell_clip,
            negatives=chosen.negatives,
            label_bias=chosen.label_bias,
            word_dropout=chosen.word_dropout,
            batch_norm=chosen.batch_norm,
        ),
        estimator=_build_estimator(chosen),
        alpha=resolved(chosen.alpha),
        reweighting=chosen.reweighting,
        per_token_reward=chosen.per_token_reward,
        free_bits=chosen.free_bits,
        **shared,
    )


def _build_classifier(chosen: SsvaeSettings, class_count: int) -> keras.Model:
    if chosen.classifier == "attention":
        return keras_models.SelfAttentionClassifier(class_count, chosen.units, chosen.dropout)
    return keras_models.RecurrentClassifier(
        class_count,
        chosen.units,
        cell=chosen.classifier,
        pooling=chosen.pooling,
        dropout=chosen.dropout,
        batch_norm=chosen.batch_norm,
    )


def _build_estimator(chosen: SsvaeSettings) -> keras.layers.Layer:
    if chosen.estimator == "s1":
        return keras_models.MovingAverageSampling(resolved(chosen.samples))
    if chosen.estimator == "s2":
        return keras_models.LeaveOneOutSampling(resolved(chosen.samples))
    return keras_models.Enumeration()


def _check_classifier(network: SequenceClassifier, settings: Settings, class_count: int) -> None:
    log_q, attention = network.classify(*network.embed(keras.ops.ones((1, 8), "int32")))
    if tuple(log_q.shape) != (1, class_count):
        raise InputError(
            f"the classifier must return one logit for each of the {class_count} classes, "
            f"and it returns the shape {tuple(log_q.shape[1:])} per text"
        )
    if settings.ssvae.reweighting and not settings.supervised and attention is None:
        raise InputError(
            "ssvae.reweighting needs a classifier with attention: ssvae.classifier = attention"
        )
    if settings.ssvae.pretraining_epochs and not hasattr(network.classifier, "rnn"):
        raise InputError(
            "ssvae.pretraining_epochs needs a classifier whose recurrent layer is `rnn`"
        )


def _build_nvdm(
    settings: Settings, word_count: int, class_count: int, multi_label: bool
) -> keras_models.NVDM:
    chosen = settings.nvdm
    joint = chosen.classifier == "mlp"
    classifier = None
    if class_count and joint:
        classifier = keras.Sequential(
            [
                keras.layers.Dense(chosen.classifier_units, activation="relu"),
                keras.layers.Dropout(chosen.dropout),
                keras.layers.Dense(class_count),
            ]
        )
    elif class_count:
        # Receives the SVM's weights once the unsupervised model is trained.
        classifier = keras.layers.Dense(class_count, trainable=False)
    return keras_models.NVDM(
        word_count,
        keras_models.BagEncoder(chosen.hidden_units, chosen.latent_dim, chosen.word_dropout),
        classifier,
        threshold=keras_models.LabelThreshold(chosen.threshold_l2) if multi_label else None,
        softmax_labels=chosen.softmax_labels and joint,
        alpha=resolved(chosen.alpha) if joint else 0.0,
        clip_value=settings.training.clip_value,
        clip_norm=settings.training.clip_norm,
    )
