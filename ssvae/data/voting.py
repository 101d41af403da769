"""Several answers for one text: people's votes, and corrections."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from ssvae.data.examples import Label, folded, label_names

Place = tuple[int, int]  # a file's number, and a row's
# For each row that stands for a text, all of its votes. For the text's other rows, None.
Polls = dict[Place, list[Label] | None]


class Ballot(NamedTuple):
    """What one row says. A vote of None is for no label, and is no abstention."""

    place: Place
    item: Hashable  # the same for all the rows of one text
    votes: list[Label]
    replaces: bool  # the votes of earlier rows


def collect_votes(ballots: Iterable[Ballot]) -> Polls:
    """A text's last row that has a vote stands for it; or its last, if none has."""
    polls: Polls = {}
    kept: dict[Hashable, tuple[Place, list[Label]]] = {}
    for place, item, votes, replaces in ballots:
        earlier_place, earlier = kept.get(item, (None, []))
        if earlier and not votes:
            polls[place] = None
            continue
        if earlier_place is not None:
            polls[earlier_place] = None
        kept[item] = place, votes if replaces else earlier + votes
    return polls | {place: votes for place, votes in kept.values() if votes}


def meaning(label: Label) -> frozenset[str]:
    """The same for labels that differ only in spelling or in order."""
    return frozenset(map(folded, label_names(label)))


def is_disputed(votes: Iterable[Label]) -> bool:
    return len(set(map(meaning, votes))) > 1


def majority(votes: Sequence[Label]) -> Label:
    """The commonest answer; of lists, each class that over half chose. A tie gives None."""
    if len(votes) < 2:
        return votes[0] if votes else None
    if any(isinstance(vote, tuple) for vote in votes):
        counts = Counter(name for vote in votes for name in meaning(vote))
        spelt = {folded(name): name for vote in votes for name in label_names(vote)}
        chosen = tuple(name for key, name in spelt.items() if 2 * counts[key] > len(votes))
        is_tied = len(votes) / 2 in counts.values()
        most_chose_none = 2 * sum(not vote for vote in votes) > len(votes)
        return chosen if (chosen or most_chose_none) and not is_tied else None
    (best, count), *others = Counter(map(meaning, votes)).most_common(2)
    if others and others[0][1] == count:
        return None
    return next(vote for vote in votes if meaning(vote) == best)


class Agreement(NamedTuple):
    """On the texts that have two answers or more. Lists agree only if they are the same."""

    texts: int
    observed: float  # the chance that two answers to one text are the same
    alpha: float | None  # Krippendorff's: 1 is perfect, 0 is chance. None if all answers are one

    @classmethod
    def of(cls, polls: Iterable[Sequence[Label]]) -> "Agreement | None":
        tallies = [Counter(map(meaning, votes)) for votes in polls if len(votes) > 1]
        if not tallies:
            return None
        totals: Counter[frozenset[str]] = Counter()
        for tally in tallies:
            totals.update(tally)
        observed = sum(_share_alike(each) * each.total() for each in tallies) / totals.total()
        expected = _share_alike(totals)
        alpha = (observed - expected) / (1 - expected) if expected < 1 else None
        return cls(len(tallies), observed, alpha)


def _share_alike(tally: Counter[frozenset[str]]) -> float:
    """Of all pairs of answers."""
    return sum(n * (n - 1) for n in tally.values()) / (tally.total() * (tally.total() - 1))
