"""Accuracy against actions on the labelling page, with the hidden labels standing in for a person.

An action is choosing a class, or ticking or unticking a text.
"""

import json
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from benchmarks.labelling import parser_of
from benchmarks.tasks import load_task
from ssvae.data.examples import Example
from ssvae.evaluation.scoring import evaluate
from ssvae.labeling.advice import Status
from ssvae.labeling.learner import Learner, fit
from ssvae.labeling.session import Session
from ssvae.labeling.state import Entry, State, key_of
from ssvae.labeling.store import Store
from ssvae.models.model import Model
from ssvae.settings.presets import make_settings
from ssvae.settings.tree import Settings, resolved

VALIDATION_ROWS = 3000


class Person:
    """Never errs, and knows of no class until a text of it comes up."""

    def __init__(self, session: Session, truth: Mapping[str, str]) -> None:
        self.session, self.truth = session, truth
        self.actions = self.read = 0

    def label(self, keys: list[str]) -> None:
        """Gives the commonest class to those that have it. One key unticks all the texts."""
        name, count = Counter(self.truth[key] for key in keys).most_common(1)[0]
        self.session.label([key for key in keys if self.truth[key] == name], [], [name])
        self.actions += 1 + min(len(keys) - count, 1 + count)
        self.read += len(keys)


def accuracy_of(model: Model, test: list[Example]) -> float:
    return 1 - evaluate(model.through_cache()[0], test)["error"]


def on_the_page(
    session: Session,
    truth: Mapping[str, str],
    learner: Learner,
    stops: Sequence[int],
    from_groups: bool,
) -> Iterator[tuple[Person, Model]]:
    """The model is refitted only at these counts of actions, which is less often than in use."""
    person = Person(session, truth)

    def refit() -> None:
        for news in learner.step(session.job(learner.settings.auto.encoded_rows)):
            if not isinstance(news, Status):
                session.hear(news)

    refit()
    groups = iter(resolved(session.groups) if from_groups else [])
    for stop in stops:
        while person.actions < stop:
            person.label((next(groups, None) or resolved(session.card())).keys)
        refit()
        yield person, resolved(learner.model)


def at_random(
    texts: Mapping[str, Entry], truth: Mapping[str, str], count: int, settings: Settings
) -> Model:
    keys = list(texts)
    labels = {key: texts[key]._replace(names=(truth[key],)) for key in keys[:count]}
    return fit(State().with_labels(labels), [texts[key].text for key in keys[count:]], settings)


def main(argv: Sequence[str] | None = None) -> None:
    parser = parser_of("label_page", __doc__)
    add = parser.add_argument
    add("--actions", type=int, nargs="*", default=[100, 175, 250, 350], help="when to refit")
    add("--random", type=int, nargs="*", default=[250, 500], help="counts of random labels")
    add("--no-batches", action="store_true", help="label one text at a time")
    add("--no-groups", action="store_true", help="start without the discovered groups")
    add("--validate", action="store_true", help="score on training rows, to choose a design by")
    args = parser.parse_args(argv)
    train, test, _ = load_task(args.data, f"{args.name}-all", args.seed)
    if args.validate:
        train, test = train[VALIDATION_ROWS:], train[:VALIDATION_ROWS]
    texts = {key_of(row.text): Entry(row.text) for row in train[: args.rows]}
    truth = {key_of(row.text): str(row.label) for row in train}
    settings = make_settings({"encoder": args.encoder, "seed": args.seed})

    def show(model: Model, **figures: Any) -> None:
        print(json.dumps(figures | {"accuracy": round(accuracy_of(model, test), 4)}), flush=True)

    for count in args.random:
        show(at_random(texts, truth, count, settings), way="random", actions=count)
    with tempfile.TemporaryDirectory() as folder:
        session = Session(Store(Path(folder)), texts)
        session.set_batches(not args.no_batches)
        learner = Learner(settings, Path(folder) / "model", {}, None)
        for person, model in on_the_page(session, truth, learner, args.actions, not args.no_groups):
            shown = session.advice.accuracy
            labels = len(session.state.labels)
            figures = {"actions": person.actions, "read": person.read, "labels": labels}
            show(model, way="page", **figures, shown=shown and shown.model_dump())


if __name__ == "__main__":
    main()
