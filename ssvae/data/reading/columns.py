"""Finds the text and the label column: by flag, else by name, else by content."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from ssvae.base.errors import InputError
from ssvae.base.wording import listed
from ssvae.data.reading import names
from ssvae.data.reading.options import JOINER
from ssvae.data.reading.rows import Table
from ssvae.data.reading.survey import Column

Columns = Mapping[str, Column]

# A column with this many times the characters of any other is the text; they are titles or notes.
_DOMINANCE = 3
_REPEAT = re.compile(r"(.+) \(column \d+\)")
_SEVERAL = {
    "text": "to join several",
    "label": "for a column to each class; if each is one person's answers, pass --annotators",
}


def find_text_columns(
    columns: Columns, given: Sequence[str], usual: Iterable[Sequence[str]], labels: Collection[str]
) -> tuple[str, ...]:
    """The first of the `usual` sets of names that the table has beats any guess."""
    others = [name for name in columns if name not in labels]
    present = (each for each in usual if each and all(len(named(others, x)) == 1 for x in each))
    if given:
        found = tuple(given_column(columns, name, "--text-column") for name in given)
    elif preferred := next(present, None):
        found = tuple(named(others, name)[0] for name in preferred)
    else:
        found = _subject_and_body(columns, others) or (
            _only(named(others, "text") or _likely_texts(columns, others), "text"),
        )
    for name in set(found).intersection(map(first_of_its_name, columns)):
        if given or name.casefold() == "text":
            raise InputError(f"several columns are named {name!r}; rename all but one")
    return found


def _subject_and_body(columns: Columns, others: list[str]) -> tuple[str, ...]:
    """A "subject" with a few values, such as "maths", is the label, unless another column is."""
    worded = [name for name in others if columns[name].has_words]
    varied = [name for name in worded if not columns[name].is_categorical]
    if len(others) == len(columns) and not any(map(names.is_label_name, others)):
        return names.subject_and_body(varied)
    full = [name for name in worded if name in varied or not columns[name].has_gaps]
    return names.subject_and_body(varied) or names.subject_and_body(full)


def _likely_texts(columns: Columns, others: list[str]) -> list[str]:
    usual = [name for name in others if names.is_text_name(name) and not columns[name].has_bits]
    free = [name for name in others if not (names.is_label_name(name) or names.is_id_name(name))]
    free = [name for name in free if not columns[name].looks_like_dates]
    prose = [name for name in free if columns[name].looks_like_prose]
    longest = max((columns[name].characters for name in prose), default=0)
    prose = [name for name in prose if columns[name].characters * _DOMINANCE > longest]
    found = [name for name in usual if name in prose] or usual + prose or free
    if not (usual or prose) and len(free) > 1:  # Labels repeat, and texts hardly do.
        found = [name for name in free if not columns[name].looks_like_labels] or free
    if not found:
        raise InputError(f"no text column among {listed(columns)}; name it with --text-column")
    return found


def given_label_columns(columns: Columns, given: str | None) -> tuple[str, ...]:
    parts = [given] if given and named(columns, given) else (given or "").split(JOINER)
    return tuple(given_column(columns, name, "--label-column") for name in parts if name)


def find_label_columns(
    columns: Columns, preferred: str | None, table: Table, annotators: bool, notes: list[str]
) -> tuple[str, ...]:
    """`columns` are all but the text's. A choice that may be wrong is added to `notes`."""
    others = [name for name in columns if first_of_its_name(name) not in columns]
    asked = [name for name in others if name in table.questions]
    if len(asked) > 1 or table.label_names is not None:  # One may be for remarks.
        asked = [name for name in asked if not columns[name].is_free_text]
    tools_own = asked or [name for name in others if name in (table.label_names or ())]
    if preferred:  # Beside a tool's own answers, a usual name is of a column that was imported.
        among = tools_own if tools_own and names.is_label_name(preferred) else others
        parts = [preferred] if named(among, preferred) else preferred.split(JOINER)
        if all(named(among, part) for part in parts):
            return tuple(_only(named(among, part), "label") for part in parts)
    others = asked or others
    certain = named(others, "label") + named(others, "labels")
    usual = certain or [name for name in others if names.is_label_name(name)]
    if asked:
        return (_only(usual or asked, "label"),)
    if table.label_names is not None:
        certain, usual = [], tools_own

    free = [name for name in others if not (names.is_id_name(name) or names.is_text_name(name))]
    likely = [name for name in free if columns[name].looks_like_labels]
    alike = [a for a in free if any(columns[a].overlaps(columns[b]) for b in likely if a != b)]
    raters = [name for name in alike if names.is_annotator_name(name)]
    if annotators and len(alike) > 1:
        return tuple(raters if len(raters) > 1 else alike)
    bits = [name for name in others if columns[name].has_bits]
    varied = [x for x in bits if x in free and (len(columns[x].values) > 1 or columns[x].has_gaps)]
    if preferred:  # The labels are known to go by another name, so a guess would mix two kinds.
        likely = alike = []
    elif len(varied) > 1 and set(likely) <= set(bits) and not (usual or raters):
        return tuple(bits)
    likely = [name for name in likely if not names.is_annotator_name(name)]
    if not (candidates := list(dict.fromkeys(usual + likely + alike))):
        return ()

    # People fill in a column of their own, and leave the rest for the model.
    gapped = [name for name in candidates if columns[name].has_gaps] or candidates
    hinted = [name for name in gapped if names.hints_at_labels(name) and table.label_names is None]
    rest = [name for name in candidates if name in usual + gapped + alike]
    chosen = _only(certain or [name for name in gapped if name in usual] or hinted or rest, "label")
    rivals = [x for x in candidates if x != chosen and (columns[x].has_gaps or not certain)]
    begun = [x for x in free if columns[x].has_gaps and x not in candidates and not certain]
    # The first few labels have not repeated yet.
    rivals += (x for x in begun if columns[x].has_words and not columns[x].is_free_text)
    if rivals:
        notes.append(f"{chosen!r} is a guess: for {listed(rivals)}, pass --label-column")
    return (chosen,)


def first_of_its_name(name: str) -> str | None:
    """Exports, such as Jira's, repeat a header for each value of a field."""
    return (match := _REPEAT.fullmatch(name)) and match[1]


def named(columns: Iterable[str], wanted: str | None) -> list[str]:
    if wanted is None:
        return []
    found = [name for name in columns if name.strip().casefold() == wanted.strip().casefold()]
    return [wanted] if wanted in found else found


def given_column(columns: Columns, wanted: str, flag: str) -> str:
    found = named(columns, wanted) or named(columns, f"column {wanted}")
    if len(found) != 1:
        raise InputError(f"no column {wanted!r} for {flag}; the columns are {listed(columns)}")
    return found[0]


def _only(candidates: list[str], role: str) -> str:
    if len(candidates) > 1:
        raise InputError(
            f"the {role} could be in any of the columns {listed(candidates)}; "
            f"choose one with --{role}-column, or repeat that {_SEVERAL[role]}"
        )
    return candidates[0]
