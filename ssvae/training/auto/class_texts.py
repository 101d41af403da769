"""Classes' names and descriptions, as texts to learn from."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

_JOINTS = re.compile(r"[_\-/.:|\s]+|(?<=[a-z])(?=[A-Z])")
# Two letters, or one of a script in which that can be a word.
_WORD = re.compile(r"[^\W\d_]{2}|[\u3000-\U0010ffff]")


class ClassTexts(NamedTuple):
    texts: list[str]
    classes: np.ndarray  # the index of each one's class


def class_texts(classes: Sequence[str], descriptions: Mapping[str, str]) -> ClassTexts:
    """Codes say nothing: `7`, `B`, and `topic_1` beside `topic_2`."""
    names = [_JOINTS.sub(" ", name).strip() for name in classes]
    differ = len({re.sub(r"\d", "", name) for name in names}) > 1
    found = [(name, index) for index, name in enumerate(names) if differ and _WORD.search(name)]
    found += [
        (descriptions[name], index) for index, name in enumerate(classes) if descriptions.get(name)
    ]
    return ClassTexts([text for text, _ in found], np.array([each for _, each in found], np.int64))
