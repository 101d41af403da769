"""Everything that a person has decided. A state never changes, so to undo is to go back to one."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from ssvae.base.errors import InputError
from ssvae.base.wording import listed
from ssvae.data.examples import Label, comparable, folded, text_hash
from ssvae.data.reading.cells import as_label, bracketed_items, encodable
from ssvae.data.relabeling import Relabeling

MAX_NAME_LENGTH = 200

Names = tuple[str, ...]


def key_of(text: str) -> str:
    """Copies share it. Sorted by it, texts are in a random order that holds as the file grows."""
    return f"{text_hash(text):016x}"


class Entry(NamedTuple):
    """A row of labels.csv."""

    text: str
    names: Names = ()
    suggested: str = ""  # why it is no part of a random sample
    cells: tuple[tuple[str, str], ...] = ()  # its other columns


@dataclass(frozen=True)
class State:
    labels: Mapping[str, Entry] = field(default_factory=dict)  # by `key_of`, the latest last
    classes: Mapping[str, str] = field(default_factory=dict)  # each one's description
    multi_label: bool = False
    batches: bool = True
    skipped: frozenset[str] = frozenset()
    confirmed: frozenset[str] = frozenset()  # labels that were looked at twice
    # What became of each class that is gone. The data, another tab or the model may still name it.
    renamed: Mapping[str, str | None] = field(default_factory=dict)

    def label(self, entry: Entry) -> Label:
        return entry.names if self.multi_label else entry.names[0]

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(name for entry in self.labels.values() for name in entry.names)

    @property
    def listed_classes(self) -> dict[str, str]:
        """For `--classes`. The estimate takes a list to be complete, so it has none needlessly."""
        says_more = any(self.classes.values()) or len(self.counts) < len(self.classes)
        return dict(self.classes) if says_more else {}

    def relabeling(self, given: Relabeling) -> dict[str, str]:
        """For a model to remember: the `given` one, and then the page's renamings and merges."""
        present, pairs = set(map(comparable, self.classes)), {**self.renamed, **given}.items()
        gone = {old: new for old, new in pairs if new and comparable(old) not in present}
        return {
            old: now for old in gone for now in self.current([gone[old]]) if now in self.classes
        }

    def current(self, names: Iterable[str]) -> Names:
        """Earlier names, as they are now."""
        spellings = self._spellings
        now = (spellings.get(name, spellings.get(folded(name), name)) for name in names)
        return tuple(dict.fromkeys(filter(None, now)))

    @cached_property
    def _spellings(self) -> dict[str, str | None]:
        names = {**self.renamed, **{name: name for name in self.classes}}
        return {folded(was): now for was, now in names.items()} | names

    def spelt(self, typed: str) -> str:
        """The class that training would take `typed` for, or else a name for a new one."""
        if typed in self.classes:
            return typed
        name = as_label(" ".join(encodable(typed).replace("\0", "").split()), None)
        if not isinstance(name, str) or bracketed_items(name) is not None:
            raise InputError("a class needs a name, which must not be in brackets")
        if len(name) > MAX_NAME_LENGTH:
            raise InputError(f"a class's name may have up to {MAX_NAME_LENGTH} characters")
        return next((each for each in self.classes if folded(each) == folded(name)), name)

    def with_classes(self, names: Iterable[str]) -> "State":
        return replace(self, classes=dict.fromkeys([*self.classes, *names], "") | {**self.classes})

    def with_labels(self, entries: Mapping[str, Entry]) -> "State":
        labels = dict(self.labels)
        for key, entry in entries.items():
            labels.pop(key, None)
            labels[key] = entry
        names = (name for entry in entries.values() for name in entry.names)
        return replace(self.with_classes(names), labels=labels, skipped=self.skipped - set(entries))

    def renaming(self, old: str, new: str | None) -> "State":
        """To a class that exists, this merges. To None, texts with no other class lose a label."""
        if old not in self.classes:
            raise InputError(f"there is no class {listed([old])} any more")
        classes = {
            name: self.classes.get(name) or description
            for each, description in self.classes.items()
            if (name := new if each == old else each)
        }
        renamed = {was: new if now == old else now for was, now in self.renamed.items()}
        after = replace(self, classes=classes, renamed=renamed | {old: new})
        labels = {
            key: entry._replace(names=after.current(entry.names)) if old in entry.names else entry
            for key, entry in self.labels.items()
            if new or entry.names != (old,)
        }
        return replace(after, labels=labels)

    def with_multi_label(self, multi_label: bool) -> "State":
        if not multi_label and any(len(entry.names) != 1 for entry in self.labels.values()):
            raise InputError("some texts have several classes, or none: give each of them one")
        return replace(self, multi_label=multi_label)
