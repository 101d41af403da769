"""Several classifiers that vote by adding their logits."""

from typing import Any

import keras
from keras import ops

from keras_models.ngram_classifier import NgramClassifier
from keras_models.sentence_encoder import SentenceEncoder
from keras_models.tokens import Tensor

# However sure the network is, the others can outvote it.
LEAST_PROBABILITY = 1e-5


def logits_of(probabilities: Tensor, multi_label: bool) -> Tensor:
    logits = ops.log(probabilities + LEAST_PROBABILITY)
    return logits - ops.log(1.0 - probabilities + LEAST_PROBABILITY) if multi_label else logits


def select_labels(probabilities: Tensor, threshold: Tensor, at_least_one: Tensor) -> Tensor:
    """The labels that reach `threshold`, and the likeliest one if `at_least_one`."""
    likeliest = ops.one_hot(ops.argmax(probabilities, axis=1), probabilities.shape[1])
    return ops.logical_or(probabilities >= threshold, likeliest * at_least_one > 0)


class Committee(keras.Model):
    """The weights of the default model, and its vote.

        logits = votes[0] · (n-gram scores + head(sentence vector)) + votes[1] · network's + offset

    `network` is an SSVAE, an NVDM, one of their classifiers or None. `encoder` is optional too.
    """

    def __init__(
        self,
        ngrams: NgramClassifier,
        network: keras.Model | None,
        encoder: SentenceEncoder | None,
        multi_label: bool,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        class_count = ngrams.bias.shape[0]
        self.ngrams = ngrams
        self.network = network
        self.encoder = encoder
        self.multi_label = multi_label
        if encoder is not None:
            self.head = keras.layers.Dense(class_count, kernel_initializer="zeros")
            self.head.build((None, encoder.width))
        self.votes = self.add_weight((2,), "zeros", trainable=False, name="votes")
        self.offset = self.add_weight((class_count,), "zeros", trainable=False, name="offset")
        self.threshold = self.add_weight((), "zeros", trainable=False, name="threshold")
        self.at_least_one = self.add_weight((), "zeros", trainable=False, name="at_least_one")
        self.built = True

    def decide(
        self,
        ngram_scores: Tensor,
        sentence_vectors: Tensor | None,
        network_probabilities: Tensor | None,
    ) -> dict[str, Tensor]:
        """`probabilities`, and for multi-label data the mask `selected`."""
        linear = ngram_scores
        if sentence_vectors is not None:
            linear += self.head(sentence_vectors)
        logits = self.votes[0] * linear + self.offset
        if network_probabilities is not None:
            logits += self.votes[1] * logits_of(network_probabilities, self.multi_label)
        if not self.multi_label:
            return {"probabilities": ops.softmax(logits)}
        probabilities = ops.sigmoid(logits)
        selected = select_labels(probabilities, self.threshold, self.at_least_one)
        return {"probabilities": probabilities, "selected": selected}
