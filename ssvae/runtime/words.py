"""The model's own tokeniser.

Its classes of characters and its case folding were read from TensorFlow at export, since each
Python knows another version of Unicode.
"""

import re
import unicodedata
from functools import partial
from typing import Any, NamedTuple

from .fingerprint import fingerprint

UNKNOWN_ID = 1
RESERVED_TOKENS = 4
_HASH_BUCKETS = 2**20
_MAX_HASHED_BYTES = 32


class Text(NamedTuple):
    raw: str
    words: list[str]
    ids: list[int]


class WordSplitter:
    def __init__(self, config: dict[str, Any]) -> None:
        self._is_first_version = config["version"] == 1
        self._long_run = re.compile(config["long_run"])
        self._folding = str.maketrans(config["folding"])
        self._spaces = re.compile(config["spaces"])
        self._optional_marks = re.compile(config["optional_marks"])
        self._masks = [
            (re.compile(clue), re.compile(f"({pattern})|{run}"), partial(_masked, sign))
            for sign, pattern, clue, run in config["masks"]
        ]
        self._stands_alone = re.compile("{unspaced}{marks}*|{signs}".format(**config))

    def __call__(self, text: str) -> list[str]:
        text = self._long_run.sub(r"\1", self._spaces.sub(" ", text))
        text = unicodedata.normalize("NFC", text.translate(self._folding))
        if not self._is_first_version:
            text = re.sub("[iı]\u0307|ı", "i", self._optional_marks.sub("", text))
        for clue, pattern, masked in self._masks:
            if clue.search(text):
                text = pattern.sub(masked, text)
        return between_spaces(self._stands_alone.sub(r" \g<0> ", text))


def _masked(sign: str, match: re.Match[str]) -> str:
    return f" {sign} " if match[1] else match[0]


class Vocabulary:
    """A rare word's entry is a space, and the number of its hash's bucket."""

    def __init__(self, words: list[str]) -> None:
        self._ids = {word: each for each, word in enumerate(words, RESERVED_TOKENS)}

    def id_of(self, word: str) -> int:
        if word not in self._ids:
            word = f" {fingerprint(word.encode()[:_MAX_HASHED_BYTES]) % _HASH_BUCKETS}"
        return self._ids.get(word, UNKNOWN_ID)


def between_spaces(text: str) -> list[str]:
    """`split()` would also cut at whatever else this Python takes for a space."""
    return [word for word in text.split(" ") if word]
