"""What `check` says of the cleaning."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from ssvae.base.wording import counted
from ssvae.features.cleaning.mail import DROP_SIGNATURES
from ssvae.runtime.cleaner import Cleaner

_SHOWN = 300  # characters


class Cleaning(NamedTuple):
    texts: int
    changed: int
    before: str | None  # the first text that loses a usual share of its length
    after: str | None
    boilerplate: int
    keeps_quotes: bool

    @classmethod
    def of(cls, cleaner: Cleaner, texts: Iterable[str]) -> "Cleaning":
        count, tenths, first = 0, Counter[int](), dict[int, tuple[str, str]]()
        for text in texts:
            count += 1
            if (cleaned := cleaner.clean(text)) != text:
                tenths[left := 10 * len(cleaned) // len(text)] += 1
                first.setdefault(left, (text, cleaned))
        before, after = first[tenths.most_common(1)[0][0]] if first else (None, None)
        keeps_quotes = bool(cleaner.steps) and DROP_SIGNATURES not in cleaner.steps
        return cls(count, tenths.total(), before, after, len(cleaner.boilerplate), keeps_quotes)

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if name != "texts"}

    def lines(self) -> list[str]:
        lines = []
        if self.before is not None and self.after is not None:
            lines += [
                f"Cleaning changes {self.changed:,} of {counted(self.texts, 'text')}; "
                "--raw-text turns it off. For example:",
                f"  before: {_shortened(self.before)}",
                f"  after:  {_shortened(self.after)}",
            ]
        if self.boilerplate:
            lines.append(
                f"It drops {counted(self.boilerplate, 'sentence')} that many texts repeat."
            )
        if self.keeps_quotes:
            lines.append("Quoted replies and signatures stay, since here they tell the class.")
        return lines


def _shortened(text: str) -> str:
    """Its two ends, where most is removed. `repr` keeps control characters from the terminal."""
    half = _SHOWN // 2
    return repr(text) if len(text) <= _SHOWN else f"{text[:half]!r} ... {text[-half:]!r}"
