"""Whether some texts are in English."""

import re
from collections.abc import Sequence

MAX_FOREIGN_SHARE = 0.04
# In nats, by which another language must beat English. Names and jargon seldom give as much.
MIN_LOG_ODDS = 10
_MAX_CHARACTERS, _SAMPLE_SIZE = 500, 200
_NOT_PROSE = re.compile(r"\S*(://|@|#)\S*")


def is_english(texts: Sequence[str]) -> bool:
    """False for a mixture: a multilingual encoder reads English, and not the other way round."""
    prose = (_NOT_PROSE.sub(" ", text[:_MAX_CHARACTERS].lower()) for text in texts)
    lettered = [text for text in prose if any(map(str.isalpha, text))]
    # A sample nearly always settles it, and takes a tenth of the time.
    share = _foreign_share(lettered[:: max(len(lettered) // _SAMPLE_SIZE, 1)])
    if MAX_FOREIGN_SHARE / 4 < share < 3 * MAX_FOREIGN_SHARE:
        share = _foreign_share(lettered)
    return share <= MAX_FOREIGN_SHARE


def _foreign_share(texts: list[str]) -> float:
    return sum(map(_is_foreign, texts)) / len(texts) if texts else 1.0


def _is_foreign(text: str) -> bool:
    import py3langid

    scores = dict(py3langid.rank(text))
    return max(scores.values()) - scores["en"] > MIN_LOG_ODDS
