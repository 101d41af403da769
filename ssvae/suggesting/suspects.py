"""Given labels that look wrong."""

from typing import NamedTuple

from ssvae.data.examples import label_names, text_hash
from ssvae.data.reading import Data
from ssvae.data.reading.data import Given
from ssvae.evaluation.scoring import answers_to
from ssvae.models.model import Model

LEAST_CONFIDENCE = 0.8
# That of a set of labels is a product over all the classes, and is seldom high.
LEAST_CONFIDENCE_IN_A_SET = 0.5


class Suspect(NamedTuple):
    given: Given
    text: str
    guess: list[str]
    confidence: float


def suspects(model: Model, data: Data) -> list[Suspect]:
    """The surest first. A model repeats the labels that it learnt, so held-out answers win."""
    answers = answers_to(model, data.examples(), keep_texts=True)
    if answers is None:
        return []
    held_out = {text: (guess, sure) for text, guess, sure in model.record.held_out_mistakes}
    least = LEAST_CONFIDENCE_IN_A_SET if model.multi_label else LEAST_CONFIDENCE
    found = {}
    for text, chosen, confidence in zip(
        answers.texts, answers.chosen, answers.confidence, strict=True
    ):
        key = text_hash(text)
        guess, confidence = held_out.get(key, (answers.names(chosen), float(confidence)))
        for given in data.given[key]:
            names = set(label_names(data.spellings.label(given.label)))
            if confidence >= least and names != set(guess) and names <= set(model.classes):
                found[given] = Suspect(given, text, guess, confidence)
    return sorted(found.values(), key=lambda each: -each.confidence)
