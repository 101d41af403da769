"""Renames and merges classes: `--relabel OLD=NEW`."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TypeVar

from ssvae.base.errors import InputError
from ssvae.data.examples import Label, comparable

Relabeling = Mapping[str, str]  # from an old name to its new one
_Count = TypeVar("_Count", int, float)


def renamed(name: str, relabeling: Relabeling) -> str:
    """An old name matches in any case, as labels do."""
    if name in relabeling or not relabeling:
        return relabeling.get(name, name)
    key = comparable(name)
    return next((new for old, new in relabeling.items() if comparable(old) == key), name)


def renamed_classes(names: Iterable[str], relabeling: Relabeling) -> list[str]:
    """Those that merge are there once."""
    return list(dict.fromkeys(renamed(name, relabeling) for name in names))


def renamed_label(label: Label, relabeling: Relabeling) -> Label:
    if isinstance(label, tuple):
        return tuple(renamed_classes(label, relabeling))
    return label and renamed(label, relabeling)


def renamed_counts(counts: Mapping[str, _Count], relabeling: Relabeling) -> dict[str, _Count]:
    totals: Counter[str] = Counter()
    for name, count in counts.items():
        totals.update({renamed(name, relabeling): count})
    return dict(totals)


def combined(*relabelings: Relabeling) -> dict[str, str]:
    """One after another, as one. A later say on an old name wins, so `a=a` undoes `a=b`.

    Files with the old names and files with the new ones must read alike. So no new name may be
    renamed in its turn.
    """
    result: dict[str, str] = {}
    for later in relabelings:
        said = set(map(comparable, later))
        kept = {old: new for old, new in result.items() if comparable(old) not in said}
        result = {old: renamed(new, later) for old, new in kept.items()} | dict(later)
    for old, new in result.items():
        if not (old.strip() and new.strip()):
            raise InputError(
                f"cannot relabel {old!r} as {new!r}; to leave a class out, pass --unlabeled-value"
            )
        if (next_name := renamed(new, result)) != new:
            raise InputError(
                f"{old!r} is relabelled as {new!r}, and {new!r} as {next_name!r}, so {new!r} in a "
                f"file could mean either; relabel {old!r} as {next_name!r}, or as a name not in use"
            )
    return result
