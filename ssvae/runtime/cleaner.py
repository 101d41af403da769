"""Takes markup, quotes and boilerplate out of a text, by the table that a model keeps.

`ssvae.features.cleaning` writes the table, and has this file's twin in TensorFlow's ops. Both run
it with RE2, so they agree, and no text makes them backtrack. Stored tables depend on every
constant here.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import re2

# These two steps do more than their rules can.
ENTITIES, BOILERPLATE = "entities", "boilerplate"
ENTITY = r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,7});"
# The numbers that stand for a character. Any other is read as a space.
CHARACTERS = ((0x9, 0xD7FF), (0xE000, 0xFDCF), (0xFDF0, 0xFFFD), (0x10000, 0x1FFFD))

CUT = "\ufdd0"  # Unicode leaves this one to programs.
# A sentence is known by its letters alone, so numbers and addresses may vary, and leave no trace.
ADDRESS = r"[!-~]+(?:@|://)[!-~]+"
NOT_LETTERS = bytes(code for code in range(128) if not chr(code).isalpha())
MAX_KEY_BYTES = 256
PRIME = 44_360_759_679_823  # 256 bytes, each times a number below this, add up within 63 bits.
# One search can clear a text of so few bytes. On longer ones, RE2's cache of states overflows.
_SHORT = 400
ONE_LINE = r"\A.*\z"

Rule = tuple[str, str]  # a pattern, and what replaces each match


class Step(NamedTuple):
    name: str
    clue: str  # The rules apply only to a text that has this,
    rules: tuple[Rule, ...]
    too_little: str = ""  # and are undone if the result has this,
    subject: str = ""  # or if one line is left of a text that had this.


@dataclass(frozen=True)
class Cleaner:
    """`Cleaner()` changes nothing. Nor does any other, in a text where no step finds work."""

    steps: tuple[Step, ...] = ()
    spacing: tuple[Rule, ...] = ()  # applied before the steps, and after each
    entities: tuple[tuple[str, str], ...] = ()  # such as ("&amp;", "&")
    boilerplate: tuple[int, ...] = ()  # each sentence's `fingerprint`, in rising order

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Cleaner":
        fields = {name: _as_tuples(value) for name, value in stored.items()}
        fields["steps"] = tuple(Step(*each) for each in fields.get("steps", ()))
        return cls(**fields)

    def as_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def __call__(self, texts: Iterable[str]) -> list[str]:
        return list(map(self.clean, texts) if self.steps else texts)

    def clean(self, text: str) -> str:
        spaced = cleaned = _rewritten(_encoded(text), self.spacing)
        if len(spaced) <= _SHORT and not _has(spaced, self._any_clue):
            return text
        for step in self.steps:
            if _has(cleaned, step.clue):
                result = _rewritten(self._apply(step, cleaned), self.spacing)
                is_undone = (step.too_little and _has(result, step.too_little)) or (
                    step.subject and _has(cleaned, step.subject) and _has(result, ONE_LINE)
                )
                cleaned = cleaned if is_undone else result
        return text if cleaned == spaced else cleaned.decode(errors="surrogatepass")

    def _apply(self, step: Step, text: bytes) -> bytes:
        text = _rewritten(text, step.rules)
        if step.name == ENTITIES:
            return _compiled(ENTITY).sub(self._character, text)
        if step.name == BOILERPLATE:
            pieces = zip(text.split(CUT.encode()), _keys(text), strict=True)
            return b"".join(each for each, key in pieces if fingerprint(key) not in self._known)
        return text

    def _character(self, match: Any) -> bytes:
        entity = match[0].decode()
        if entity in self._named or entity[1] != "#":
            return self._named.get(entity, entity).encode()
        code = int(entity[3:-1], 16) if entity[2] in "xX" else int(entity[2:-1])
        return chr(code).encode() if any(low <= code <= top for low, top in CHARACTERS) else b" "

    @cached_property
    def _any_clue(self) -> str:
        return "|".join(f"(?:{step.clue})" for step in self.steps)

    @cached_property
    def _named(self) -> dict[str, str]:
        return dict(self.entities)

    @cached_property
    def _known(self) -> frozenset[int]:
        return frozenset(self.boilerplate)


def sentence_keys(text: str, cutting: Sequence[Rule]) -> list[bytes]:
    """What a `BOILERPLATE` step with these rules knows each sentence by."""
    return _keys(_rewritten(_encoded(text), cutting))


def fingerprint(key: bytes) -> int:
    """Karp and Rabin's, which takes only arithmetic that any TF Serving has."""
    return int.from_bytes(key[:MAX_KEY_BYTES], "big") % PRIME


def _keys(text: bytes) -> list[bytes]:
    return _rewritten(text, [(ADDRESS, "")]).translate(None, NOT_LETTERS).split(CUT.encode())


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _has(text: bytes, pattern: str) -> bool:
    return _compiled(pattern, never_capture=True).search(text) is not None


def _rewritten(text: bytes, rules: Sequence[Rule]) -> bytes:
    for pattern, replacement in rules:
        text = _compiled(pattern).sub(replacement.encode(), text)
    return text


@cache
def _compiled(pattern: str, never_capture: bool = False) -> Any:
    options = re2.Options()
    options.never_capture, options.log_errors = never_capture, False
    return re2.compile(pattern.encode(), options)


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list | tuple) else value
