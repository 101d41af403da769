"""Whether some texts are in English, from their scripts and their commonest words."""

import re
from collections.abc import Sequence

# Neither list holds a word that is common on the other side, such as "a", "in", "is" or "die".
_ENGLISH = """
    about after all and any are at be because been before but by can could did does don from get
    has have his how if into it its just like more much my need new not now of off one only or our
    out please she should some than that the their them there these they this to up using very
    want were what when where which who why with without would you your
"""
_FOREIGN = """
    de del el la las los que por para con una un es se mi su al lo muy pero como esta
    le les des du et est je une pas pour dans sur avec vous il di che non sono da em um uma
    der das den dem und ist ich nicht ein eine mit zu auf wie mein meine sie von bitte
    het een en van ik niet mijn voor dat zijn op te wat hoe och att det som jag ikke og er
    nie na jest si za bir ve bu ja ei yang dan ini itu saya tidak untuk dengan ke ada apa bisa
    ang ng mga ako kwa ya wa hai nahi mera ki ka ko
"""
_ENGLISH_WORDS, _FOREIGN_WORDS = frozenset(_ENGLISH.split()), frozenset(_FOREIGN.split())
# Common in English and elsewhere too: they can outvote a foreign name, but prove nothing.
_SHARED_WORDS = frozenset({"a", "an", "as", "do", "for", "i", "in", "is", "me", "on", "was"})
_NOT_PROSE = re.compile(r"\S*(://|@|#)\S*")
_WORD = re.compile(r"[^\W\d_]+")
_CHARACTERS_READ = 500

# English intents, titles, tweets and news have 20% to 37% of listed words.
LEAST_ENGLISH_WORDS = 0.08
MOST_FOREIGN_TEXTS = 0.04
# Texts with no English word may be in a language that is not listed, or be tables of figures.
MOST_UNKNOWN_TEXTS = 0.2
_WORDS_TO_EXPECT_ENGLISH = 6


def is_english(texts: Sequence[str]) -> bool:
    """False when in doubt: a multilingual encoder reads English, and not the other way round."""
    rows = [_WORD.findall(_NOT_PROSE.sub(" ", text[:_CHARACTERS_READ].lower())) for text in texts]
    if not (rows := [words for words in rows if words]):
        return False
    english = sum(word in _ENGLISH_WORDS for words in rows for word in words) / sum(map(len, rows))
    foreign = sum(map(_is_foreign, rows)) / len(rows)
    unknown = sum(map(_is_unknown, rows)) / len(rows)
    return (
        english >= LEAST_ENGLISH_WORDS
        and foreign <= MOST_FOREIGN_TEXTS
        and unknown <= MOST_UNKNOWN_TEXTS
    )


def _is_foreign(words: list[str]) -> bool:
    letters = "".join(words)
    if sum(not letter.isascii() for letter in letters) > len(letters) / 4:
        return True
    foreign = sum(word in _FOREIGN_WORDS or not word.isascii() for word in words)
    return foreign > _english_words(words)


def _is_unknown(words: list[str]) -> bool:
    return len(words) >= _WORDS_TO_EXPECT_ENGLISH and not _english_words(words)


def _english_words(words: list[str]) -> int:
    return sum(word in _ENGLISH_WORDS or word in _SHARED_WORDS for word in words)
