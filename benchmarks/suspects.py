"""How well `ssvae suggest` and cleanlab find labels that were flipped to a random other class.

cleanlab is not in the lock file: `pip install cleanlab` first.
"""

import json
import random
from collections.abc import Iterable, Sequence

import numpy as np
from cleanlab.filter import find_label_issues
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from benchmarks.labelling import fit, hidden, parser_of
from benchmarks.tasks import load_task
from ssvae.data.examples import Example, text_hash
from ssvae.models.rules import FULL
from ssvae.suggesting.suspects import suspects

FLIPPED_SHARE = 0.1


def measure(train: list[Example], labels: int, encoder_name: str, seed: int) -> dict[str, object]:
    rows, chooser = hidden(train, set(range(labels))), random.Random(seed)
    classes = sorted({str(row.label) for row in rows[:labels]})
    flipped = set(chooser.sample(range(labels), round(FLIPPED_SHARE * labels)))
    for row in sorted(flipped):
        others = [name for name in classes if name != rows[row].label]
        rows[row] = rows[row]._replace(label=chooser.choice(others))
    model, encoder = fit(rows, encoder_name, seed).through_cache()
    labeled = rows[:labels]

    def scores(found: Iterable[int]) -> dict[str, float]:
        found = list(found)
        hits = len(flipped.intersection(found))
        return {
            "precision": hits / max(len(found), 1),
            "recall": hits / len(flipped),
            "f1": 2 * hits / (len(found) + len(flipped)),
        }

    def of_cleanlab(given: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        return np.flatnonzero(find_label_issues(given, probabilities, n_jobs=1))

    scored = model.scored[FULL]
    row_of = {text_hash(row.text): index for index, row in enumerate(labeled)}
    same = of_cleanlab(scored.expected.argmax(axis=1), scored.probabilities)
    found: dict[str, object] = {
        "ssvae": scores(each.row for each in suspects(model, labeled)),
        "cleanlab, on our probabilities": scores(
            map(row_of.__getitem__, scored.hashes[same].tolist())
        ),
    }
    if encoder is not None:
        given = np.array([model.classes.index(str(row.label)) for row in labeled])
        vectors, logistic = (
            encoder([row.text for row in labeled]),
            LogisticRegression(C=10, max_iter=400),
        )
        probabilities = cross_val_predict(logistic, vectors, given, method="predict_proba")
        found["cleanlab, on logistic regression"] = scores(of_cleanlab(given, probabilities))
    return found


def main(argv: Sequence[str] | None = None) -> None:
    parser = parser_of("suspects", __doc__)
    parser.add_argument("--labels", type=int, default=640, help="default: %(default)s")
    args = parser.parse_args(argv)
    train = load_task(args.data, f"{args.name}-all", args.seed).train[: args.rows]
    print(json.dumps(measure(train, args.labels, args.encoder, args.seed)))


if __name__ == "__main__":
    main()
