"""From raw texts to sentence vectors."""

import numpy as np
import tensorflow as tf
from safetensors import SafetensorError
from safetensors.numpy import load_file

from keras_models.sentence_encoder import SentenceEncoder
from ssvae.base.errors import InputError
from ssvae.features.encoder.spec import WEIGHTS, EncoderSpec, fetch, read_spec
from ssvae.features.encoder.word_pieces import WordPieces

# Attention's memory grows with the square of the length, so batches are cut to this many tokens.
TOKENS_AT_ONCE = 1024
_DENSE_LAYERS = {
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "mixed": "attention.output.dense",
    "widened": "intermediate.dense",
    "narrowed": "output.dense",
}
_NORMS = {"attention_norm": "attention.output.LayerNorm", "output_norm": "output.LayerNorm"}


class TextEncoder:
    def __init__(self, spec: EncoderSpec) -> None:
        self.spec = spec
        self.word_pieces = WordPieces(spec)
        self.network = SentenceEncoder(**spec.architecture.model_dump())

    @classmethod
    def pretrained(cls, name: str, prefix: str | None = None) -> "TextEncoder":
        encoder, path = cls(read_spec(name, prefix)), fetch(name) / WEIGHTS
        try:
            encoder._assign(load_file(path))
        except (KeyError, TypeError, ValueError, SafetensorError) as error:
            raise InputError(f"{path} does not hold this BERT's weights: {error!r}") from error
        return encoder

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        """`(texts, width)`. It can be traced, and takes a batch of any size."""
        token_ids = self.word_pieces(texts)
        lengths = tf.cast(token_ids.row_lengths(), tf.int32)
        order = tf.argsort(lengths, direction="DESCENDING", stable=True)

        def encode_some(done: tf.Tensor, vectors: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            rows = order[done : done + tf.maximum(TOKENS_AT_ONCE // lengths[order[done]], 1)]
            padded = tf.gather(token_ids, rows).to_tensor(-1)
            some = self.network(tf.maximum(padded, 0), padded >= 0)
            return done + tf.size(rows), tf.tensor_scatter_nd_update(vectors, rows[:, None], some)

        start = (0, tf.zeros([tf.size(lengths), self.network.width]))
        return tf.while_loop(
            lambda done, _: done < tf.size(lengths), encode_some, start, parallel_iterations=1
        )[1]

    def _assign(self, stored: dict[str, np.ndarray]) -> None:
        tensors = {_usual_name(name): value.astype(np.float32) for name, value in stored.items()}

        def weights(name: str) -> list[np.ndarray]:
            return [tensors[f"{name}.weight"].T, tensors[f"{name}.bias"]]

        network = self.network
        network.words.assign(tensors["embeddings.word_embeddings.weight"])
        positions = tensors["embeddings.position_embeddings.weight"][: network.positions.shape[0]]
        network.positions.assign(positions + tensors["embeddings.token_type_embeddings.weight"][0])
        network.norm.set_weights(weights("embeddings.LayerNorm"))
        for index, block in enumerate(network.blocks):
            for ours, theirs in (_DENSE_LAYERS | _NORMS).items():
                getattr(block, ours).set_weights(weights(f"encoder.layer.{index}.{theirs}"))


def _usual_name(name: str) -> str:
    """Google's own checkpoints have a prefix, and older names for a norm's weights."""
    return name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias")
