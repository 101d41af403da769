"""Which rows are trained on, and which are kept for the Evaluator."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import BaseModel

from ssvae.examples import Example, label_names
from ssvae.reading import ReadOptions, open_data

TRAIN = "train"
EVAL = "eval"
EVAL_SHARE = 0.15


class Sources(BaseModel, frozen=True):
    """The user's files, and how to read them."""

    data: tuple[Path, ...]
    unlabeled: tuple[Path, ...] = ()
    eval_file: Path | None = None
    options: ReadOptions = ReadOptions()

    @property
    def files(self) -> list[Path]:
        return [*self.data, *self.unlabeled, *([self.eval_file] if self.eval_file else [])]


class Splits:
    """Streams each row with the name of its split. No text is in both splits."""

    def __init__(self, sources: Sources) -> None:
        self.data = open_data(sources.data, sources.options, sources.unlabeled)
        self._eval_data = None
        if sources.eval_file is not None:
            like_data = ReadOptions(self.data.text_column, self.data.label_column)
            self._eval_data = open_data([sources.eval_file], sources.options, preferred=like_data)

    def __iter__(self) -> Iterator[tuple[str, Example]]:
        if self._eval_data is None:
            held_out = choose_held_out(self.data.examples())
        else:
            held_out = set()
            for example in self._eval_data.examples():
                if example.label is not None:
                    held_out.add(text_hash(example.text))
                    yield EVAL, example
        for example in self.data.examples():
            if text_hash(example.text) not in held_out:
                yield TRAIN, example
            elif self._eval_data is None and example.label is not None:
                yield EVAL, example


def choose_held_out(examples: Iterable[Example]) -> set[int]:
    """The hashes of the labelled texts to evaluate on: those in the lowest 15% of the range.

    Two exceptions matter only with very few labels. Training keeps an example of every class,
    and more texts are taken if they are needed to evaluate on two classes.
    """
    classes_of: defaultdict[int, set[str]] = defaultdict(set)
    for text, label in examples:
        if label is not None:
            classes_of[text_hash(text)].update(label_names(label))

    in_training = Counter(name for names in classes_of.values() for name in names)
    evaluated: set[str] = set()
    held_out = set()
    for key, names in sorted(classes_of.items()):
        needed = len(evaluated) < 2 and not names <= evaluated
        if (key < EVAL_SHARE * 2**64 or needed) and all(in_training[name] > 1 for name in names):
            held_out.add(key)
            evaluated |= names
            in_training.subtract(names)
    return held_out


def text_hash(text: str) -> int:
    """64 bits that are the same on any machine, and for copies that differ in case or spacing."""
    digest = hashlib.sha256(" ".join(text.casefold().split()).encode()).digest()
    return int.from_bytes(digest[:8], "big")
