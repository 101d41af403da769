"""The purity of `ssvae discover`'s groups, beside k-means on the same vectors."""

import json
import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

from benchmarks.labelling import parser_of
from benchmarks.tasks import load_task
from ssvae.clustering.discovery import discover
from ssvae.data.examples import text_hash


def measure(data: Path, name: str, encoder: str, classes: int, seed: int) -> dict[str, float]:
    rows = load_task(data, f"{name}-all", seed).train
    names = random.Random(seed).sample(sorted({str(row.label) for row in rows}), classes)
    rows = [row for row in rows if row.label in names]
    found = discover([row.text for row in rows], encoder, raw_text=True)
    label_of = {text_hash(row.text): row.label for row in rows}
    of_sample = [label_of[text_hash(text)] for text in found.text_map.texts]

    def scores(method: str, truth: Sequence[object], groups: np.ndarray) -> dict[str, float]:
        purity = contingency_matrix(truth, groups).max(axis=0).sum() / len(groups)
        return {
            f"{method}.purity": purity,
            f"{method}.ami": adjusted_mutual_info_score(truth, groups),
        }

    figures: dict[str, float] = {"groups": len(found.clusters)}
    figures |= scores("discover", [row.label for row in rows], found.labels)
    for method, count in (("k-means.same", len(found.clusters)), ("k-means.true", classes)):
        groups = KMeans(count, random_state=seed).fit_predict(found.text_map.points)
        figures |= scores(method, of_sample, groups)
    return figures


def main(argv: Sequence[str] | None = None) -> None:
    parser = parser_of("discovery", __doc__)
    parser.add_argument("--classes", type=int, default=15, help="how many to draw; default: 15")
    parser.add_argument("--draws", type=int, default=5)
    args = parser.parse_args(argv)
    for seed in range(args.seed, args.seed + args.draws):
        print(json.dumps(measure(args.data, args.name, args.encoder, args.classes, seed)))


if __name__ == "__main__":
    main()
