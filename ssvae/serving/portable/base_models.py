"""Each kind of base model as a folder of arrays, and the JSON that the runtime reads."""

from pathlib import Path
from typing import Any

import keras
import numpy as np
from scipy.special import softmax

from keras_models import bag_encoder, ngram_classifier, nvdm
from keras_models.tokens import RESERVED_TOKENS
from ssvae.base.errors import InputError
from ssvae.features.encoder.onnx_graph import with_graph
from ssvae.models.base_models import BaseClassifier, EncoderBase, NetworkBase, NgramBase
from ssvae.models.base_models.network import MIN_PROBABILITY
from ssvae.models.network_model import NetworkModel
from ssvae.runtime.weights import in_int8

Config = dict[str, Any]
Arrays = dict[str, np.ndarray]


def write_base_model(base: BaseClassifier, folder: Path, int8: bool) -> Config:
    if isinstance(base, NgramBase):
        return _write_ngrams(base, folder, int8)
    if isinstance(base, EncoderBase):
        return _write_encoder(base, folder, int8)
    if isinstance(base, NetworkBase):
        return write_network(base.neural, folder)
    raise InputError(f"the portable format cannot hold a base model of the kind {base.kind!r}")


def write_network(model: NetworkModel, folder: Path) -> Config:
    config, arrays = (_bag_network if model.reads_bags else _sequence_network)(model)
    return config | {
        "arrays": _save(folder, arrays),
        "vocabulary_size": len(model.words) + RESERVED_TOKENS,
        "multi_label": model.multi_label,
        "least_probability": MIN_PROBABILITY,
    }


def _write_ngrams(base: NgramBase, folder: Path, int8: bool) -> Config:
    layer = base.layer
    arrays = {name: getattr(layer, name).numpy() for name in ("pairs", "idf", "piece_idf", "bias")}
    for name in ("kernel", "piece_kernel"):
        table = getattr(layer, name).numpy()
        arrays |= in_int8(name, table) if int8 else {name: table}
    return {
        "kind": "ngrams",
        "arrays": _save(folder, arrays),
        "vocabulary_size": layer.vocabulary_size,
        "longest_word": ngram_classifier.LONGEST_WORD,
        "piece_lengths": ngram_classifier.PIECE_LENGTHS,
    }


def _write_encoder(base: EncoderBase, folder: Path, int8: bool) -> Config:
    config, weights = base.encoder.describe()
    arrays = with_graph(config, weights, int8) | _dense("head", base.head)
    for name in [name for name in arrays if name.startswith("words.") and int8]:
        arrays |= in_int8(name, arrays[name])
    if base.similarity is not None:
        arrays["centre"], arrays["prototypes"] = base.similarity.get_weights()
    return config | {"kind": "encoder", "arrays": _save(folder, arrays)}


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


def _save(folder: Path, arrays: Arrays) -> list[str]:
    folder.mkdir(parents=True)
    for name, values in arrays.items():
        np.save(folder / f"{name}.npy", np.asarray(values, order="C"))
    return list(arrays)
