"""What a column's name says about it."""

import re
from collections.abc import Collection

_TEXT = re.compile(
    r"(text|sentence|document|content|body|review|message|comment|tweet|description|question"
    r"|abstract|utterance|query|post|article|feedback)s?"
)
_LABEL = re.compile(r"(label|target|sentiment|topic|tag|intent)s?|class(es)?|categor(y|ies)|y")
_ID_WORDS = {"ids", "index", "idx", "key", "row", "no", "nr", "number"}


def is_text_name(name: str) -> bool:
    return bool(_TEXT.fullmatch(name.casefold()))


def is_label_name(name: str) -> bool:
    return bool(_LABEL.fullmatch(name.casefold()))


def is_known_name(name: str, wanted: Collection[str]) -> bool:
    name = name.strip()
    return is_text_name(name) or is_label_name(name) or name.casefold() in wanted


def is_id_name(name: str) -> bool:
    """True of "ID", "user_id", "userId", "docid" and "Ticket No."."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)
    last = words[-1].casefold() if words else ""
    return last in _ID_WORDS or last.endswith("id")
