"""Each kind of base model as a folder of arrays, and the JSON that the runtime reads."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
from scipy.special import softmax

from keras_models import bag_encoder, ngram_classifier, nvdm
from keras_models.tokens import RESERVED_TOKENS
from ssvae.base.errors import InputError
from ssvae.features.characters import piece_rules
from ssvae.features.encoder.sentence_pieces import model_file
from ssvae.models.base_models import BaseClassifier, EncoderBase, NetworkBase, NgramBase
from ssvae.models.base_models.network import MIN_PROBABILITY
from ssvae.models.model import as_tensor
from ssvae.models.network_model import NetworkModel
from ssvae.runtime.encoder import graph_inputs
from ssvae.runtime.weights import GRAPH, PIECES, SCALES, Weights
from ssvae.serving.portable.transformer import measure_peaks, transformer_graph

Config = dict[str, Any]
Arrays = dict[str, np.ndarray]


def write_base_model(base: BaseClassifier, folder: Path, samples: Sequence[str] | None) -> Config:
    """In int8 if there are `samples`: some texts, from which an encoder's scales are chosen."""
    if isinstance(base, NgramBase):
        return _write_ngrams(base, folder, samples is not None)
    if isinstance(base, EncoderBase):
        return _write_encoder(base, folder, samples)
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
        arrays |= _table(name, [getattr(layer, name)], int8)
    return {
        "kind": "ngrams",
        "arrays": _save(folder, arrays),
        "vocabulary_size": layer.vocabulary_size,
        "longest_word": ngram_classifier.LONGEST_WORD,
        "piece_lengths": ngram_classifier.PIECE_LENGTHS,
    }


def _write_encoder(base: EncoderBase, folder: Path, samples: Sequence[str] | None) -> Config:
    spec, network = base.encoder.spec, base.encoder.network
    arrays = _table("words", [network.words, *network.more_words], samples is not None)
    arrays |= {"positions": network.positions.numpy(), **_dense("head", base.head)}
    if base.similarity is not None:
        arrays["centre"], arrays["prototypes"] = base.similarity.get_weights()
    if network.relative_bias is not None:
        bias = network.relative_bias(np.zeros((1, spec.architecture.max_tokens), np.int32)).numpy()
        # What the first token adds for each later one, and the last for each earlier one.
        arrays["by_offset"] = np.hstack([bias[:, 0], bias[:, -1, :-1]])
    names, peaks = _save(folder, arrays), None
    if samples is not None:
        weights, rows = Weights(folder, names), base.encoder.word_pieces(as_tensor(samples))
        peaks = measure_peaks(network, (graph_inputs(weights, row[None]) for row in rows.numpy()))
    (folder / GRAPH).write_bytes(transformer_graph(network, peaks))
    if spec.unigram is not None:
        (folder / PIECES).write_bytes(model_file(spec, spec.unigram))
    ids = {piece: index for index, piece in enumerate(spec.vocabulary)}
    return {
        "kind": "encoder",
        "arrays": names,
        "prefix": spec.prefix,
        "first": ids[spec.first_token],
        "last": ids[spec.last_token],
        "pooling": network.pooling,
        "normalize": network.normalize,
        "tokenizer": piece_rules(spec),
    }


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


def _table(name: str, parts: list[keras.Variable], int8: bool) -> Arrays:
    """For `Weights.rows`."""
    values = np.concatenate([part.numpy() for part in parts])
    if not int8:
        return {name: values}
    scales = np.maximum(np.abs(values).max(axis=1, keepdims=True), 1e-12) / np.float32(127)
    values /= scales  # In place: a multilingual table is up to 768 MB.
    return {name: values.round(out=values).astype(np.int8), name + SCALES: scales}


def _save(folder: Path, arrays: Arrays) -> list[str]:
    folder.mkdir(parents=True)
    for name, values in arrays.items():
        np.save(folder / f"{name}.npy", np.asarray(values, order="C"))
    return list(arrays)
