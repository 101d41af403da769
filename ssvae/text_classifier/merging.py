"""`--annotators` and `--id-column`, for Python's texts and labels."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from ssvae.base.errors import InputError
from ssvae.data.containers import contents_of
from ssvae.data.examples import Example, label_names, text_hash
from ssvae.data.python_input import LabelNames, Value, as_texts, in_groups
from ssvae.data.voting import Agreement, Ballot, collect_votes, is_disputed, majority


class MergedLabels(NamedTuple):
    """One entry for each text, in `texts`, `labels` and `rows`."""

    texts: list[str]
    labels: list[Any]  # None where nobody answered, or the votes were tied
    rows: list[int]  # of `X`, by which to take other columns
    disputed: list[int]  # those of `rows` whose votes differed
    agreement: Agreement | None  # None if no text has two votes


def merge_labels(
    X: Iterable[str],
    y: Iterable[Any],
    *,
    annotators: bool = False,
    ids: Iterable[Any] | None = None,
    unlabeled_value: Value | None = None,
) -> MergedLabels:
    """Makes one label of several people's, or of a label and its corrections.

    Args:
        X: The texts.
        y: A label for each, or None. With `annotators`, it may have a column for each person.
        annotators: Whether the columns of `y`, or the rows of one text, are votes.
        ids: Rows with the same value here are one text, and its last label wins. With
            `annotators` and one column of labels, they vote instead.
        unlabeled_value: A value in `y` that means no answer, such as -1.

    Returns:
        The texts and their labels, for `fit` or `evaluate`, and how far people agreed.

    Example:
        merged = merge_labels(frame["text"], frame[["ann", "bob", "cy"]], annotators=True)
        classifier.fit(merged.texts, merged.labels)
    """
    if not annotators and ids is None:
        raise InputError("merge_labels needs annotators=True or ids, to tell which rows to merge")
    texts, given, names = as_texts(X), contents_of(y, "y"), LabelNames({}, unlabeled_value)
    if (given.width or 0) > 1 and not annotators:
        raise InputError("y is a table; if each column is one person's, pass annotators=True")
    columns = zip(*given.rows, strict=True) if given.width else [given.rows]
    people = [names.examples(texts, column) for column in columns]
    keyed = in_groups([Example(text, None) for text in texts], ids, "ids")
    ballots = []
    for row, (text, _, key) in enumerate(keyed):
        votes = [each[row].label for each in people if each[row].label is not None]
        item = key or (text_hash(text) if annotators else (row,))
        replaces = bool(key) and not (annotators and len(people) == 1)
        ballots.append(Ballot((0, row), item, list(votes), replaces))
    polls = collect_votes(ballots)
    kept = {row: x for row in range(len(texts)) if (x := polls.get((0, row), [])) is not None}
    labels: list[Any] = []
    for label in map(majority, kept.values()):
        values = [names.values[name] for name in label_names(label)]
        labels.append(values if isinstance(label, tuple) else next(iter(values), None))
    disputed = [row for row in kept if is_disputed(kept[row])]
    agreement = Agreement.of(kept.values())
    return MergedLabels([texts[row] for row in kept], labels, list(kept), disputed, agreement)
