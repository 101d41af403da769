"""What a person can do, and which text comes next. Nothing here waits for the model."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, islice
from typing import NamedTuple

from ssvae.base.errors import InputError
from ssvae.base.wording import counted, listed
from ssvae.data.reading.data import CHOSEN
from ssvae.labeling.advice import Advice, Group, Guess, Job, is_reserved
from ssvae.labeling.state import Entry, State
from ssvae.labeling.store import Store

BATCH_SIZE = 8
RANDOM_EVERY = 4
MAX_CHARACTERS = 800  # in a batch, which must be taken in at a glance
MAX_UNDO = 50


class Card(NamedTuple):
    """Texts to label together. Those of a random card are one, and have no guess."""

    keys: list[str]
    guess: Guess | None = None
    turn: int = 0


class Step(NamedTuple):
    description: str
    before: State
    card: Card | None


class Session:
    """One thread changes it. The model's thread calls only `job` and `hear`."""

    def __init__(self, store: Store, texts: Mapping[str, Entry]) -> None:
        self.store = store
        # A text that has left the data keeps its label.
        self.texts = {**store.state.labels, **texts}
        self.advice = Advice()
        self.groups: list[Group] | None = None
        self.steps: deque[Step] = deque(maxlen=MAX_UNDO)
        self._order = sorted(self.texts)
        self._card: Card | None = None

    @property
    def state(self) -> State:
        return self.store.state

    def follow_edits(self) -> bool:
        """Someone may correct labels.csv in a spreadsheet, which the next write must not undo."""
        if is_edited := self.store.is_edited:
            self.store.follow_edit()
            self.texts = {**self.state.labels, **self.texts}
            self.steps.clear()
        return is_edited

    def job(self, pool_size: int) -> Job:
        state = self.state
        pool = islice((key for key in self._pool_order if key not in state.labels), pool_size)
        return Job(state, {key: self.texts[key].text for key in pool})

    def hear(self, news: Advice | list[Group]) -> None:
        if isinstance(news, Advice):
            self.advice = news
            if news.accuracy:
                self.store.add_point(news.accuracy)
        else:
            self.groups = news

    def is_open(self, key: str) -> bool:
        return key not in self.state.labels and key not in self.state.skipped

    def card(self) -> Card | None:
        """It stays until its texts are dealt with, whatever the model learns meanwhile."""
        if self._card is None or not any(map(self.is_open, self._card.keys)):
            turn = self._card.turn + 1 if self._card else 1
            card = (self._suggested() if turn % RANDOM_EVERY else None) or self._random()
            self._card = card and card._replace(turn=turn)
        return self._card and self._card._replace(keys=list(filter(self.is_open, self._card.keys)))

    def label(self, keys: Sequence[str], names: Sequence[str], new: Sequence[str] = ()) -> None:
        """Gives the texts the classes `names`, and those that were typed as `new`."""
        state = self.state
        known = state.current(names)
        if gone := [name for name in names if not state.classes.keys() & state.current([name])]:
            raise InputError(f"there is no class {listed(gone)} any more")
        chosen = tuple(dict.fromkeys([*known, *map(state.spelt, new)]))
        if not state.multi_label and len(chosen) != 1:
            raise InputError("choose one class")
        entries = {key: self._entry(key)._replace(names=chosen) for key in keys}
        if self._card and self._card.guess is None and list(keys) == self._card.keys:
            entries = self._as_sampled(keys[0], entries[keys[0]])
        confirmed = state.confirmed | (state.labels.keys() & set(keys))
        after = replace(state.with_classes(chosen).with_labels(entries), confirmed=confirmed)
        what = f"{counted(len(keys), 'text')} as {listed(chosen) or 'no class'}"
        self._do(f"Labelled {what}" if keys else f"Added {listed(chosen)}", after)

    def skip(self, keys: Sequence[str]) -> None:
        skipped = self.state.skipped | {
            key for key in keys if key in self.texts and self.is_open(key)
        }
        self._do(f"Skipped {counted(len(keys), 'text')}", replace(self.state, skipped=skipped))

    def add_class(self, name: str) -> None:
        if (name := self.state.spelt(name)) in self.state.classes:
            raise InputError(f"there is a class {listed([name])} already")
        self._do(f"Added {listed([name])}", self.state.with_classes([name]))

    def rename(self, old: str, new: str) -> None:
        """To the name of another class, this merges the two."""
        others = {name: "" for name in self.state.classes if name != old}
        new = replace(self.state, classes=others).spelt(new)
        verb = "Merged {} into {}" if new in others else "Renamed {} to {}"
        self._do(verb.format(listed([old]), listed([new])), self.state.renaming(old, new))

    def delete(self, name: str) -> None:
        self._do(f"Deleted {listed([name])}", self.state.renaming(name, None))

    def split(self, old: str, new: str, keys: Sequence[str]) -> None:
        """Moves these texts from one class to another. They keep any further classes."""
        state, new = self.state, self.state.spelt(new)
        moved = {
            key: entry._replace(
                names=tuple(dict.fromkeys(new if name == old else name for name in entry.names))
            )
            for key in keys
            if old in (entry := self._entry(key)).names
        }
        description = f"Moved {counted(len(moved), 'text')} to {listed([new])}"
        self._do(description, state.with_classes([new]).with_labels(moved))

    def allow_several(self, multi_label: bool) -> None:
        description = (
            "Allowed several classes a text" if multi_label else "Allowed one class a text"
        )
        self._do(description, self.state.with_multi_label(multi_label))

    def set_batches(self, batches: bool) -> None:
        self._do(
            "Turned batches " + ("on" if batches else "off"), replace(self.state, batches=batches)
        )
        if self._card and not batches:
            self._card = self._card._replace(keys=[*filter(self.is_open, self._card.keys)][:1])

    def undo(self) -> None:
        if not self.steps:
            raise InputError("there is nothing to undo")
        self.store.save(self.steps[-1].before)
        self._card = self.steps.pop().card

    def _do(self, description: str, after: State) -> None:
        step = Step(description, self.state, self._card)
        self.store.save(after)
        self.steps.append(step)

    def _entry(self, key: str) -> Entry:
        if key not in self.texts:
            raise InputError("that text is not in the data; reload the page")
        return self.state.labels.get(key) or self.texts[key]._replace(names=(), suggested=CHOSEN)

    def _as_sampled(self, key: str, entry: Entry) -> dict[str, Entry]:
        """The random sample is a start of `_order`, with no text left out that has a label.

        A reserved text that a search has labelled joins it in its turn, since it had no guess.
        Past the reserve, the sample ends at the first text that the model chose.
        """
        entries, labels = dict[str, Entry](), self.state.labels
        for earlier in self._order:
            if earlier == key:
                return entries | {key: entry._replace(suggested="")}
            if earlier in labels and labels[earlier].suggested:
                if not is_reserved(earlier):
                    break
                entries[earlier] = labels[earlier]._replace(suggested="")
        return entries | {key: entry}

    def _random(self) -> Card | None:
        return next((Card([key]) for key in self._order if self.is_open(key)), None)

    def _suggested(self) -> Card | None:
        for keys, guess in self.advice.batches:
            if self.is_open(keys[0]):
                keys = list(filter(self.is_open, keys))[: BATCH_SIZE if self.state.batches else 1]
                lengths = accumulate(len(self.texts[key].text) for key in keys)
                return Card(keys[: max(sum(each <= MAX_CHARACTERS for each in lengths), 1)], guess)
        return None

    @cached_property
    def _pool_order(self) -> list[str]:
        """Independent of `_order`, whose start is all reserved."""
        return sorted(self._order, key=lambda key: key[8:])
