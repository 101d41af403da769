"""The (text, label) pairs that one step decodes, laid out as a single batch."""

from typing import NamedTuple

from keras import ops

from keras_models.tokens import Tensor


class Candidates(NamedTuple):
    texts: Tensor  # (candidates,): each one's row in the batch of texts
    labels: Tensor  # (candidates,)

    @classmethod
    def of(cls, texts: Tensor, labels: Tensor) -> "Candidates":
        """Pair each of `texts`, `(n,)`, with every label in its row of `labels`, `(n, k)`."""
        repeated = texts[:, None] + ops.zeros_like(labels)
        return cls(ops.reshape(repeated, (-1,)), ops.reshape(labels, (-1,)))

    def followed_by(self, other: "Candidates") -> "Candidates":
        return Candidates(*(ops.concatenate(pair) for pair in zip(self, other, strict=True)))

    def spread(self, per_text: Tensor) -> Tensor:
        """Give each candidate its text's row."""
        return ops.take(per_text, self.texts, axis=0)


def every_label(per_text: Tensor, class_count: int) -> Tensor:
    """`0 .. class_count - 1` for each row of `per_text`."""
    return ops.zeros((ops.shape(per_text)[0], 1), "int32") + ops.arange(class_count, dtype="int32")


def indices_where(mask: Tensor) -> Tensor:
    return ops.cast(ops.nonzero(mask)[0], "int32")
