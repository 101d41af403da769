"""The default beside logistic regression on the same features, on labels as people give them.

Regret is our error less the peer's. Overstatement is how far the accuracy on test rows lies under
the interval that training printed.
"""

import argparse
import random
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_union

from benchmarks.grid import Choices
from benchmarks.tasks import load_task
from ssvae.data.examples import DataSummary, Example
from ssvae.evaluation.scoring import evaluate
from ssvae.features.encoder import pins
from ssvae.settings.presets import make_settings
from ssvae.settings.tree import NO_ENCODER, resolved
from ssvae.training.preparing import prepare
from ssvae.training.routine import train_on_examples

SETS = {
    NO_ENCODER: ("emotion", "sentiment_es", "stackoverflow", "fomc"),
    pins.MINILM: ("emotion", "irony", "stackoverflow", "fomc"),
}
HABITS = (
    *("100+random", "200+noise+random", "100+skew+even", "100+skew+rough", "200+lopsided"),
    *("60+binary+even", "60+binary+rough", "120+other+even"),
)
POOL_ROWS, TEST_ROWS = 1500, 500


def run(data: Path, name: str, seed: int, choices: Choices) -> dict[str, float]:
    task = load_task(data, name, seed)
    labeled = [row for row in task.train if row.label is not None]
    rows = labeled + [row for row in task.train if row.label is None][:POOL_ROWS]
    test = random.Random(0).sample(task.test, min(TEST_ROWS, len(task.test)))
    settings = prepare(make_settings(choices), DataSummary.of(row.label for row in rows))
    model, encoder = train_on_examples(rows, settings).through_cache()
    error = evaluate(model, test)["error"]
    _, low, high = resolved(resolved(model.record.estimate).accuracy)
    return {
        "error": error,
        "regret": error
        - _peer_error(_balanced(labeled) if "lopsided" in name else labeled, test, encoder),
        "overstatement": max(low - (1 - error), 0),
        "held": low <= 1 - error <= high,
    }


def _balanced(rows: list[Example]) -> list[Example]:
    """As a person would mend lopsided labels: each class keeps as many as the rarest has."""
    counts = Counter(row.label for row in rows)
    by_class = ([row for row in rows if row.label == name] for name in counts)
    return [row for own in by_class for row in own[: min(counts.values())]]


def _peer_error(train: list[Example], test: list[Example], encoder: Any) -> float:
    (texts, labels, _), (asked, truth, _) = zip(*train, strict=True), zip(*test, strict=True)
    if encoder is None:
        words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
        letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
        encoder = make_union(words, letters).fit(texts).transform
    peer = LogisticRegression(C=100, max_iter=500).fit(encoder(texts), labels)
    return float(np.mean(peer.predict(encoder(asked)) != truth))


def battery(
    data: Path, encoder: str, seed: int, choices: Choices, habits: Sequence[str] = HABITS
) -> dict[str, dict[str, float]]:
    names = (f"{each}-{habit}" for each in SETS[encoder] for habit in habits)
    return {name: run(data, name, seed, choices | {"encoder": encoder}) for name in names}


def summary(runs: dict[str, dict[str, float]]) -> list[str]:
    """The mean and the worst regret, the worst overstatement, and the intervals that held."""
    regrets, over, held = (
        [100 * each[key] for each in runs.values()] for key in ("regret", "overstatement", "held")
    )
    return [f"{each:.1f}" for each in (mean(regrets), max(regrets), max(over))] + [
        f"{mean(held):.0f}"
    ]


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.label_habits", description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    args = parser.parse_args(argv)
    for encoder in SETS:
        for seed in args.seeds:
            cells = summary(battery(args.data, encoder, seed, {}))
            print(f"| {encoder} | {seed} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
