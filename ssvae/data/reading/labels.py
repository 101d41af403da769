"""One spelling for each class, across all the files."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from ssvae.data.examples import Example, Label, folded, label_names


@dataclass(frozen=True)
class Spellings:
    names: dict[str, str]  # from each label as typed to its class
    multi_label: bool

    @classmethod
    def of(cls, labels: Iterable[Label], known: Collection[str] = ()) -> "Spellings":
        """Labels that differ only in case take a model's `known` spelling, or the commonest."""
        labels = [label for label in labels if label is not None]
        counts = Counter(name for label in labels for name in label_names(label))
        chosen = {folded(name): name for name in known}
        for name in sorted(counts, key=lambda name: (not name.isprintable(), -counts[name], name)):
            chosen.setdefault(folded(name), name)
        names = {name: name if name in known else chosen[folded(name)] for name in counts}
        return cls(names, any(isinstance(label, tuple) for label in labels))

    def label(self, label: Label) -> Label:
        if label is None:
            return None
        names = tuple(dict.fromkeys(self.names[name] for name in label_names(label)))
        return names if self.multi_label else names[0]

    def example(self, example: Example) -> Example:
        return example._replace(label=self.label(example.label))
