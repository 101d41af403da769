"""Whether `threshold --precision`, set on the held-out rows, holds on the test rows."""

import argparse
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.labelling import fit
from benchmarks.tasks import load_task
from ssvae.base.errors import InputError
from ssvae.evaluation.rule_setting import Evidence, Target, add_rule
from ssvae.evaluation.scoring import answers_to
from ssvae.features.encoder.pins import MINILM
from ssvae.models.rules import FULL, follow
from ssvae.settings.tree import resolved

TARGETS = (0.8, 0.9, 0.95)
UNLABELED_ROWS, TEST_ROWS = 1500, 1000


def measure(data: Path, name: str, encoder: str, seed: int) -> Iterator[dict[str, Any]]:
    task = load_task(data, name, seed)
    pool = [row for row in task.train if row.label is None][:UNLABELED_ROWS]
    model = fit([row for row in task.train if row.label is not None] + pool, encoder, seed)
    evidence = Evidence.from_training({FULL: model.scored[FULL]}, model.record)
    rows = task.test[:: max(len(task.test) // TEST_ROWS, 1)]
    test = resolved(answers_to(model.through_cache()[0], rows, keep_texts=True))
    surest_first = test.correct[np.argsort(-test.confidence)]
    curve = surest_first.cumsum() / np.arange(1, len(rows) + 1)
    for target in TARGETS:
        found = {"task": name, "seed": seed, "target": target, "status": "refused"}
        try:
            result = add_rule({}, model.classes, Target(None, "precision", target), evidence)
        except InputError:
            yield found
            continue
        kept = follow(result.rulebook[FULL], model.classes, resolved(test.predictions)).answered
        said = result.as_json()
        yield found | {
            "status": said["status"],
            "said_answered": said["answered"],
            "answered": kept.mean(),
            "precision": test.correct[kept].mean() if kept.any() else None,
            # What a threshold that was chosen on the test rows would answer.
            "most_answered": (np.flatnonzero(curve >= target).max(initial=-1) + 1) / len(rows),
        }


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.abstaining", description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("tasks", metavar="TASK", nargs="+", help="such as hwu-300+random")
    parser.add_argument("--encoder", default=MINILM, help="default: %(default)s")
    parser.add_argument("--seeds", type=int, default=3, help="default: %(default)s")
    args = parser.parse_args(argv)
    for seed in range(args.seeds):
        for name in args.tasks:
            for found in measure(args.data, name, args.encoder, seed):
                print(json.dumps(found), flush=True)


if __name__ == "__main__":
    main()
