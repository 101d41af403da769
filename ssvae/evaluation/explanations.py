"""Which words drive a model's answers, found by asking it again without them."""

import unicodedata
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from ssvae.features.rare_words import is_hashed
from ssvae.features.tokenizer import split_documents
from ssvae.models.model import Model

# Each costs a prediction.
MAX_WORDS = 400
# Those predictions read only so much of the text, so that a long one is not read 400 times.
MAX_CHARACTERS = 20_000
# A probability in float32 tells nothing finer.
_CERTAINTY = 1e-7
_SHARE_OF_BEST_GAIN = 0.25
_TELLING_TERMS = 5000


class Explanation(NamedTuple):
    label: str
    probability: float
    words: list[str]  # the start of the text, as the model reads it
    weights: dict[str, float]  # how far the label's log-odds fall without each

    def strongest(self, count: int, sign: int = 1) -> list[tuple[str, float]]:
        """The words that speak most for the label; with a `sign` of -1, against it."""
        ranked = sorted(self.weights.items(), key=lambda item: -sign * item[1])
        return [(word, weight) for word, weight in ranked[:count] if sign * weight > 0]

    def as_json(self, text: str) -> dict[str, Any]:
        ranked = dict(sorted(self.weights.items(), key=lambda item: -item[1]))
        return {
            "text": text,
            "label": self.label,
            "probability": self.probability,
            "weights": ranked,
        }


def explain(
    model: Model, text: str, labels: list[str] | None = None, most_words: int = MAX_WORDS
) -> list[Explanation]:
    """For each of `labels`; by default, for each that the model gives, or else its likeliest."""
    (words,) = split_documents(
        [model.cleaner.clean(text)[:MAX_CHARACTERS]], model.tokenizer.version
    )
    distinct = list(dict.fromkeys(words[:most_words]))
    whole = model.predict([text])
    if labels is None:
        chosen = np.flatnonzero(whole.guesses[0]).tolist() or [whole.probabilities.argmax()]
        labels = [model.classes[index] for index in chosen]
    variants = [" ".join(each for each in words if each != word) for word in [None, *distinct]]
    odds = _log_odds(model, variants)
    columns = map(model.classes.index, labels)
    return [
        Explanation(
            model.classes[column],
            float(whole.probabilities[0, column]),
            words[:most_words],
            dict(zip(distinct, (odds[0, column] - odds[1:, column]).tolist(), strict=True)),
        )
        for column in columns
    ]


def telling_words(model: Model, count: int) -> dict[str, list[str]]:
    """For each class, the common words that on their own speak most for it."""
    # Where a script has no spaces, a word is mostly two characters.
    words = [
        "".join(term)
        for term in model.telling_terms(_TELLING_TERMS)
        if not any(map(is_hashed, term))
        and (all(map(_is_ideograph, term)) if term[1:] else any(map(str.isalnum, term[0])))
    ]
    odds = _log_odds(model, ["", *words])
    gains = odds[1:] - odds[0]
    if not model.multi_label:  # Or a word of several classes would seem to speak against them.
        gains -= gains.mean(axis=1, keepdims=True)
    # Classes may share a word, but not one that speaks far more for another.
    gains[gains < _SHARE_OF_BEST_GAIN * gains.max(axis=1, keepdims=True)] = 0
    found = {}
    for name, of_class in zip(model.classes, gains.T, strict=True):
        best = [words[index] for index in np.argsort(-of_class)[: 2 * count] if of_class[index] > 0]
        in_pairs = "".join(word for word in best if len(word) == 2 and _is_ideograph(word[0]))
        found[name] = [word for word in best if len(word) > 1 or word not in in_pairs][:count]
    return found


def _is_ideograph(word: str) -> bool:
    return len(word) == 1 and word.isalpha() and unicodedata.east_asian_width(word) == "W"


def _log_odds(model: Model, texts: list[str]) -> np.ndarray:
    probabilities = model.predict(texts).probabilities.astype(float)
    if model.multi_label:
        return logit(np.clip(probabilities, _CERTAINTY, 1 - _CERTAINTY))
    # Near certainty, the other classes' probabilities keep their digits, and 1 - p does not.
    probabilities = np.maximum(probabilities, np.finfo(np.float32).tiny)
    return np.log(probabilities / (probabilities @ (1 - np.eye(len(model.classes)))))
