"""How often `ssvae monitor` fires: on ordinary traffic, and with a quarter of new classes."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.labelling import fit, hidden, parser_of
from benchmarks.tasks import load_task
from ssvae.clustering.novelty import Novelty
from ssvae.monitoring.check import check
from ssvae.settings.tree import resolved

LABELS, TRAINING_ROWS = 300, 1800
ORDINARY_ROWS, NEW_ROWS = 4000, 1500
SIZES, SAMPLES = (50, 200, 500, 1000, 5000), 200
NEW_SHARE, NEW_CLASSES, ROWS_TO_CLUSTER = 0.25, 4, 600


def measure(data: Path, name: str, encoder: str, seed: int) -> dict[str, float]:
    """A third of the classes are kept from the model. Traffic is test rows, then unused ones."""
    task, chance = load_task(data, f"{name}-all", seed), np.random.default_rng(seed)
    classes = chance.permutation(sorted({str(row.label) for row in task.train})).tolist()
    new_classes = set(classes[: len(classes) // 3])
    known = [row for row in task.train if row.label not in new_classes]
    model = fit(hidden(known[:TRAINING_ROWS], set(range(LABELS))), encoder, seed)
    ordinary = [row for row in task.test if row.label not in new_classes] + known[TRAINING_ROWS:]
    ordinary = ordinary[:ORDINARY_ROWS]
    new = [row for row in task.test + task.train if row.label in new_classes]
    usual, unusual = (
        resolved(model.through_cache()[0].predict([row.text for row in rows]).in_scope)
        for rows in (ordinary, new[:NEW_ROWS])
    )

    def alarms(size: int, share: float = 0, is_skewed: bool = False) -> float:
        fired, count = 0, round(share * size)
        for _ in range(SAMPLES):
            weights = 1 / (1 + is_skewed * chance.permutation(len(classes))[of_class])
            scores = chance.choice(usual, size - count, p=weights / weights.sum())
            scores = np.append(scores, chance.choice(unusual, count))
            fired += Novelty.of(model, scores, size).is_unusual
        return fired / SAMPLES

    of_class = [classes.index(row.label) for row in ordinary]
    figures = {f"ordinary.{size}": alarms(size) for size in SIZES}
    figures |= {f"new.{size}": alarms(size, NEW_SHARE) for size in SIZES}
    figures["skewed.1000"] = alarms(1000, is_skewed=True)

    count = round(NEW_SHARE * ROWS_TO_CLUSTER)
    few = [row for row in new if row.label in classes[:NEW_CLASSES]]
    few = [few[row] for row in chance.permutation(len(few))[:count]]
    drawn = chance.permutation(len(ordinary))
    others = drawn[: ROWS_TO_CLUSTER - count]
    health = check(model, [row.text for row in few] + [ordinary[row].text for row in others])
    listed = {health.text_map.texts[row] for each in health.clusters for row in each.rows}
    hits = len(listed & {row.text for row in few})
    figures |= {"new_share": health.new_share, "listed": len(listed), "new_listed": hits}
    health = check(model, [ordinary[row].text for row in drawn[:ROWS_TO_CLUSTER]])
    return figures | {"ordinary_clusters": len(health.clusters)}


def main(argv: Sequence[str] | None = None) -> None:
    parser = parser_of("monitoring", __doc__)
    parser.add_argument("--draws", type=int, default=5, help="models to train")
    args = parser.parse_args(argv)
    for seed in range(args.seed, args.seed + args.draws):
        print(json.dumps(measure(args.data, args.name, args.encoder, seed)), flush=True)


if __name__ == "__main__":
    main()
