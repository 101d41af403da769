"""The order of the steps. A model keeps its own copy, so a change here alters no stored model."""

from collections.abc import Collection

from ssvae.features.cleaning import mail, markup
from ssvae.runtime.cleaner import BOILERPLATE, CUT, Cleaner, Step

_SPACING = (
    (r"\r\n?", "\n"),
    (r"[\x{A0}\x{202F}\x{FEFF}]", " "),
    (r"(?m)^[-_=*]{8,} *$", ""),
    (r"\A\s+|\s+\z|[ \t]+(\n)", r"\1"),
    (r"\n{3,}", "\n\n"),
)
_SENTENCE_END = r"\n|[^A-Z.\s]{2}[.!?] |[。！？]"  # but not "Mr." or "e.g."
CUTTING = ((f"({_SENTENCE_END})", rf"\1{CUT}"),)


def make_cleaner(boilerplate: Collection[int] = (), keep_quotes: bool = False) -> Cleaner:
    """`boilerplate` has sentences' fingerprints. With the quotes, the signatures stay too."""
    repeated = Step(BOILERPLATE, _SENTENCE_END, CUTTING, mail.NO_WORDS)
    steps = (
        markup.DROP_ATTACHMENTS,
        markup.UNESCAPE_MARKUP,
        markup.DROP_MARKUP,
        markup.DECODE_ENTITIES,
        *mail.DROP_NOTICES,
        *(() if keep_quotes else (mail.DROP_HEADERS, *mail.DROP_QUOTES, mail.DROP_SIGNATURES)),
        markup.DROP_QUOTE_MARKS,
        *([repeated] if boilerplate else ()),
    )
    return Cleaner(steps, _SPACING, markup.NAMED_ENTITIES, tuple(sorted(boilerplate)))
