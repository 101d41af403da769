"""Finds the text and the label column: by flag, else by name, else by content."""

from collections.abc import Iterable, Mapping, Sequence

from ssvae.base.errors import InputError
from ssvae.base.wording import listed
from ssvae.data.reading.names import is_id_name, is_label_name, is_text_name
from ssvae.data.reading.survey import Column

Columns = Mapping[str, Column]

# A column with this many times the characters of any other is the text; they are titles or notes.
_DOMINANCE = 3


def find_text_columns(
    columns: Columns, given: Sequence[str], preferred: Sequence[str], label_column: str | None
) -> tuple[str, ...]:
    if given:
        return tuple(_given(columns, name, "--text-column") for name in given)
    others = [name for name in columns if name not in _named(columns, label_column)]
    if preferred and all(len(_named(others, name)) == 1 for name in preferred):
        return tuple(_named(others, name)[0] for name in preferred)
    return (_only(_named(others, "text") or _likely_texts(columns, others), "text"),)


def _likely_texts(columns: Columns, others: list[str]) -> list[str]:
    named = [name for name in others if is_text_name(name)]
    free = [name for name in others if not (is_label_name(name) or is_id_name(name))]
    free = [name for name in free if not columns[name].looks_like_dates]
    prose = [name for name in free if columns[name].looks_like_prose]
    longest = max((columns[name].characters for name in prose), default=0)
    prose = [name for name in prose if columns[name].characters * _DOMINANCE > longest]
    found = [name for name in named if name in prose] or named + prose or free
    if not (named or prose) and len(free) > 1:  # Labels repeat, and texts hardly do.
        found = [name for name in free if not columns[name].looks_like_labels] or free
    if not found:
        raise InputError(f"no text column among {listed(columns)}; name it with --text-column")
    return found


def find_label_column(
    columns: Columns, given: str | None, preferred: str | None, text_columns: Sequence[str]
) -> str | None:
    if given == "":
        return None
    if given is not None:
        name = _given(columns, given, "--label-column")
        if name in text_columns:
            raise InputError(f"the column {name!r} cannot be both the text and the label")
        return name
    others = [name for name in columns if name not in text_columns]
    found = (
        _named(others, preferred)
        or _named(others, "label") + _named(others, "labels")
        or [name for name in others if is_label_name(name)]
    )
    # Once the labels are known to go by another name, a guess would mix two kinds of class.
    if not found and preferred is None:
        free = [name for name in others if not (is_id_name(name) or is_text_name(name))]
        found = [name for name in free if columns[name].looks_like_labels]
        # A column that is mostly empty is the one that someone has begun to fill in.
        rows = max(column.filled for column in columns.values())
        found = [name for name in found if columns[name].filled < rows / 2] or found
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
    found = _named(columns, wanted) or _named(columns, f"column {wanted}")
    if len(found) != 1:
        raise no_such_column(columns, wanted, flag)
    return found[0]


def _only(candidates: list[str], role: str) -> str:
    if len(candidates) > 1:
        raise InputError(
            f"the {role} could be in any of the columns {listed(candidates)}; "
            f"choose one with --{role}-column"
            + ", or repeat that to join several"
            * (role == "text")
        )
    return candidates[0]
