"""A session, as the JSON that each screen shows."""

from collections.abc import Collection, Iterable
from functools import cache
from typing import Any

from ssvae.features.cleaning.table import make_cleaner
from ssvae.labeling.advice import Group, Suspect
from ssvae.labeling.session import Session

MAX_CHARACTERS = 20_000  # of one text
MAX_LISTED = 50
MAX_SPLIT = 500

Json = dict[str, Any]

_cleaner = cache(make_cleaner)


def overview(session: Session) -> Json:
    state, card = session.state, session.card()
    guess = None
    if card and card.guess:
        names, ranked = (
            [name for name in state.current(part) if name in state.classes] for part in card.guess
        )
        guess = {"names": names if state.multi_label else ranked[:1], "ranked": ranked}
    return {
        "card": card and {"texts": [*map(_with_clean, _texts(session, card.keys))], "guess": guess},
        "classes": [
            {"name": name, "description": description, "count": state.counts[name]}
            for name, description in state.classes.items()
        ],
        "batches": state.batches,
        "changes": session.store.changes,
        "multiLabel": state.multi_label,
        "texts": len(session.texts),
        "labeled": len(state.labels),
        "skipped": len(state.skipped),
        "suspects": len(_suspects(session)),
        "undo": session.steps[-1].description if session.steps else None,
        "hasGroups": session.groups is not None,
        "accuracy": session.store.accuracy[-1].model_dump() if session.store.accuracy else None,
    }


def progress(session: Session) -> Json:
    points = [point.model_dump() for point in session.store.accuracy]
    return {"points": points, "warnings": session.advice.warnings}


def groups(session: Session) -> Json:
    return {"groups": _groups(session, session.groups or [])}


def labels(session: Session, keys: str = "") -> Json:
    given = session.state.labels
    return {key: given[key].names for key in keys.split(",") if key in given}


def review(session: Session) -> Json:
    return {
        "suspects": [
            _texts(session, [each.key])[0] | {"guess": session.state.current(each.guess)}
            for each in _suspects(session)[:MAX_LISTED]
        ],
        "misfits": _groups(session, session.advice.misfits),
    }


def search(session: Session, query: str = "", among: str = "all", name: str = "") -> Json:
    """`name` is that of a class, or a text's key, as `among` needs."""
    state = session.state
    keys: Collection[str]
    match among:
        case "unlabeled":
            keys = [key for key in session.texts if key not in state.labels]
        case "labeled":
            keys = list(state.labels)[::-1]
        case "class":
            keys = [key for key, entry in state.labels.items() if name in entry.names][::-1]
        case "skipped":
            keys = sorted(state.skipped & session.texts.keys())
        case "key":
            keys = session.texts.keys() & {name}
        case _:
            keys = session.texts
    for word in query.casefold().split():
        keys = [key for key in keys if word in session.texts[key].text.casefold()]
    return {"count": len(keys), "texts": _texts(session, list(keys)[:MAX_LISTED])}


def split(session: Session, name: str = "") -> Json:
    """A class's texts, with those first that the model would part from the rest."""
    sides = session.advice.sides.get(name, {})
    keys = [key for key, entry in session.state.labels.items() if name in entry.names]
    keys.sort(key=lambda key: -sides.get(key, 0))
    texts = _texts(session, keys[:MAX_SPLIT])
    return {
        "count": len(keys),
        "texts": [text | {"ticked": sides.get(text["key"], 0) > 0} for text in texts],
    }


def _with_clean(text: Json) -> Json:
    """A mail's markup and quotes can bury what it says."""
    (clean,) = _cleaner()([text["text"]])
    return text if clean.split() == text["text"].split() else text | {"clean": clean}


def _suspects(session: Session) -> list[Suspect]:
    state = session.state
    return [
        each
        for each in session.advice.suspects
        if each.key in state.labels
        and each.key not in state.confirmed
        and state.labels[each.key].names == state.current(each.given) != state.current(each.guess)
    ]


def _groups(session: Session, found: list[Group]) -> list[Json]:
    return [
        {"name": name, "words": words, "share": share, "texts": _texts(session, keys)}
        for name, words, share, keys in found
    ]


def _texts(session: Session, keys: Iterable[str]) -> list[Json]:
    given = session.state.labels
    return [
        {
            "key": key,
            "text": text[:MAX_CHARACTERS] + "…" * (len(text) > MAX_CHARACTERS),
            "names": given[key].names if key in given else None,
        }
        for key in keys
        for text in [session.texts[key].text]
    ]
