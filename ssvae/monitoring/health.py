"""What `ssvae monitor` finds, as JSON and in words."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ssvae.base.wording import counted, listed
from ssvae.clustering.novelty import Novelty
from ssvae.clustering.text_map import Cluster, TextMap
from ssvae.clustering.wording import cluster_lines
from ssvae.models.scope import CUT_OFF, SHARE_CUT_OFF

# With fewer different texts, a quarter of new ones is often missed.
MIN_TEXTS = 500
_MAX_LISTED = 12


class ClassShare(NamedTuple):
    """Of the texts that are given a class."""

    label: str
    usual: float
    now: float
    shifted: bool  # by more than chance


@dataclass(frozen=True)
class Health:
    texts: int
    novelty: Novelty  # this and the rest are of a sample of them
    classes: list[ClassShare]  # empty if the usual shares are unknown
    text_map: TextMap
    clusters: list[Cluster]  # that fit no class
    taken_for: list[str]  # the class that each of them is mostly given

    @property
    def is_stale(self) -> bool:
        return self.novelty.is_unusual

    @property
    def new_share(self) -> float:
        """An estimate of the share of the texts that is of no class."""
        return self.novelty.new_share.value

    def as_json(self) -> dict[str, Any]:
        in_scope = self.novelty.in_scope
        return {
            "stale": self.is_stale,
            "texts": self.texts,
            "sampled": len(in_scope),
            "out_of_scope": self.novelty.out_of_scope,
            "usual_out_of_scope": SHARE_CUT_OFF,
            "new_share": self.novelty.new_share._asdict(),
            "classes": [each._asdict() for each in self.classes],
            "clusters": [
                self.text_map.as_json(each)
                | {
                    "size": round(len(each.rows) * self.texts / len(in_scope)),
                    "out_of_scope": float(np.mean(in_scope[each.rows] < CUT_OFF)),
                    "taken_for": label,
                }
                for each, label in zip(self.clusters, self.taken_for, strict=True)
            ],
        }

    @property
    def summary(self) -> list[str]:
        """Sentences. The first is the verdict."""
        value, low, high = self.novelty.new_share
        sampled = len(self.novelty.in_scope)
        sample = counted(sampled, "text") + f" drawn from {self.texts:,}" * (sampled < self.texts)
        lines = [
            f"The model is stale: about {value:.0%} of the texts fit none of its classes "
            f"(95% interval: {low:.0%} to {high:.0%})."
            if self.is_stale
            else "There is no sign that the model is stale.",
            f"Of {sample}, {self.novelty.out_of_scope:.1%} are out of scope; "
            f"about {SHARE_CUT_OFF:.0%} is usual.",
        ]
        if not self.is_stale and self.novelty.rows < MIN_TEXTS:
            lines.append(
                f"Only a large change would show: check {MIN_TEXTS} different texts or more."
            )
        return lines

    def lines(self) -> list[str]:
        lines = self.summary
        if shifts := [each for each in self.classes if each.shifted]:
            lines.append("Classes whose share has shifted:")
            lines += (
                f"  {listed([label])} was {usual:.1%}, and is {now:.1%}"
                for label, usual, now, _ in shifts[:_MAX_LISTED]
            )
        elif self.classes:
            lines.append("No class's share has shifted by more than chance.")
        if not (clusters := self.as_json()["clusters"]):
            return [*lines, "No cluster of texts stands apart from the classes."]
        size = counted(sum(each["size"] for each in clusters), "text")
        lines.append(f"{counted(len(clusters), 'cluster')} may fit no class, with {size}:")
        for each in clusters[:_MAX_LISTED]:
            lines += cluster_lines(each, self.texts)
        if more := clusters[_MAX_LISTED:]:
            lines.append(f"  and {len(more)} smaller: {listed(each['name'] for each in more)}")
        return lines
