"""Reading an encoder's tokeniser, from whichever file holds it, as fields of `EncoderSpec`."""

import base64
import json
from typing import Any

from google.protobuf.message import DecodeError

from ssvae.features.encoder import sentencepiece_model
from ssvae.features.encoder.download import find_file

_WORD_PIECES, _TOKENIZER = "vocab.txt", "tokenizer.json"
_SENTENCE_PIECES = "sentencepiece.bpe.model"
# By the tokeniser's class, less its ending: the files that define it. The first found is read.
# Other classes split words by code of their own, such as MeCab, which no file describes.
_FILES = {
    "": (_WORD_PIECES, _TOKENIZER, _SENTENCE_PIECES),
    **dict.fromkeys(["Bert", "DistilBert", "Electra", "MPNet"], (_WORD_PIECES, _TOKENIZER)),
    "XLMRoberta": (_TOKENIZER, _SENTENCE_PIECES),
    **dict.fromkeys(["Camembert", "PreTrained", "TokenizersBackend"], (_TOKENIZER,)),
}
# Options that change the tokens, each with the one value that is implemented.
_FIXED_OPTIONS = {
    "auto_map": None,
    "clean_text": True,
    "continuing_subword_prefix": "##",
    "do_basic_tokenize": True,
    "handle_chinese_chars": True,
    "max_input_chars_per_word": 100,
    "tokenize_chinese_chars": True,
    "truncation_side": "right",
}
_WORD_PIECE_STEPS = {"BertNormalizer", "Lowercase", "BertPreTokenizer"}
# `Replace` and `Strip` tidy the spaces, as SentencePiece does by itself.
_UNIGRAM_STEPS = {"Precompiled", "Lowercase", "Replace", "Strip", "WhitespaceSplit", "Metaspace"}
_OTHER_BYTE_PAIR_OPTIONS = (
    *("add_prefix_space", "continuing_subword_prefix", "end_of_word_suffix", "ignore_merges"),
    *("byte_fallback", "lstrip", "rstrip", "single_word"),
)
_FAIRSEQ_TOKENS = ["<s>", "<pad>", "</s>", "<unk>"]


def read_vocabulary(name: str, options: dict[str, Any], model_class: str | None) -> dict[str, Any]:
    """`options` are those of tokenizer_config.json. Older models name its class in config.json."""
    kind = options.get("tokenizer_class") or model_class or ""
    if not (files := _FILES.get(kind.removesuffix("Fast").removesuffix("Tokenizer"))):
        raise ValueError(f"its tokeniser, {kind}, cannot be run")
    _check_options(options)
    if not (path := next(filter(None, (find_file(name, file) for file in files)), None)):
        raise ValueError(f"it has no {' or '.join(files)}")
    if path.name == _WORD_PIECES:
        # Not `splitlines`: some vocabularies hold Unicode's line separators as tokens.
        pieces = path.read_text("utf-8").removesuffix("\n").split("\n")
        lower_case = options.get("do_lower_case", True)
        fields = _word_pieces(pieces, lower_case, options.get("strip_accents"))
    elif path.name == _TOKENIZER:
        fields = _from_tokenizer(json.loads(path.read_bytes()))
    else:
        fields = _from_sentencepiece(path.read_bytes())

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


def _check_options(options: dict[str, Any]) -> None:
    for key, usual in _FIXED_OPTIONS.items():
        if options.get(key) not in (None, usual):
            raise ValueError(f"its tokeniser sets {key} to {options[key]!r}, which cannot be run")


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
    if "merges" in model:
        return _byte_pairs(tokenizer)
    if model.get("byte_fallback") or kind not in ("Unigram", "WordPiece"):
        raise ValueError(
            "its tokeniser is not WordPiece, byte pairs or SentencePiece's plain unigram"
        )
    steps = _steps(tokenizer["normalizer"]) | _steps(tokenizer["pre_tokenizer"])
    if others := steps.keys() - (_UNIGRAM_STEPS if kind == "Unigram" else _WORD_PIECE_STEPS):
        raise ValueError(f"its tokeniser has a step that cannot be run: {min(others)}")

    if kind == "Unigram":
        characters = steps.get("Precompiled", {}).get("precompiled_charsmap") or ""
        fields = _unigram(model["vocab"], model["unk_id"], characters)
    else:
        pieces, bert = _in_order(model["vocab"]), steps.get("BertNormalizer", {})
        _check_options(model | bert)
        fields = _word_pieces(pieces, bert.get("lowercase", False), bert.get("strip_accents"))
        fields["unknown_token"] = model["unk_token"]
    fields["lower_case"] |= "Lowercase" in steps
    return fields


def _byte_pairs(tokenizer: dict[str, Any]) -> dict[str, Any]:
    model, added = tokenizer["model"], tokenizer.get("added_tokens", [])
    steps = _steps(tokenizer["normalizer"]) | _steps(tokenizer["pre_tokenizer"])
    splitting = steps.get("ByteLevel", {})
    ordinary = [each for each in added if not each["special"]]
    options = [splitting, model, *ordinary]
    if (
        steps.keys() - {"NFC"} != {"ByteLevel"}
        or not splitting.get("use_regex", True)
        or any(each.get(key) for each in options for key in _OTHER_BYTE_PAIR_OPTIONS)
    ):
        raise ValueError("its byte-pair tokeniser is not like ModernBERT's")
    ids = model["vocab"] | {each["content"]: each["id"] for each in added}
    merges = [each if isinstance(each, str) else " ".join(each) for each in model["merges"]]
    if any(
        piece not in ids for each in merges for piece in (*each.split(" "), each.replace(" ", ""))
    ):
        raise ValueError("its merges have pieces that its vocabulary lacks")
    return _word_pieces(_in_order(ids), False, False) | {
        "byte_pairs": {
            "merges": merges,
            "added": {each["content"]: each["id"] for each in ordinary},
            "composes": "NFC" in steps,
        }
    }


def _in_order(ids: dict[str, int]) -> list[str]:
    pieces = [""] * (max(ids.values()) + 1)
    for piece, index in ids.items():
        pieces[index] = piece
    return pieces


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
