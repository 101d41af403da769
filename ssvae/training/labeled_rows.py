"""Labelled texts with their labels as numbers, and the choice of the ones to validate on."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from ssvae.examples import Label, label_names

# More would cost training labels and time, and hardly steady the figure.
MOST_VALIDATION_ROWS = 1000
# An error measured on fewer says nothing.
FEWEST_VALIDATION_ROWS = 5


@dataclass(frozen=True)
class LabeledRows:
    token_ids: tf.RaggedTensor
    targets: np.ndarray  # class indices, or multi-hot rows

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: np.ndarray) -> "LabeledRows":
        return LabeledRows(tf.gather(self.token_ids, rows), self.targets[rows])


def encode_labels(labels: Sequence[Label], classes: list[str], multi_label: bool) -> np.ndarray:
    index = {name: position for position, name in enumerate(classes)}
    if not multi_label:
        return np.array([index[label_names(label)[0]] for label in labels], np.int32)
    targets = np.zeros((len(labels), len(classes)), np.int32)
    for row, label in enumerate(labels):
        targets[row, [index[name] for name in label_names(label)]] = 1
    return targets


def hold_out(rows: LabeledRows, share: float, seed: int) -> tuple[LabeledRows, LabeledRows]:
    """Split into training and validation rows, in the classes' proportions.

    Copies of one text stay together, and every class keeps a row to train on.
    """
    copies = defaultdict(list)
    for row, token_ids in enumerate(rows.token_ids.numpy()):
        copies[token_ids.tobytes()].append(row)
    groups = list(copies.values())
    groups = [groups[index] for index in np.random.default_rng(seed).permutation(len(groups))]

    # Ranking each class's groups evenly between 0 and 1 makes any prefix a stratified sample.
    strata = [
        rows.targets[group[0]].tobytes() if rows.targets.ndim == 1 else b"" for group in groups
    ]
    sizes, seen = Counter(strata), Counter[bytes]()
    ranks = []
    for stratum in strata:
        ranks.append((seen[stratum] + 0.5) / sizes[stratum])
        seen[stratum] += 1

    wanted = min(int(share * len(rows)), MOST_VALIDATION_ROWS)
    remaining = _class_counts(rows.targets)
    held: list[int] = []
    for index in np.argsort(ranks, kind="stable"):
        if len(held) >= wanted:
            break
        taken = _class_counts(rows.targets[groups[index]])
        if len(held) + len(groups[index]) <= wanted and all(
            remaining[name] > count for name, count in taken.items()
        ):
            held += groups[index]
            remaining -= taken
    validation = np.array(sorted(held) if len(held) >= FEWEST_VALIDATION_ROWS else [], np.int64)
    return rows.take(np.setdiff1d(np.arange(len(rows)), validation)), rows.take(validation)


def _class_counts(targets: np.ndarray) -> Counter[int]:
    return Counter((targets if targets.ndim == 1 else targets.nonzero()[1]).tolist())
