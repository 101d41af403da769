"""What a column's name says about it."""

import re
from collections.abc import Collection, Iterable

_TEXT = re.compile(
    r"(text|sentence|document|content|body|review|message|comment|tweet|description|question"
    r"|abstract|utterance|query|post|article|feedback)s?"
)
_LABEL = re.compile(r"(label|target|sentiment|topic|tag|intent)s?|class(es)?|categor(y|ies)|y")
# Each from the likeliest, and with any prefix such as "Ticket " or "email_".
_SUBJECTS = ("subject", "subject line", "title", "summary", "short description", "headline")
_BODIES = (
    *("text", "body", "description", "message", "content", "selftext", "details", "review"),
    *("abstract", "article", "question", "post", "feedback", "comment"),
)
_OWNER = re.compile(r"^(ticket|e ?mail|mail|message|issue|case|request|review|post|article) ")
_ID_WORDS = {"ids", "index", "idx", "key", "row", "no", "nr", "number"}


def is_text_name(name: str) -> bool:
    return bool(_TEXT.fullmatch(name.casefold()))


def is_label_name(name: str) -> bool:
    return bool(_LABEL.fullmatch(name.casefold()))


def hints_at_labels(name: str) -> bool:
    """True of "Our topic" and "manual_label" too."""
    return any(map(is_label_name, words_of(name)[-1:]))


def is_annotator_name(name: str) -> bool:
    return bool(re.search("annotator|rater|coder|labell?er|judge|reviewer|vote", name.casefold()))


def is_known_name(name: str, wanted: Collection[str]) -> bool:
    name = name.strip().casefold()
    return is_text_name(_OWNER.sub("", name)) or is_label_name(name) or name in wanted


def subject_and_body(names: Iterable[str]) -> tuple[str, ...]:
    """The two columns that are read as one text, in that order. Nothing, if either is missing."""
    by_meaning = {_OWNER.sub("", " ".join(words_of(name))): name for name in names}
    found = [[by_meaning[x] for x in usual if x in by_meaning] for usual in (_SUBJECTS, _BODIES)]
    return tuple(each[0] for each in found) if all(found) else ()


def words_of(name: str) -> list[str]:
    return [word.casefold() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def is_id_name(name: str) -> bool:
    """True of "ID", "user_id", "userId", "docid" and "Ticket No."."""
    last = "".join(words_of(name)[-1:])
    return last in _ID_WORDS or last.endswith("id")
