"""The encoders' tokenisers. Each gives the ids of a text's pieces, up to the encoder's room."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, islice, pairwise
from typing import Any

import numpy as np

from .words import between_spaces

_LONGEST_WORD = 100
_WORDS_REMEMBERED = 50_000
_DROPPED = "\x01"
# The graph's tokenisers have these too.
CHARACTERS_A_TOKEN = 32  # Twice the longest usual piece, so a text is cut far past what is read.
MAX_MERGED_BYTES = 256  # Merging takes quadratic time, so a longer word is merged in parts.
CUT = "\ufdd1"  # Unicode leaves this one to programs.


class WordPieces:
    def __init__(self, config: dict[str, Any]) -> None:
        self._room, self._strips_accents = config["room"], config["strip_accents"]
        self._ids = {piece: index for index, piece in enumerate(config["vocabulary"])}
        self._unknown = [self._ids[config["unknown_token"]]]
        self._lowering = str.maketrans(config["lowering"])
        self._spaces, self._controls, self._accents, self._stands_alone = (
            re.compile(config[name]) for name in ("spaces", "controls", "accents", "stands_alone")
        )
        self._long_run = re.compile(config["long_run"])
        self._pieces = lru_cache(_WORDS_REMEMBERED)(self._longest_first)

    def __call__(self, text: str) -> list[int]:
        text = self._controls.sub("", self._spaces.sub(" ", text))
        if self._strips_accents:
            text = unicodedata.normalize("NFD", self._long_run.sub(r"\1", text))
            text = self._accents.sub("", text)
        words = between_spaces(self._stands_alone.sub(r" \g<0> ", text.translate(self._lowering)))
        ids = []
        for word in words[: self._room]:
            ids += self._unknown if len(word) > _LONGEST_WORD else self._pieces(word)
        return ids[: self._room]

    def _longest_first(self, word: str) -> list[int]:
        ids: list[int] = []
        while word:
            prefix = "##" if ids else ""
            ends = range(len(word), 0, -1)
            if not (end := next((end for end in ends if prefix + word[:end] in self._ids), 0)):
                return self._unknown
            ids.append(self._ids[prefix + word[:end]])
            word = word[end:]
        return ids


class SentencePieces:
    def __init__(self, config: dict[str, Any], model: bytes) -> None:
        from sentencepiece import SentencePieceProcessor  # Only such a model installs it.

        self._room = config["room"]
        self._lowering = str.maketrans(config["lowering"])
        self._splitter = SentencePieceProcessor(model_proto=model)
        self._drops_controls = not self._splitter.encode(_DROPPED)
        self._second_accent = re.compile("({composed})[\u0300-\u036f](?!{marks})".format(**config))
        self._too_long = re.compile("{marks}{{2,}}|{uncomposed}".format(**config))

    def __call__(self, text: str) -> list[int]:
        text = text.translate(self._lowering).replace("\v", "")
        if self._drops_controls:
            # Hugging Face composes a letter with only its first mark, and only if all fit in five
            # bytes. A character that SentencePiece drops keeps the others apart.
            text = self._too_long.sub(_DROPPED + r"\g<0>", self._second_accent.sub(r"\1", text))
        # Twice the room, since a word of invisible characters gives no piece.
        words = re.findall("[^ \t\n\f\r\x85]+", text)[: 2 * self._room]
        cut = (word[: CHARACTERS_A_TOKEN * self._room] for word in words)
        return list(islice(chain.from_iterable(map(self._splitter.encode, cut)), self._room))


class BytePairs:
    def __init__(self, config: dict[str, Any], byte_ids: np.ndarray, merges: np.ndarray) -> None:
        self._room, self._composes = config["room"], config["composes"]
        self._added, self._byte_ids = config["added"], byte_ids.tolist()
        self._merges = {(a, b): (rank, ab) for rank, (a, b, ab) in enumerate(merges.tolist())}
        self._long_run = re.compile(config["long_run"])
        self._whole = re.compile("({whole})".format(**config))
        pattern = (
            "'(?:s|t|re|ve|m|ll|d)| ?{letters}+| ?{digits}+| ?{signs}+"
            "|{spaces}+(?={spaces}|\\Z)|{spaces}+"
        )
        self._word = re.compile(pattern.format(**config))
        self._pieces = lru_cache(_WORDS_REMEMBERED)(self._merged)

    def __call__(self, text: str) -> list[int]:
        text = text[: CHARACTERS_A_TOKEN * self._room].replace(CUT, "\ufffd")
        if self._composes:
            text = unicodedata.normalize("NFC", self._long_run.sub(r"\1", text))
        return list(islice(self._ids(text), self._room))

    def _ids(self, text: str) -> Iterator[int]:
        for part in self._whole.split(text):
            if part in self._added:
                yield self._added[part]
                continue
            for word in map(str.encode, self._word.findall(part)):
                for start in range(0, len(word), MAX_MERGED_BYTES):
                    yield from self._pieces(word[start : start + MAX_MERGED_BYTES])

    def _merged(self, word: bytes) -> list[int]:
        ids = [self._byte_ids[code] for code in word]
        while found := [
            (merge[0], place, merge[1])
            for place, merge in enumerate(map(self._merges.get, pairwise(ids)))
            if merge
        ]:
            _, place, merged = min(found)
            ids[place : place + 2] = [merged]
        return ids
