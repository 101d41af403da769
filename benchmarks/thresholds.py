"""How often a rule that was chosen by the held-out rows keeps its target on the test rows."""

import json
from collections.abc import Sequence

import numpy as np

from benchmarks.labelling import fit, hidden, parser_of
from benchmarks.tasks import load_task
from ssvae.evaluation.scoring import answers_to
from ssvae.evaluation.thresholds import try_rule
from ssvae.models.answers import Answers
from ssvae.models.model import Model
from ssvae.models.rules import FULL, Aim, follow
from ssvae.settings.tree import resolved

AIMS: tuple[Aim, ...] = ("precision", "recall")
TARGETS = (0.8, 0.9)


def measure(model: Model, test: Answers, aim: Aim, target: float) -> dict[str, object]:
    """One rule for each class, on its own."""
    found: dict[str, list[float]] = {"promised": [], "guessed": []}
    for column, name in enumerate(model.classes):
        trial = try_rule(model.scored[FULL], model.classes, [], name, aim, target)
        flagged = follow([trial.rule], model.classes, resolved(test.predictions)).chosen[:, column]
        is_of_class = test.expected[:, column]
        rows = flagged if aim == "precision" else is_of_class
        if trial.choice.reached and rows.any():
            kind = "promised" if trial.choice.promised else "guessed"
            found[kind].append(float((flagged & is_of_class)[rows].mean()))
    return {
        kind: {
            "rules": len(all_),
            "kept": sum(each >= target for each in all_),
            "median": np.median(all_),
        }
        for kind, all_ in found.items()
        if all_
    }


def main(argv: Sequence[str] | None = None) -> None:
    parser = parser_of("thresholds", __doc__)
    parser.add_argument("--labels", type=int, default=1000, help="default: %(default)s")
    args = parser.parse_args(argv)
    task = load_task(args.data, f"{args.name}-all", args.seed)
    rows = hidden(task.train[: args.rows], set(range(args.labels)))
    model, _ = fit(rows, args.encoder, args.seed).through_cache()
    test = resolved(answers_to(model, task.test, keep_texts=True))
    for aim in AIMS:
        for target in TARGETS:
            print(json.dumps({aim: target} | measure(model, test, aim, target)))


if __name__ == "__main__":
    main()
