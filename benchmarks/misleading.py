"""Ways of labelling that make plain cross-validation mislead. Each starts from labelled rows."""

import random
from collections.abc import Iterator

from benchmarks.labelling import fit, hidden, suggested
from ssvae.data.examples import Example, text_hash
from ssvae.models.model import Model

_SIGNATURE = "Kind regards,\n{}\nThis message is confidential, and meant only for its addressee."
_NAMES = ("Ama Owusu", "Jon Berg", "Mei Tanaka", "Luis Prado", "Noor Haddad", "Eva Novak")


def variants(row: Example, chooser: random.Random) -> list[Example]:
    forms = (
        f"RE: {row.text}",
        f"{row.text} (case {chooser.randrange(10**5, 10**6)})",
        f"{row.text}\n{_SIGNATURE.format(chooser.choice(_NAMES))}",
    )
    return [Example(text, row.label) for text in forms]


def dressed(rows: list[Example], seed: int) -> list[Example]:
    chooser = random.Random(seed)
    return [chooser.choice(variants(row, chooser)) for row in rows]


def with_copies(rows: list[Example], count: int, seed: int) -> list[Example]:
    """Each labelled ticket is there three times, and each other one once."""
    chooser = random.Random(seed)
    labeled = [each for row in rows[:count] for each in variants(row, chooser)]
    return labeled + hidden(dressed(rows[count:], seed), set())


def lopsided(rows: list[Example], count: int, share: float) -> list[Example]:
    """The first row's class has this `share` of the labels."""
    ours = [index for index, row in enumerate(rows) if row.label == rows[0].label]
    others = [index for index, row in enumerate(rows) if row.label != rows[0].label]
    most = round(share * count)
    return hidden(rows, {*ours[:most], *others[: count - most]})


def rounds_of_suggest(rows: list[Example], counts: tuple[int, ...], seed: int) -> Iterator[Model]:
    """A model for each count of labels. The first labels are random, and the others suggested."""
    known, chosen = set(range(counts[0])), set[int]()
    for following in (*counts[1:], None):
        shown = hidden(rows, known | chosen)
        yield (model := fit(shown, seed, {text_hash(rows[index].text) for index in chosen}))
        if following:
            chosen |= suggested(model, shown, following - len(known | chosen))
