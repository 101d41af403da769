"""Which encoder `auto` uses. It needs no TensorFlow, and times nothing, so it is repeatable."""

import math
import re
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from ssvae.features.encoder import pins
from ssvae.features.encoder.language import is_english


class Choice(NamedTuple):
    """`reason` is a phrase that can follow "because"."""

    name: str
    reason: str


class Candidate(NamedTuple):
    """It must have time for every labelled text, and for up to `unlabeled` others."""

    name: str
    unlabeled: int = 0


class Cost(NamedTuple):
    """`tokens_a_second` is for short texts, in int8 on two CPU cores."""

    tokens_a_second: int
    max_tokens: int
    width: int


SHORT, LONG, OTHER = "short and in English", "long and in English", "not all clearly in English"
# Best first. The last of a row is taken whatever it costs.
CANDIDATES = {
    SHORT: [Candidate(pins.MPNET, unlabeled=10_000), Candidate(pins.MINILM)],
    LONG: [Candidate(pins.E5), Candidate(pins.MINILM)],
    OTHER: [
        Candidate(pins.MULTILINGUAL_MPNET, unlabeled=10_000),
        Candidate(pins.MULTILINGUAL_MINILM),
    ],
}
COSTS = {
    pins.MINILM: Cost(12_000, 256, 384),
    pins.MPNET: Cost(1600, 384, 768),
    pins.E5: Cost(6000, 512, 384),
    pins.MULTILINGUAL_MINILM: Cost(6000, 128, 384),
    pins.MULTILINGUAL_MPNET: Cost(1600, 128, 768),
}
SHARE_OF_MINUTES = 0.5
GPU_SPEED = 20  # times the table's. It is a cautious guess, and not measured.
# For the weights and the texts' vectors, of the 4 GB that a run may use.
MAX_BYTES = 2_000_000_000
_BYTES_A_DIMENSION = 48  # four layers in float32, and two working copies
# The median text's tokens. Tweets have about 25, and a news item's title and lead about 50.
LONG_TOKENS = 40

_MAX_TEXTS = 2000
_CHARACTERS_READ = 4000
# From Thai on, scripts have a token for every character or two, and many have no spaces.
_UNIT = re.compile(r"[^\W\u0e00-\U0010ffff]+|\S")
_TOKENS_A_DENSE_CHARACTER = 0.7
_LETTERS_A_FURTHER_TOKEN = {True: 40, False: 12}


def choose_encoder(
    sample: Sequence[str], labeled: int, unlabeled: int, minutes: float, has_gpu: bool = False
) -> Choice:
    """`sample` is some of the texts, or all; `labeled` and `unlabeled` count all the rows."""
    step = math.ceil(len(sample) / _MAX_TEXTS) or 1
    texts = [text[:_CHARACTERS_READ] for text in sample[::step]] or [""]
    english = is_english(texts)
    lengths = [_tokens(text, english) for text in texts]
    kind = (LONG if statistics.median(lengths) >= LONG_TOKENS else SHORT) if english else OTHER

    reason = f"the texts are {kind}"
    *better, last = CANDIDATES[kind]
    seconds = 60 * minutes * SHARE_OF_MINUTES * (GPU_SPEED if has_gpu else 1)
    for name, most_unlabeled in better:
        cost, rows = COSTS[name], labeled + min(unlabeled, most_unlabeled)
        if rows * _seconds_a_text(cost, lengths) > seconds:
            reason = f"the texts are {kind}, and a larger encoder would need more minutes"
        elif pins.PINS[name].weights_bytes + _BYTES_A_DIMENSION * cost.width * rows > MAX_BYTES:
            reason = f"the texts are {kind}, and a larger encoder would need too much memory"
        else:
            return Choice(name, reason)
    return Choice(last.name, reason)


def encoder_to_fine_tune(name: str) -> tuple[str, float]:
    """A small one for the same languages, or else itself; and its cost beside that of `name`."""
    small = {pins.MPNET: pins.E5, pins.MULTILINGUAL_MPNET: pins.MULTILINGUAL_MINILM}.get(name)
    if small is None:
        return name, 1.0
    return small, COSTS[name].tokens_a_second / COSTS[small].tokens_a_second


def closest_encoder(wanted: str, available: Sequence[str]) -> str:
    """To stand in for `wanted`: one for its languages if there is one, and the fastest of those."""
    suitable = alternatives(wanted)

    def merit(name: str) -> tuple[bool, int]:
        return name in suitable, COSTS[name].tokens_a_second

    return max(available, key=merit)


def alternatives(name: str) -> list[str]:
    """The encoders for the same languages as this one, the fastest first."""
    multilingual = {each.name for each in CANDIDATES[OTHER]}
    others = [each for each in COSTS if (each in multilingual) == (name in multilingual)]
    return sorted(others, key=lambda each: -COSTS[each].tokens_a_second)


def _tokens(text: str, english: bool) -> float:
    """An estimate, since the tokeniser may not have been downloaded."""
    return 2 + sum(
        _TOKENS_A_DENSE_CHARACTER
        if unit >= "\u0e00"
        else 1 + (len(unit) - 1) / _LETTERS_A_FURTHER_TOKEN[english]
        for unit in _UNIT.findall(text)
    )


def _seconds_a_text(cost: Cost, lengths: list[float]) -> float:
    """Attention doubles a token's cost at a length of about twice the encoder's width."""
    read = [min(length, cost.max_tokens) for length in lengths]
    work = statistics.fmean(tokens * (1 + tokens / (2 * cost.width)) for tokens in read)
    return work / cost.tokens_a_second
