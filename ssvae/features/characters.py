"""The tokenisers' rules, as tables that Python's `re` and `str.translate` can follow.

They are read from the graph's own ops, so they hold whichever version of Unicode those know.
"""

import string
import unicodedata
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_text as tf_text

from ssvae.features.encoder.byte_pairs import SPACE, added_pattern
from ssvae.features.encoder.spec import EncoderSpec
from ssvae.features.encoder.word_pieces import STANDS_ALONE
from ssvae.features.mark_runs import MARK, long_run
from ssvae.features.masks import masks
from ssvae.features.tokenizer import OPTIONAL_MARKS, PRIVATE_VERSION, UNSPACED

# All but the surrogates, and planes 4 to 13, which are empty.
_CODES = np.r_[:0xD800, 0xE000:0x40000, 0xE0000:0x110000].astype(np.int32)


def word_rules(version: int) -> dict[str, Any]:
    """For the runtime's `WordSplitter`."""
    return {
        "version": version,
        "long_run": long_run(_class_of(MARK)),
        "folding": _changes(tf_text.case_fold_utf8),
        "spaces": _class_of(r"[\p{Cc}\pZ\x{200B}]"),
        "optional_marks": _class_of(OPTIONAL_MARKS),
        "masks": masks(_class_of) if version >= PRIVATE_VERSION else [],
        "unspaced": _class_of(UNSPACED),
        "marks": _class_of(r"\pM"),
        "signs": _class_of(r"[\pP\pS]"),
    }


def piece_rules(spec: EncoderSpec) -> dict[str, Any]:
    """For the runtime's `WordPieces`, `SentencePieces` or `BytePairs`."""
    shared = {
        "room": spec.architecture.max_tokens - 2,
        "lowering": _changes(_lower) if spec.lower_case else {},
    }
    if rules := spec.byte_pairs:
        return shared | {
            "composes": rules.composes,
            "added": rules.added,
            "whole": added_pattern(rules),
            "long_run": long_run(_class_of(MARK)),
            "letters": _class_of(r"\pL"),
            "digits": _class_of(r"\pN"),
            "spaces": _class_of(f"[{SPACE}]"),
            "signs": "[^" + _class_of(rf"[{SPACE}\pL\pN]")[1:],
        }
    if spec.unigram is None:
        return shared | {
            "vocabulary": spec.vocabulary,
            "unknown_token": spec.unknown_token,
            "strip_accents": spec.strip_accents,
            "spaces": _class_of(r"[\t\n\r\pZ]"),
            "controls": _class_of(r"[\pC\x{FFFD}]"),
            "long_run": long_run(_class_of(MARK)),
            "accents": _class_of(r"\p{Mn}"),
            "stands_alone": _class_of(STANDS_ALONE),
        }
    pairs = (each + chr(code) for each in string.ascii_letters for code in range(0x300, 0x370))
    return shared | {
        "composed": "|".join(
            each for each in pairs if len(unicodedata.normalize("NFC", each)) == 1
        ),
        "marks": _class_of(r"\pM"),
        "uncomposed": _class_of(r"[^\PM\x00-\x{7FF}]|[\x{1160}-\x{11FF}\x{FF9E}\x{FF9F}]"),
    }


def _lower(texts: tf.Tensor) -> tf.Tensor:
    return tf.strings.lower(texts, "utf-8")


@cache
def _characters() -> tf.Tensor:
    # Not `unicode_encode`, which replaces noncharacters such as U+FFFF.
    return tf.constant([chr(code) for code in _CODES.tolist()])


@cache
def _class_of(pattern: str) -> str:
    """The single characters that match RE2's `pattern`, as ranges in brackets."""
    codes = _CODES[tf.strings.regex_full_match(_characters(), pattern).numpy()]
    runs = np.split(codes, np.flatnonzero(np.diff(codes) > 1) + 1)
    return "[" + "".join(rf"\U{run[0]:08x}-\U{run[-1]:08x}" for run in runs) + "]"


@cache
def _changes(change: Callable[[tf.Tensor], tf.Tensor]) -> dict[str, str]:
    changed = change(_characters())
    places = np.flatnonzero(changed != _characters())
    after = tf.gather(changed, places).numpy()
    return {chr(code): text.decode() for code, text in zip(_CODES[places], after, strict=True)}
