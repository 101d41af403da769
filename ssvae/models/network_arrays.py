"""A neural network's classifier as the JSON and the arrays that the runtime reads."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import keras
import numpy as np
from scipy.special import softmax

from keras_models import bag_encoder, nvdm
from keras_models.tokens import RESERVED_TOKENS
from ssvae.runtime.weights import Weights

if TYPE_CHECKING:
    from ssvae.models.network_model import NetworkModel

Config = dict[str, Any]
Arrays = dict[str, np.ndarray]


def describe_network(model: NetworkModel) -> tuple[Config, Weights]:
    config, arrays = (_bag_network if model.reads_bags else _sequence_network)(model)
    size = len(model.words) + RESERVED_TOKENS
    return config | {"vocabulary_size": size, "multi_label": model.multi_label}, Weights(arrays)


def _sequence_network(model: NetworkModel) -> tuple[Config, Arrays]:
    chosen, classifier = model.settings.ssvae, model.network.classifier
    kernel, recurrent, bias = classifier.rnn.get_weights()
    arrays = {"input.kernel": kernel, "recurrent.kernel": recurrent}
    # A GRU has a second bias, which its reset gate scales.
    arrays |= dict(zip(("input.bias", "recurrent.bias"), np.atleast_2d(bias), strict=False))
    arrays |= {"embeddings": model.network.embedding.embeddings.numpy()}
    arrays |= _dense("logits", classifier.logits)
    if has_attention := chosen.classifier == "attention":
        arrays |= _dense("query", classifier.query)
        arrays["score"] = classifier.score.kernel.numpy()[:, 0]
    else:
        arrays |= _dense("hidden", classifier.hidden)
        if chosen.batch_norm:
            gain, shift, mean, variance = classifier.normalisation.get_weights()
            gain = gain / np.sqrt(variance + classifier.normalisation.epsilon)
            arrays["hidden.kernel"] = arrays["hidden.kernel"] * gain
            arrays["hidden.bias"] = (arrays["hidden.bias"] - mean) * gain + shift
    config = {
        "kind": "sequences",
        "cell": "lstm" if chosen.classifier == "lstm" else "gru",
        "pooling": "attention" if has_attention else chosen.pooling,
        "max_length": model.settings.text.max_length,
    }
    return config, arrays


def _bag_network(model: NetworkModel) -> tuple[Config, Arrays]:
    network, encoder = model.network, model.network.encoder
    decoder, word_bias = network.decoder.get_weights()
    arrays = {"idf": encoder.idf.numpy(), "decoder": decoder.T}
    arrays["usual_slope"] = decoder @ softmax(word_bias)
    arrays |= _dense("hidden", encoder.hidden) | _dense("mean", encoder.posterior.mean)
    if has_hidden_layer := isinstance(network.classifier, keras.Sequential):
        first, *_, last = network.classifier.layers
        arrays |= _dense("classifier", first) | _dense("logits", last)
    else:
        arrays |= _dense("logits", network.classifier)
    if model.multi_label:
        arrays |= _dense("threshold", network.threshold)
    config = {
        "kind": "bags",
        "has_hidden_layer": has_hidden_layer,
        "independent": model.multi_label and not network.softmax_labels,
        "input_norm": bag_encoder.INPUT_NORM,
        "evidence": [nvdm.EVIDENCE_GAIN, nvdm.EVIDENCE_PRIOR_WORDS, nvdm.EVIDENCE_LIMIT],
    }
    return config, arrays


def _dense(name: str, layer: keras.Layer) -> Arrays:
    return {f"{name}.kernel": layer.kernel.numpy(), f"{name}.bias": layer.bias.numpy()}
