"""From probabilities to answers, under decision rules. The SavedModel's graph runs this too."""

from collections.abc import Iterable
from typing import Any

import numpy as np


def decide(
    rules: Iterable[tuple[int | None, float]], probabilities: Any, selected: Any, ops: Any = np
) -> dict[str, Any]:
    """`best`, `confidence`, `answered`, and for multi-label data the mask `selected`.

    A rule is a class's index and a threshold: the class is given where its probability reaches
    that, and only there. With one label a text, the first rule that is reached wins, so a new rule
    takes no text from older ones. Failing that, `best` is the likeliest class, and is no answer if
    it has a rule. Of two classes, it is then the other one, if that has none.

    The rule whose index is None withholds each answer whose confidence is under its threshold,
    but for those that a class's rule gave. `ops` has NumPy's functions, for these arrays.
    """
    by_class = dict(rules)
    min_confidence = np.float32(by_class.pop(None, 0))
    columns = np.arange(probabilities.shape[1])
    thresholds, ranks = np.zeros((2, len(columns)), np.float32)
    for rank, column in enumerate(reversed(by_class), start=2):  # Each beats any probability.
        thresholds[column], ranks[column] = by_class[column], rank
    barred = probabilities < thresholds
    given = ~barred & (ranks > 0)
    if selected is None:
        merits = ops.where(given, ranks, probabilities)
        if len(columns) == 2 and len(by_class) == 1:  # "Not this class" names the other.
            merits = ops.where(barred, -ranks, merits)
        outputs = {"best": ops.argmax(merits, axis=1)}
        answers = outputs["best"][:, None] == columns
    else:
        answers = given | (selected & (ranks == 0))
        outputs = {"best": ops.argmax(probabilities, axis=1), "selected": answers}
    confidence = confidence_of(answers, probabilities, selected is not None, ops)
    is_sure = (confidence >= min_confidence) & ~ops.any(answers & barred, axis=1)
    return outputs | {"confidence": confidence, "answered": is_sure | ops.any(given, axis=1)}


def confidence_of(answers: Any, probabilities: Any, multi_label: bool, ops: Any = np) -> Any:
    """The probability that each row of the mask is right. A set must be so in every class."""
    others = 1 - probabilities if multi_label else np.float32(1)
    return ops.prod(ops.where(answers, probabilities, others), axis=1)
