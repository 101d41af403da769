"""What a model can be asked. A model's folder lists these, so a refusal needs no TensorFlow."""

from collections.abc import Collection
from enum import Enum

from ssvae.base.errors import InputError


class Ability(str, Enum):
    CLASSIFY = "classify"
    SCOPE = "scope"  # to give `in_scope`
    EXPLAIN = "explain"
    EMBED = "embed"
    GENERATE = "generate"
    SHOW_TOPICS = "show topics"
    PERPLEXITY = "perplexity"
    SHRINK = "shrink"  # to a small, fast model


_WITHOUT_LABELS = "was trained without labels, so it has no classes; try embed or topics"
_LACKS = {
    Ability.CLASSIFY: _WITHOUT_LABELS,
    Ability.SCOPE: "has no in_scope: it has no classes, or an earlier version trained it; train it "
    "again, with labels",
    Ability.EXPLAIN: _WITHOUT_LABELS,
    Ability.EMBED: "has no embeddings: train it again with --model auto, or without --supervised",
    Ability.GENERATE: "holds no SSVAE, so it cannot generate text: train with --model ssvae, and "
    "without --supervised",
    Ability.SHOW_TOPICS: "has no topics: train with --model nvdm",
    Ability.PERPLEXITY: "has no perplexity: train with --model nvdm, and without --supervised",
    Ability.SHRINK: "has no small student: train it again, with some time left after its encoder",
}


def refusal(ability: Ability, subject: object = "this model") -> InputError:
    return InputError(f"{subject} {_LACKS[ability]}")


def require(ability: Ability, among: Collection[Ability], subject: object = "this model") -> None:
    if ability not in among:
        raise refusal(ability, subject)
