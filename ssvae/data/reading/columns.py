"""Finds the text and the label column: by flag, else by name, else by content."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from ssvae.base.errors import InputError
from ssvae.base.wording import listed
from ssvae.data.reading.names import is_id_name, is_label_name, is_text_name
from ssvae.data.reading.options import JOINER
from ssvae.data.reading.survey import Column

Columns = Mapping[str, Column]

# A column with this many times the characters of any other is the text; they are titles or notes.
_DOMINANCE = 3
_SEVERAL = {"text": "to join several", "label": "for a column to each class"}


def find_text_columns(
    columns: Columns, given: Sequence[str], preferred: Sequence[str], labels: Collection[str]
) -> tuple[str, ...]:
    if given:
        return tuple(_given(columns, name, "--text-column") for name in given)
    others = [name for name in columns if name not in labels]
    if preferred and all(len(_named(others, name)) == 1 for name in preferred):
        return tuple(_named(others, name)[0] for name in preferred)
    return (_only(_named(others, "text") or _likely_texts(columns, others), "text"),)


def _likely_texts(columns: Columns, others: list[str]) -> list[str]:
    named = [name for name in others if is_text_name(name) and not columns[name].has_bits]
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


def given_label_columns(columns: Columns, given: str | None) -> tuple[str, ...]:
    if not given:
        return ()
    parts = [given] if _named(columns, given) else given.split(JOINER)
    return tuple(_given(columns, name, "--label-column") for name in parts)


def find_label_columns(
    columns: Columns, preferred: str | None, questions: Collection[str], notes: list[str]
) -> tuple[str, ...]:
    """`columns` are all but the text's, and `questions` those that a labelling tool asked.

    A choice that may be wrong is added to `notes`.
    """
    if found := _named(columns, preferred):
        return (_only(found, "label"),)
    parts = [name for part in (preferred or "").split(JOINER) for name in _named(columns, part)]
    if preferred and len(parts) == preferred.count(JOINER) + 1:
        return tuple(parts)
    asked = [name for name in columns if name in questions]
    others = asked or list(columns)
    found = _named(others, "label") + _named(others, "labels")
    found = found or [name for name in others if is_label_name(name)] or asked
    if found:
        return (_only(found, "label"),)
    # Once the labels are known to go by another name, a guess would mix two kinds of class.
    return _likely_labels(columns, notes) if preferred is None else ()


def _likely_labels(columns: Columns, notes: list[str]) -> tuple[str, ...]:
    free = [name for name in columns if not (is_id_name(name) or is_text_name(name))]
    found = [name for name in free if columns[name].looks_like_labels]
    # A column that is mostly empty may be the one that someone has begun to fill in.
    begun = [name for name in found if columns[name].filled < columns[name].rows / 2]
    if len(found) > 1 and len(begun) == 1:
        found.remove(begun[0])
        notes.append(
            f"{begun[0]!r} is a guess, since it is mostly empty: "
            f"if the labels are in {listed(found)}, say so with --label-column"
        )
        return (begun[0],)
    bits = [name for name in columns if columns[name].has_bits]
    varied = [name for name in free if name in bits and len(columns[name].values) > 1]
    if len(varied) > 1 and set(found) <= set(bits):
        return tuple(bits)
    return (_only(found, "label"),) if found else ()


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
            f"choose one with --{role}-column, or repeat that {_SEVERAL[role]}"
        )
    return candidates[0]
