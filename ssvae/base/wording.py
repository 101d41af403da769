"""Pieces of messages."""

from collections.abc import Iterable, Sequence

_MAX_LISTED = 12
_LONGEST_NAME = 40


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Iterable[str]) -> str:
    """Users' names, quoted and cut to fit on one line."""
    shown = [repr(name[:_LONGEST_NAME] + "..." * (len(name) > _LONGEST_NAME)) for name in names]
    more = len(shown) - _MAX_LISTED
    return ", ".join(shown[:_MAX_LISTED]) + (f" and {more} more" if more > 0 else "")


def printable(text: str, longest: int = _LONGEST_NAME) -> str:
    """A user's text on one line, with nothing that a terminal would obey."""
    line = " ".join(
        "".join(each if each.isprintable() else " " for each in text[: longest + 1]).split()
    )
    return line[:longest] + "..." * (len(text) > longest)


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """The lines of a table. Its first column is of names, and the others of figures."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return [
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
        for name, *cells in rows
    ]


def measure_of(multi_label: bool) -> str:
    return "micro F1" if multi_label else "accuracy"
