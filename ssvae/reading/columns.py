"""Finds the text and the label column: by flag, else by name, else by content."""

from collections.abc import Iterable, Mapping

from ssvae.errors import InputError
from ssvae.reading.names import is_id_name, is_label_name, is_text_name
from ssvae.reading.survey import Column
from ssvae.wording import listed

Columns = Mapping[str, Column]

# A column this many times longer than any other is the text, and they are titles or names.
_DOMINANCE = 3


def find_text_column(
    columns: Columns, given: str | None, preferred: str | None, label_column: str | None
) -> str:
    if given is not None:
        return _given(columns, given, "--text-column")
    others = {
        name: column
        for name, column in columns.items()
        if name not in _named(columns, label_column)
    }
    if found := _named(others, preferred) or _named(others, "text"):
        return _only(found, "text")
    named = [name for name in others if is_text_name(name)]
    if not named:
        _check_header(columns)
    free = [name for name in others if not (is_label_name(name) or is_id_name(name))]
    prose = [name for name in free if columns[name].looks_like_prose]
    longest = max((columns[name].mean_length for name in prose), default=0)
    prose = [name for name in prose if columns[name].mean_length * _DOMINANCE > longest]
    found = [name for name in named if name in prose] or named + prose or free
    if not found:
        raise InputError(f"no text column among {listed(columns)}; name it with --text-column")
    return _only(found, "text")


def find_label_column(
    columns: Columns, given: str | None, preferred: str | None, text_column: str
) -> str | None:
    if given == "":
        return None
    if given is not None:
        name = _given(columns, given, "--label-column")
        if name == text_column:
            raise InputError(f"the column {name!r} cannot be both the text and the label")
        return name
    others = [name for name in columns if name != text_column]
    found = (
        _named(others, preferred)
        or _named(others, "label") + _named(others, "labels")
        or [name for name in others if is_label_name(name)]
    )
    # Once the labels are known to go by another name, a guess would mix two kinds of class.
    if not found and preferred is None:
        found = [
            name
            for name in others
            if columns[name].looks_like_labels and not (is_id_name(name) or is_text_name(name))
        ]
    return _only(found, "label") if found else None


def find_group_column(columns: Columns, given: str | None) -> str | None:
    """A file of unlabelled texts may lack it."""
    return _given(columns, given, "--group-column") if given and _named(columns, given) else None


def no_such_column(columns: Columns, wanted: str, flag: str) -> InputError:
    return InputError(f"no column {wanted!r} for {flag}; the columns are {listed(columns)}")


def _named(names: Iterable[str], wanted: str | None) -> list[str]:
    if wanted is None:
        return []
    found = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
    return [wanted] if wanted in found else found


def _given(columns: Columns, wanted: str, flag: str) -> str:
    found = _named(columns, wanted)
    if len(found) != 1:
        raise no_such_column(columns, wanted, flag)
    return found[0]


def _only(candidates: list[str], role: str) -> str:
    if len(candidates) > 1:
        raise InputError(
            f"the {role} could be in any of the columns {listed(candidates)}; "
            f"choose one with --{role}-column"
        )
    return candidates[0]


def _check_header(columns: Columns) -> None:
    """Finding columns by content would succeed under a title or with no header, and be wrong."""
    advice = "the first row must name the columns (if it does, pass --text-column)"
    if any(map(is_label_name, columns)):
        return
    for column in columns.values():
        for value, line in column.values.items():
            if line <= 10 and value.casefold() in ("text", "label", "labels"):
                raise InputError(f"line {line} looks like the header, but {advice}")
    for name, column in columns.items():
        if name in column.values or len(name.split()) > 4:
            raise InputError(f"{listed([name])} looks like data, but {advice}")
