"""What an encoder's files say about it. This needs no TensorFlow."""

import json
import os
import re
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from ssvae.base.errors import InputError
from ssvae.features.encoder.download import (
    CONFIG,
    MODULES,
    POOLING,
    SENTENCE_CONFIG,
    TOKENIZER_CONFIG,
    WEIGHTS,
    find_file,
)
from ssvae.features.encoder.vocabulary import read_vocabulary

# Saving or loading a weight copies it twice, and a multilingual table of words is up to 768 MB.
ROWS_A_TABLE = 32_768
_FAMILIES = ("bert", "mpnet", "xlm-roberta", "modernbert")
# Attention over 8,192 tokens, which some encoders allow, would take 3 GB at a time.
MAX_TOKENS = 2048
_POOLINGS: dict[str, Literal["mean", "first"]] = {
    "mean": "mean",
    "mean_tokens": "mean",
    "cls": "first",
    "cls_token": "first",
}
# E5 was trained with a prefix, and says so only on its model card.
_E5 = re.compile(r"(^|[^a-z0-9])e5-", re.IGNORECASE)


class Architecture(BaseModel, frozen=True):
    """The arguments of `SentenceEncoder`. The defaults are those of the first saved models."""

    vocabulary_size: int
    max_tokens: int
    width: int
    depth: int
    heads: int
    inner_width: int
    epsilon: float
    pooling: Literal["mean", "first"]
    normalize: bool
    relative_positions: bool = False
    rows_a_table: int | None = None
    inner_layers: tuple[int, ...] = ()
    rotary: tuple[tuple[float, int | None], ...] = ()

    @property
    def shape(self) -> tuple[int, int]:
        """Of a text's vectors: the layers that are read, and their width."""
        return len(self.inner_layers) + 1, self.width


class Unigram(BaseModel, frozen=True):
    """SentencePiece's log probability of each piece, and its normalisation rules in base 64."""

    scores: list[float]
    character_map: str


class BytePairRules(BaseModel, frozen=True):
    merges: list[str]  # each has two pieces, with a space between
    added: dict[str, int]  # the ids of tokens that are read whole, but for the special ones
    composes: bool  # whether a text is put in NFC


class EncoderSpec(BaseModel, frozen=True):
    """All that a model needs to run its encoder, apart from the weights.

    With neither `unigram` nor `byte_pairs`, the vocabulary is WordPiece's.
    """

    architecture: Architecture
    prefix: str
    lower_case: bool
    strip_accents: bool
    vocabulary: list[str]
    first_token: str = "[CLS]"
    last_token: str = "[SEP]"
    unknown_token: str = "[UNK]"
    unigram: Unigram | None = None
    byte_pairs: BytePairRules | None = None


def read_spec(name: str, prefix: str | None, layers: int = 1) -> EncoderSpec:
    """With no `prefix`, an encoder gets its default prompt, E5 its own, and others none.

    So many `layers` are read, evenly from the middle one to the last. It downloads all that it
    reads, which is everything but the weights.
    """
    try:
        return _read_spec(name, _usual_prefix(name) if prefix is None else prefix, layers)
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"cannot use the encoder {name!r}: its files lack {error}") from error
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"cannot use the encoder {name!r}: {cause}") from error


def first_position(name: str) -> int:
    """MPNet and XLM-R count positions on from the id of their padding."""
    config = _options(name, CONFIG)
    is_offset = config.get("model_type") in ("mpnet", "xlm-roberta")
    return config.get("pad_token_id", 1) + 1 if is_offset else 0


def _usual_prefix(name: str) -> str:
    options = _options(name, "config_sentence_transformers.json")
    if prompt := options.get("prompts", {}).get(options.get("default_prompt_name")):
        if not _options(name, POOLING).get("include_prompt", True):
            raise ValueError("it leaves its prompt out of the pooling")
        return prompt
    path = Path(os.path.normpath(Path(name).absolute()))
    # Hugging Face's cache keeps a model in models--owner--name/snapshots/revision.
    is_snapshot = path.parent.name == "snapshots" and path.parents[1].name.startswith("models--")
    own_name = path.parents[1].name.rpartition("--")[2] if is_snapshot else path.name
    return "query: " if _E5.search(own_name) else ""


def _options(name: str, file: str) -> Any:
    return json.loads(path.read_bytes()) if (path := find_file(name, file)) else {}


def _read_spec(name: str, prefix: str, layers: int) -> EncoderSpec:
    for file in (CONFIG, WEIGHTS) if Path(name).is_dir() else ():
        if not find_file(name, file):
            raise ValueError(f"it has no {file}")
    config, tokenizer = _options(name, CONFIG), _options(name, TOKENIZER_CONFIG)
    is_modern = config.get("model_type") == "modernbert"
    needed = {
        "model_type": _FAMILIES,
        "hidden_activation" if is_modern else "hidden_act": ("gelu",),
    }
    needed |= {} if is_modern else {"position_embedding_type": ("absolute",)}
    for key, values in needed.items():
        if config.get(key, values[0]) not in values:
            raise ValueError(f"its {key} is {config[key]!r}, not {' or '.join(map(repr, values))}")
    pooling, normalize = _pooling_and_normalize(name)
    sentence = _options(name, SENTENCE_CONFIG)
    positions = config["max_position_embeddings"] - first_position(name)
    # Current versions of sentence-transformers keep the length with the tokeniser.
    max_tokens = sentence.get("max_seq_length") or tokenizer.get("model_max_length") or positions
    fields = read_vocabulary(name, tokenizer, config.get("tokenizer_class"))
    fields["lower_case"] |= sentence.get("do_lower_case", False)
    if fields["lower_case"] and "byte_pairs" in fields:
        raise ValueError("it lowers the case before a byte-pair tokeniser")
    architecture = Architecture(
        vocabulary_size=config["vocab_size"],
        max_tokens=min(max_tokens, positions, MAX_TOKENS),
        width=config["hidden_size"],
        depth=config["num_hidden_layers"],
        heads=config["num_attention_heads"],
        inner_width=config["intermediate_size"],
        epsilon=config.get("norm_eps", 1e-5) if is_modern else config.get("layer_norm_eps", 1e-12),
        pooling=pooling,
        normalize=normalize,
        relative_positions=config.get("model_type") == "mpnet",
        rows_a_table=ROWS_A_TABLE,
        inner_layers=_inner_layers(config["num_hidden_layers"], layers),
        rotary=_rotary(config) if is_modern else (),
    )
    return EncoderSpec(architecture=architecture, prefix=prefix, **fields)


def _rotary(config: dict[str, Any]) -> tuple[tuple[float, int | None], ...]:
    """Each layer's theta and window. Version 5 of transformers gave their options new names."""
    every = config.get("global_attn_every_n_layers", 3)
    kinds = config.get("layer_types") or [
        "sliding_attention" if index % every else "full_attention"
        for index in range(config["num_hidden_layers"])
    ]
    theta = config.get("global_rope_theta", 160_000)
    ropes = config.get("rope_parameters") or {
        "full_attention": {"rope_theta": theta},
        "sliding_attention": {"rope_theta": config.get("local_rope_theta", 10_000) or theta},
    }
    if config.get("rope_scaling") or any(
        ropes[kind].get("rope_type", "default") != "default" for kind in kinds
    ):
        raise ValueError("it scales its rotary positions")
    windows = {"full_attention": None, "sliding_attention": config.get("local_attention", 128) // 2}
    return tuple((ropes[kind]["rope_theta"], windows[kind]) for kind in kinds)


def _inner_layers(depth: int, layers: int) -> tuple[int, ...]:
    spaced = {round(depth / 2 * (1 + step / (layers - 1))) for step in range(layers - 1)}
    return tuple(sorted(spaced - {0, depth}))


def _pooling_and_normalize(name: str) -> tuple[Literal["mean", "first"], bool]:
    paths = {each["type"].rpartition(".")[2]: each.get("path") for each in _options(name, MODULES)}
    if others := paths.keys() - {"Transformer", "Pooling", "Normalize"}:
        raise ValueError(f"it has a module that cannot be run: {', '.join(sorted(others))}")
    file = f"{paths['Pooling']}/{CONFIG}" if paths.get("Pooling") else POOLING
    config = _options(name, file)
    if "Pooling" in paths and not config:
        raise ValueError(f"it has no {file}")
    pooling = _pooling(config)
    if config and not paths:
        raise ValueError(f"it has no {MODULES}")
    return pooling, "Normalize" in paths


def _pooling(config: dict[str, Any]) -> Literal["mean", "first"]:
    """Old versions of sentence-transformers write a flag for each mode, and new ones its name."""
    prefix = "pooling_mode_"
    flagged = [key.removeprefix(prefix) for key in config if key.startswith(prefix) and config[key]]
    modes = config.get("pooling_mode") or flagged or "mean"
    if (mode := modes if isinstance(modes, str) else " and ".join(modes)) not in _POOLINGS:
        raise ValueError(f"it pools by {mode}, and only the mean or the first token can be used")
    return _POOLINGS[mode]
