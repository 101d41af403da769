"""Finding an encoder's files, and what they say about it. This needs no TensorFlow."""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from ssvae.base.errors import InputError

WEIGHTS = "model.safetensors"
_FILES = [
    *("config.json", "modules.json", "sentence_bert_config.json", "tokenizer_config.json"),
    *("1_Pooling/config.json", "vocab.txt", WEIGHTS),
]
_POOLINGS: dict[str, Literal["mean", "first"]] = {"mean_tokens": "mean", "cls_token": "first"}
# E5 was trained with a prefix, and says so only on its model card.
_E5 = re.compile(r"(^|[^a-z])e5-")


class Architecture(BaseModel, frozen=True):
    """The arguments of `SentenceEncoder`."""

    vocabulary_size: int
    max_tokens: int
    width: int
    depth: int
    heads: int
    inner_width: int
    epsilon: float
    pooling: Literal["mean", "first"]
    normalize: bool


class EncoderSpec(BaseModel, frozen=True):
    """All that a model needs to run its encoder, apart from the weights."""

    architecture: Architecture
    prefix: str
    lower_case: bool
    strip_accents: bool
    vocabulary: list[str]


@cache
def fetch(name: str) -> Path:
    """The encoder's folder: `name` itself, or else a download from Hugging Face."""
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, allow_patterns=_FILES))
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise InputError(
            f"the encoder {name!r} is not a folder, and could not be downloaded: {cause}"
        ) from error


def read_spec(name: str, prefix: str | None) -> EncoderSpec:
    """With no `prefix`, E5 gets its own and other encoders get none."""
    folder = fetch(name)
    try:
        return _read_spec(folder, "query: " * bool(_E5.search(name)) if prefix is None else prefix)
    except (KeyError, ValueError) as error:
        raise InputError(f"cannot use the encoder {name!r}: {error}") from error


def _read_spec(folder: Path, prefix: str) -> EncoderSpec:
    def options(name: str) -> Any:
        return json.loads((folder / name).read_bytes()) if (folder / name).exists() else {}

    for name in ("config.json", "vocab.txt", WEIGHTS):
        if not (folder / name).exists():
            raise ValueError(f"it has no {name}; it must be a BERT with a WordPiece vocabulary")
    config, tokenizer = options("config.json"), options("tokenizer_config.json")
    needed = {"model_type": "bert", "hidden_act": "gelu", "position_embedding_type": "absolute"}
    for key, value in needed.items():
        if config.get(key, value) != value:
            raise ValueError(f"its {key} is {config[key]!r}, and only {value!r} can be run")
    modules = {module["type"].rpartition(".")[2] for module in options("modules.json")}
    if others := modules - {"Transformer", "Pooling", "Normalize"}:
        raise ValueError(f"it has a module that cannot be run: {', '.join(sorted(others))}")

    sentence, positions = options("sentence_bert_config.json"), config["max_position_embeddings"]
    lower_case = tokenizer.get("do_lower_case", True)
    strip_accents = tokenizer.get("strip_accents")
    return EncoderSpec(
        architecture=Architecture(
            vocabulary_size=config["vocab_size"],
            max_tokens=min(sentence.get("max_seq_length") or positions, positions),
            width=config["hidden_size"],
            depth=config["num_hidden_layers"],
            heads=config["num_attention_heads"],
            inner_width=config["intermediate_size"],
            epsilon=config.get("layer_norm_eps", 1e-12),
            pooling=_pooling(options("1_Pooling/config.json")),
            normalize="Normalize" in modules,
        ),
        prefix=prefix,
        lower_case=lower_case or sentence.get("do_lower_case", False),
        strip_accents=lower_case if strip_accents is None else strip_accents,
        # Not `splitlines`: some vocabularies hold Unicode's line separators as tokens.
        vocabulary=(folder / "vocab.txt").read_text("utf-8").removesuffix("\n").split("\n"),
    )


def _pooling(config: dict[str, Any]) -> Literal["mean", "first"]:
    prefix = "pooling_mode_"
    modes = [key.removeprefix(prefix) for key in config if key.startswith(prefix) and config[key]]
    if (mode := " and ".join(modes) or "mean_tokens") not in _POOLINGS:
        raise ValueError(f"it pools by {mode}, and only the mean or the first token can be used")
    return _POOLINGS[mode]
