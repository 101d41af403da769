"""From raw texts to sentence vectors."""

import hashlib
from functools import cached_property
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from safetensors import SafetensorError

from keras_models.rotary_block import OUT_OF_WINDOW
from keras_models.sentence_encoder import SentenceEncoder
from ssvae.base.errors import InputError
from ssvae.features.characters import piece_rules
from ssvae.features.encoder.byte_pairs import BytePairs, merge_tables
from ssvae.features.encoder.checkpoint import load_checkpoint
from ssvae.features.encoder.download import WEIGHTS, fetch
from ssvae.features.encoder.sentence_pieces import SentencePieces, model_file
from ssvae.features.encoder.spec import EncoderSpec, read_spec
from ssvae.features.encoder.word_pieces import WordPieces
from ssvae.features.network_inputs import view_of
from ssvae.runtime.encoder import PIECES, Encoder
from ssvae.runtime.weights import Weights

# Batches are cut to this many tokens, so that their tensors stay in the processor's cache.
TOKENS_AT_ONCE = 512
# Other batches fill the cores while one is in an op that uses only one.
BATCHES_AT_ONCE = 4


class TextEncoder:
    def __init__(self, spec: EncoderSpec) -> None:
        self.spec = spec
        self.word_pieces: tf.Module
        if spec.unigram:
            self.word_pieces = SentencePieces(spec, spec.unigram)
        elif spec.byte_pairs:
            self.word_pieces = BytePairs(spec, spec.byte_pairs)
        else:
            self.word_pieces = WordPieces(spec)
        self.network = SentenceEncoder(**spec.architecture.model_dump())
        self.engines: dict[str, dict[bool, Encoder]] = {}  # for `fastest_engine`

    @classmethod
    def pretrained(cls, name: str, prefix: str | None = None, layers: int = 1) -> "TextEncoder":
        encoder, folder = cls(read_spec(name, prefix, layers)), fetch(name)
        try:
            load_checkpoint(encoder.network, name)
        except (IndexError, KeyError, TypeError, ValueError, SafetensorError) as error:
            raise InputError(
                f"{folder / WEIGHTS} does not hold this encoder's weights: {error!r}"
            ) from error
        return encoder

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        """The sentence vectors, `(texts, width)`."""
        return self.layers(texts)[:, -1]

    def layers(self, texts: tf.Tensor, tokens_at_once: int = TOKENS_AT_ONCE) -> tf.Tensor:
        """`(texts, layers, width)`. It can be traced, and takes a batch of any size."""
        token_ids = self.word_pieces(texts)
        lengths = tf.cast(token_ids.row_lengths(), tf.int32)
        order = tf.argsort(lengths, direction="DESCENDING", stable=True)

        def encode_some(done: tf.Tensor, vectors: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            rows = order[done : done + tf.maximum(tokens_at_once // lengths[order[done]], 1)]
            padded = tf.gather(token_ids, rows).to_tensor(-1)
            some = self.network(tf.maximum(padded, 0), padded >= 0)
            return done + tf.size(rows), tf.tensor_scatter_nd_update(vectors, rows[:, None], some)

        start = (0, tf.zeros([tf.size(lengths), *self.spec.architecture.shape]))
        return tf.while_loop(
            lambda done, _: done < tf.size(lengths),
            encode_some,
            start,
            parallel_iterations=BATCHES_AT_ONCE,
        )[1]

    def fingerprint(self) -> str:
        """Of the spec, and of the weights as they are now."""
        content = hashlib.sha256(self._spec_json)
        for weight in self.network.weights:
            # In place, and several times faster than SHA-256 of a copy.
            content.update(tf.fingerprint(tf.reshape(weight, [1, -1])).numpy())
        return content.hexdigest()[:16]

    def describe(self) -> tuple[dict[str, Any], Weights]:
        """As JSON and arrays, from which `onnx_graph.py` makes an encoder for the runtime."""
        network, (config, fixed) = self.network, self._of_spec
        variables = {f"words.{i}": v for i, v in enumerate([network.words, *network.more_words])}
        layers = {"norm": network.norm, "final_norm": network.final_norm} | {
            f"{index}.{name}": layer
            for index, block in enumerate(network.blocks)
            for name, layer in vars(block).items()
            if isinstance(layer, keras.Layer)
        }
        if network.positions is not None:
            variables["positions"] = network.positions
        for name, layer in layers.items():
            variables |= {f"layers.{name}.{v.name}": v for v in (layer.weights if layer else ())}
        weights = Weights({name: view_of(each) for name, each in variables.items()})
        if network.relative_bias is not None:
            # Negative offsets count from the end.
            by_offset = network.relative_bias.by_offset().numpy()
            weights["by_offset"] = np.roll(by_offset, by_offset.shape[1] // 2, axis=1)
        return config, Weights(weights | fixed)

    @cached_property
    def _spec_json(self) -> bytes:
        return self.spec.model_dump_json(exclude_defaults=True).encode()

    @cached_property
    def _of_spec(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        spec, fixed = self.spec, {}
        if spec.unigram is not None:
            fixed[PIECES] = np.frombuffer(model_file(spec, spec.unigram), np.uint8)
        if spec.byte_pairs is not None:
            fixed["byte_ids"], fixed["merges"] = merge_tables(spec, spec.byte_pairs)
        if windows := {window for _, window in spec.architecture.rotary if window is not None}:
            offsets = np.r_[: spec.architecture.max_tokens, -spec.architecture.max_tokens : 0]
            fixed["by_offset"] = np.float32(OUT_OF_WINDOW) * (abs(offsets) > windows.pop())[None]
        ids = {piece: index for index, piece in enumerate(spec.vocabulary)}
        config = {
            "architecture": spec.architecture.model_dump(),
            "prefix": spec.prefix,
            "first": ids[spec.first_token],
            "last": ids[spec.last_token],
            "tokenizer": piece_rules(spec),
        }
        return config, fixed
