"""Tiny models with random weights, and ways to look at their gradients."""

import keras
import numpy as np
import tensorflow as tf
from keras import ops

import keras_models
from ssvae.models.networks import seeded_layers

VOCABULARY, EMBEDDING, UNITS, LATENT, CLASSES = 10, 5, 4, 2, 3
NOISE = np.random.default_rng(7).standard_normal((64, LATENT)).astype("float32")
PRIOR = (0.6, 0.3, 0.1)
TEXTS = [[4, 5, 6], [7, 1], [9, 9, 4, 8], [5], [6, 7, 8]]
LABELS = [2, -1, 0, -1, -1]


def randomise(layer, scale=0.5):
    """Fresh layers hold zeros, which would hide a missing term."""
    random = np.random.default_rng(0)
    for variable in layer.trainable_weights:
        variable.assign(scale * random.standard_normal(variable.shape))
    return layer


def make_ssvae(
    classifier="lstm",
    cell="clstm2",
    pooling="last",
    label_bias=False,
    batch_norm=False,
    dropout=0.0,
    negatives=0,
    **options,
):
    with seeded_layers(0):
        if classifier == "attention":
            classifier = keras_models.SelfAttentionClassifier(CLASSES, UNITS, dropout=dropout)
        elif isinstance(classifier, str):
            classifier = keras_models.RecurrentClassifier(
                CLASSES, UNITS, classifier, pooling, dropout=dropout, batch_norm=batch_norm
            )
        shared = {"units": UNITS, "latent_dim": LATENT, "batch_norm": batch_norm}
        model = keras_models.SSVAE(
            keras.layers.Embedding(VOCABULARY, EMBEDDING),
            classifier,
            keras_models.SequenceEncoder(CLASSES, pooling=pooling, dropout=dropout, **shared),
            keras_models.SequenceDecoder(
                VOCABULARY,
                CLASSES,
                cell=cell,
                cell_clip=1.25,
                negatives=negatives,
                label_bias=label_bias,
                word_dropout=dropout,
                **shared,
            ),
            dropout=dropout,
            **options,
        )
        model.build(None)
    return randomise(model)


class FreeClassifier(keras.Model):
    """Theorem 1's classifier of unlimited capacity, for one text: its outputs are its weights."""

    def __init__(self, length=1):
        super().__init__()
        self.logits = self.add_weight((CLASSES,), "zeros")
        self.attention = self.add_weight((length,), "ones")
        self.built = True

    def call(self, inputs):
        rows = ops.ones((ops.shape(inputs[0])[0], 1))
        return {"logits": rows * self.logits, "attention": rows * self.attention}


def make_label_blind_ssvae(length=1, **options):
    """A uniform `FreeClassifier`, and an autoencoder that sees y only by a zeroed `label_bias`."""
    model = make_ssvae(FreeClassifier(length), "vanilla", label_bias=True, **options)
    posterior = model.encoder.posterior
    for layer, label_rows in [
        (model.decoder.start, slice(None, CLASSES)),
        (posterior.mean, slice(-CLASSES, None)),
        (posterior.log_scale, slice(-CLASSES, None)),
    ]:
        kernel = layer.kernel.numpy()
        kernel[label_rows] = 0
        layer.kernel.assign(kernel)
    model.decoder.softmax.label_bias.assign(np.zeros((VOCABULARY, CLASSES)))
    model.classifier.logits.assign(np.zeros(CLASSES))
    model.classifier.attention.assign(np.ones(length))
    return model


def pad(texts, extra=0):
    width = max(1, *map(len, texts)) + extra
    return np.array([[*text, *[0] * (width - len(text))] for text in texts], "int32")


def loss_and_gradients(model, inputs, labels, variables=None):
    with tf.GradientTape() as tape:
        loss = model.objective(tf.constant(inputs), tf.constant(labels), training=True)["loss"]
    sources = [each.value for each in variables or model.trainable_weights]
    gradients = tape.gradient(loss, sources, unconnected_gradients="zero")
    return float(loss), [tf.convert_to_tensor(each).numpy() for each in gradients]


def logit_gradient(model, text):
    """Of the loss on one unlabelled text, by a `FreeClassifier`'s logits."""
    return loss_and_gradients(model, pad([text]), [-1], [model.classifier.logits])[1][0]


def flatten(arrays):
    return np.concatenate([np.ravel(each) for each in arrays])
