"""Copying a Hugging Face checkpoint into a `SentenceEncoder`, a tensor at a time."""

import keras
import numpy as np
from keras import ops
from safetensors import safe_open

from keras_models.sentence_encoder import SentenceEncoder
from ssvae.features.encoder.download import WEIGHTS, fetch
from ssvae.features.encoder.spec import first_position

_FEED_FORWARD = {
    "widened": "intermediate.dense",
    "narrowed": "output.dense",
    "output_norm": "output.LayerNorm",
}
_BERT_LAYERS = _FEED_FORWARD | {
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "mixed": "attention.output.dense",
    "attention_norm": "attention.output.LayerNorm",
}
_MPNET_LAYERS = _FEED_FORWARD | {
    "query": "attention.attn.q",
    "key": "attention.attn.k",
    "value": "attention.attn.v",
    "mixed": "attention.attn.o",
    "attention_norm": "attention.LayerNorm",
}
_MODERNBERT_LAYERS = {
    "attention_norm": ("attn_norm", 0),
    "query": ("attn.Wqkv", 0),
    "key": ("attn.Wqkv", 1),
    "value": ("attn.Wqkv", 2),
    "mixed": ("attn.Wo", 0),
    "output_norm": ("mlp_norm", 0),
    "widened": ("mlp.Wi", 0),
    "gate": ("mlp.Wi", 1),
    "narrowed": ("mlp.Wo", 0),
}


def load_checkpoint(network: SentenceEncoder, encoder: str) -> None:
    path = fetch(encoder) / WEIGHTS
    with safe_open(path, "numpy") as file:
        names = {_usual_name(name): name for name in file.keys()}  # noqa: SIM118

    def read(name: str, start: int = 0, rows: int | None = None) -> np.ndarray:
        # Opened each time: the file is mapped, and what was read stays in memory until it closes.
        with safe_open(path, "numpy") as file:
            stored = file.get_slice(names[name])
            values = stored[:] if rows is None else stored[start : start + rows]
            return values.astype(np.float32, copy=False)

    def load(layer: keras.Layer, name: str, part: int = 0) -> None:
        """A stored layer may hold several side by side, and may have no bias."""
        kernel, bias = layer.weights
        rows = part * bias.shape[0], bias.shape[0]
        kernel.assign(ops.transpose(read(f"{name}.weight", *rows)))
        if f"{name}.bias" in names or network.final_norm is None:
            bias.assign(read(f"{name}.bias", *rows))

    start = 0
    for table in (network.words, *network.more_words):
        table.assign(read("embeddings.word_embeddings.weight", start, table.shape[0]))
        start += table.shape[0]
    if network.final_norm is not None:
        load(network.norm, "embeddings.norm")
        load(network.final_norm, "final_norm")
        for index, block in enumerate(network.blocks):
            for ours, (theirs, part) in _MODERNBERT_LAYERS.items():
                if index or ours != "attention_norm":
                    load(getattr(block, ours), f"layers.{index}.{theirs}", part)
        return
    max_tokens = network.positions.shape[0]
    positions = read("embeddings.position_embeddings.weight", first_position(encoder), max_tokens)
    if network.relative_bias is None:
        positions = positions + read("embeddings.token_type_embeddings.weight")[0]
    else:
        network.relative_bias.table.assign(read("encoder.relative_attention_bias.weight"))
    network.positions.assign(positions)
    load(network.norm, "embeddings.LayerNorm")
    layers = _BERT_LAYERS if network.relative_bias is None else _MPNET_LAYERS
    for index, block in enumerate(network.blocks):
        for ours, theirs in layers.items():
            load(getattr(block, ours), f"encoder.layer.{index}.{theirs}")


def _usual_name(name: str) -> str:
    """A checkpoint with a head has a prefix, and Google's own have older names for a norm's."""
    for prefix in ("bert.", "mpnet.", "roberta.", "model."):
        name = name.removeprefix(prefix)
    name = name.replace(".tok_embeddings", ".word_embeddings")
    return name.replace(".gamma", ".weight").replace(".beta", ".bias")
