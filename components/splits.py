"""Which rows are trained on, and which are kept for the Evaluator."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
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
    """Streams each row with the name of its split. No text or group is in both splits."""

    def __init__(self, sources: Sources) -> None:
        self.data = open_data(sources.data, sources.options, sources.unlabeled)
        self._eval_data = None
        if sources.eval_file is not None:
            like_data = ReadOptions(self.data.text_column, self.data.label_column)
            # The user chose these rows, and their file may well have no groups.
            options = replace(sources.options, group_column=None)
            self._eval_data = open_data([sources.eval_file], options, preferred=like_data)

    def __iter__(self) -> Iterator[tuple[str, Example]]:
        evaluated: Iterator[Example]
        if self._eval_data is None:
            held_out = choose_held_out(self.data.examples())
            evaluated = (row for row in self.data.examples() if unit_hash(row) in held_out)
        else:
            evaluated = self._eval_data.examples()
        taken = set()
        for example in evaluated:
            if example.label is not None:
                taken |= {text_hash(example.text), unit_hash(example)}
                yield EVAL, example
        for example in self.data.examples():
            if taken.isdisjoint((text_hash(example.text), unit_hash(example))):
                yield TRAIN, example


def choose_held_out(examples: Iterable[Example]) -> set[int]:
    """The `unit_hash`es of the labelled rows to evaluate on: the lowest 15% of the range.

    Two exceptions matter only with very few labels. Training keeps an example of every class,
    and more texts are taken if they are needed to evaluate on two classes.
    """
    classes_of: defaultdict[int, set[str]] = defaultdict(set)
    for example in examples:
        if example.label is not None:
            classes_of[unit_hash(example)].update(label_names(example.label))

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


def unit_hash(example: Example) -> int:
    """Of what is held out as a whole: the row's group, or else its text."""
    return text_hash(example.text if example.group is None else f"\0{example.group}")


def text_hash(text: str) -> int:
    """64 bits that are the same on any machine, and for copies that differ in case or spacing."""
    digest = hashlib.sha256(" ".join(text.casefold().split()).encode()).digest()
    return int.from_bytes(digest[:8], "big")
