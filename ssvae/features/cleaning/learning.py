"""Fits the cleaning to the data: what it repeats goes, and what tells its classes stays."""

import heapq
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from ssvae.data.examples import Example, label_names
from ssvae.features.cleaning.table import CUTTING, make_cleaner
from ssvae.runtime.cleaner import Cleaner, fingerprint, sentence_keys

MAX_SAMPLE = 1500  # labelled texts, and as many unlabelled
# Boilerplate is in this many different texts, and this share of them.
MIN_TEXTS, MIN_SHARE = 10, 0.05
MIN_LETTERS = 12  # A shorter sentence does little harm, and its fingerprint would hide little.
MIN_ODDS = 3  # that a sentence says nothing of the class
MIN_Z_SCORE = 2  # of what the quotes add


def learn_cleaner(examples: Iterable[Example], earlier: Cleaner | None = None) -> Cleaner:
    """The same for the examples in any order. `earlier` is of the model that is continued."""
    labeled, unlabeled = _sample(examples)
    texts = [row.text for row in labeled]
    classes = [label_names(row.label) or ("",) for row in labeled]
    keep_quotes = _quotes_help(texts, classes)
    cleaned = make_cleaner(keep_quotes=keep_quotes)(row.text for row in [*labeled, *unlabeled])
    sentences = [frozenset(sentence_keys(text, CUTTING)) - {b""} for text in cleaned]
    different = set(sentences)
    # A text that is one sentence is nobody's boilerplate, and copies of a text count once.
    counts = Counter(key for own in different if len(own) > 1 for key in own)
    boilerplate = set(earlier.boilerplate if earlier else ())
    for key, count in counts.items():
        if count >= max(MIN_TEXTS, MIN_SHARE * len(different)) and len(key) >= MIN_LETTERS:
            # The more texts have it, the likelier it is boilerplate before any label is seen.
            odds = np.log(count / (len(different) - count + 1))
            odds += _log_bayes_factor([key in own for own in sentences[: len(labeled)]], classes)
            (boilerplate.add if odds > np.log(MIN_ODDS) else boilerplate.discard)(fingerprint(key))
    return make_cleaner(boilerplate, keep_quotes)


def _sample(examples: Iterable[Example]) -> list[list[Example]]:
    """The labelled and the unlabelled rows whose texts have the highest checksums."""
    heaps: tuple[list[tuple[int, str, str, Example]], ...] = [], []
    for row in examples:
        heap, checksum = heaps[row.label is None], zlib.crc32(row.text.encode(errors="replace"))
        add = heapq.heappush if len(heap) < MAX_SAMPLE else heapq.heappushpop
        add(heap, (checksum, row.text, repr(row.label), Example(row.text, row.label)))
    return [list(dict.fromkeys(row for *_, row in sorted(heap))) for heap in heaps]


def _log_bayes_factor(has_it: Sequence[bool], classes: Sequence[tuple[str, ...]]) -> float:
    """For one rate in every class, against a rate for each from a beta prior with that mean.

    Each row is predicted from those before it, which multiplies out to the marginal likelihood.
    """
    rate = (sum(has_it) + 0.5) / (len(has_it) + 1)
    rates, total = np.array([1 - rate, rate]), 0.0
    seen: defaultdict[str, np.ndarray] = defaultdict(lambda: 2 * rates)
    for has, names in zip(map(int, has_it), classes, strict=True):
        for own in map(seen.__getitem__, names):
            total += np.log(rates[has] * own.sum() / own[has])
            own[has] += 1
    return total


def _quotes_help(texts: list[str], classes: Sequence[tuple[str, ...]]) -> bool:
    """In a forum, what a post quotes is often all that tells its topic."""
    versions = [make_cleaner(keep_quotes=keep)(texts) for keep in (False, True)]
    if sum(map(str.__ne__, *versions)) < MIN_TEXTS:
        return False
    without, with_quotes = (_held_out_errors(each, classes) for each in versions)
    gains = without - with_quotes
    return bool(gains.mean() > MIN_Z_SCORE * gains.std() / len(gains) ** 0.5)


def _held_out_errors(texts: list[str], classes: Sequence[tuple[str, ...]]) -> np.ndarray:
    """Each row's squared error, by leave-one-out ridge regression on TF-IDF."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import RidgeCV
    from sklearn.preprocessing import MultiLabelBinarizer

    # Scripts without spaces are read a character at a time.
    words = TfidfVectorizer(token_pattern=r"[^\W\u0e00-\u9fff]+|\S", sublinear_tf=True)
    ridge = RidgeCV([0.3], store_cv_results=True, gcv_mode="eigen")
    ridge.fit(words.fit_transform(texts), MultiLabelBinarizer().fit_transform(classes))
    return ridge.cv_results_.reshape(len(texts), -1).sum(axis=1)
