"""Reading an encoder's tokeniser, from whichever file holds it, as fields of `EncoderSpec`."""

import base64
import json
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError

from ssvae.features.encoder import sentencepiece_model
from ssvae.features.encoder.download import VOCABULARIES

_WORD_PIECE_STEPS = {"BertNormalizer", "Lowercase", "BertPreTokenizer"}
# `Replace` and `Strip` tidy the spaces, as SentencePiece does by itself.
_UNIGRAM_STEPS = {"Precompiled", "Lowercase", "Replace", "Strip", "WhitespaceSplit", "Metaspace"}
_FAIRSEQ_TOKENS = ["<s>", "<pad>", "</s>", "<unk>"]


def read_vocabulary(folder: Path, options: dict[str, Any]) -> dict[str, Any]:
    """`options` are those of tokenizer_config.json."""
    word_pieces, tokenizer, sentence_pieces = (folder / name for name in VOCABULARIES)
    if word_pieces.exists():
        # Not `splitlines`: some vocabularies hold Unicode's line separators as tokens.
        pieces = word_pieces.read_text("utf-8").removesuffix("\n").split("\n")
        lower_case = options.get("do_lower_case", True)
        fields = _word_pieces(pieces, lower_case, options.get("strip_accents"))
    elif tokenizer.exists():
        fields = _from_tokenizer(json.loads(tokenizer.read_bytes()))
    elif sentence_pieces.exists():
        fields = _from_sentencepiece(sentence_pieces.read_bytes())
    else:
        raise ValueError(f"it has no {' or '.join(VOCABULARIES)}")

    known = set(fields["vocabulary"])
    for ours, theirs, usual in (
        ("first_token", "cls_token", ("[CLS]", "<s>")),
        ("last_token", "sep_token", ("[SEP]", "</s>")),
    ):
        token = options.get(theirs) or usual["unigram" in fields]
        fields[ours] = token["content"] if isinstance(token, dict) else token
    for token in (fields["first_token"], fields["last_token"], fields["unknown_token"]):
        if token not in known:
            raise ValueError(f"its vocabulary lacks {token}")
    return fields


def _word_pieces(pieces: list[str], lower_case: bool, strip_accents: bool | None) -> dict[str, Any]:
    return {
        "vocabulary": pieces,
        "lower_case": lower_case,
        "strip_accents": lower_case if strip_accents is None else strip_accents,
        "unknown_token": "[UNK]",
    }


def _unigram(scored: list[tuple[str, float]], unknown_id: int, characters: str) -> dict[str, Any]:
    return {
        "vocabulary": [piece for piece, _ in scored],
        "lower_case": False,
        "strip_accents": False,
        "unknown_token": scored[unknown_id][0],
        "unigram": {"scores": [score for _, score in scored], "character_map": characters},
    }


def _from_tokenizer(tokenizer: dict[str, Any]) -> dict[str, Any]:
    model = tokenizer["model"]
    # Early files name no type.
    kind = model.get("type") or ("Unigram" if "unk_id" in model else "WordPiece")
    if "merges" in model or model.get("byte_fallback") or kind not in ("Unigram", "WordPiece"):
        raise ValueError("its tokeniser is neither WordPiece nor SentencePiece's plain unigram")
    steps = _steps(tokenizer["normalizer"]) | _steps(tokenizer["pre_tokenizer"])
    if others := steps.keys() - (_UNIGRAM_STEPS if kind == "Unigram" else _WORD_PIECE_STEPS):
        raise ValueError(f"its tokeniser has a step that cannot be run: {min(others)}")

    if kind == "Unigram":
        characters = steps.get("Precompiled", {}).get("precompiled_charsmap") or ""
        fields = _unigram(model["vocab"], model["unk_id"], characters)
    else:
        pieces = [""] * (max(model["vocab"].values()) + 1)
        for piece, index in model["vocab"].items():
            pieces[index] = piece
        bert = steps.get("BertNormalizer", {})
        fields = _word_pieces(pieces, bert.get("lowercase", False), bert.get("strip_accents"))
        fields["unknown_token"] = model["unk_token"]
    fields["lower_case"] |= "Lowercase" in steps
    return fields


def _steps(step: dict[str, Any] | None) -> dict[str, dict[str, Any]]:
    """By type, with sequences flattened."""
    if step is None:
        return {}
    if step["type"] != "Sequence":
        return {step["type"]: step}
    inner = step.get("normalizers") or step.get("pretokenizers") or []
    return {kind: each for part in inner for kind, each in _steps(part).items()}


def _from_sentencepiece(content: bytes) -> dict[str, Any]:
    try:
        model = sentencepiece_model.model_class().FromString(content)
    except DecodeError as error:
        raise ValueError("its SentencePiece model is damaged") from error
    scored = [(piece.text, piece.score) for piece in model.pieces]
    first = [piece for piece, _ in scored[:3]]
    if model.trainer.kind != sentencepiece_model.UNIGRAM or first != ["<unk>", "<s>", "</s>"]:
        raise ValueError("its SentencePiece model is not a unigram model like XLM-R's")
    # XLM-R has fairseq's ids: four special tokens where SentencePiece has three.
    scored[:3] = [(token, 0.0) for token in _FAIRSEQ_TOKENS]
    characters = base64.b64encode(model.normalizer.character_map).decode()
    return _unigram([*scored, ("<mask>", 0.0)], _FAIRSEQ_TOKENS.index("<unk>"), characters)
