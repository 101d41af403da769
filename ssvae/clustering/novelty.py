"""Whether some texts fit a model's classes worse than ordinary ones do, and which clusters.

A text's novelty is `(1 - u) ** POWER`, where `u` is the share of ordinary texts with a lower
`in_scope`. Over ordinary texts `u` is uniform, whatever the model, so the mean novelty can be
tested as in a rank test for two samples.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ssvae.evaluation.intervals import wilson_interval
from ssvae.models.model import Model
from ssvae.models.record import Interval
from ssvae.models.scope import CUT_OFF, SHARE_CUT_OFF, Scope
from ssvae.settings.tree import resolved

# Texts of new classes gather in the lowest tenth or so of the ranks.
POWER = 5
# Novelty is skewed, and later texts are always a little unlike the held-out ones.
STANDARD_ERRORS = 2.75
MIN_USUAL_ROWS = 20
# Held-out rows were scored by fits that lacked them, so no number of them is an exact reference.
MAX_USUAL_ROWS = 500
MIN_CLUSTER_SIZE = 5
# The mean novelty of a new cluster, where the texts as a whole are unusual and where they are
# not. Ordinary traffic often has a cluster between the two, of a class with few labels.
MIN_NOVELTY_IF_UNUSUAL, MIN_NOVELTY = 0.4, 0.75
_ROUNDING = 1e-6


def knows_usual(model: Model) -> bool:
    return _usual_rows(model) >= MIN_USUAL_ROWS


def _usual_rows(model: Model) -> int:
    return 0 if model.scope is None else model.scope.rows or model.record.labeled


@dataclass(frozen=True)
class Novelty:
    in_scope: np.ndarray  # of the texts
    rows: float  # their number, if copies say no more than one text
    scope: Scope
    usual_rows: int  # that `scope` was set by

    @classmethod
    def of(cls, model: Model, in_scope: np.ndarray, rows: float) -> "Novelty":
        return cls(in_scope, rows, resolved(model.scope), _usual_rows(model))

    @cached_property
    def values(self) -> np.ndarray:
        """A text that ties with a quantile is above it, also in single precision."""
        return self._bands[0][np.searchsorted(self.scope.quantiles, self.in_scope + _ROUNDING)]

    @cached_property
    def is_unusual(self) -> bool:
        rows = 1 / (1 / self.rows + 1 / min(self.usual_rows, MAX_USUAL_ROWS))
        return bool(self.values.mean() > self._limit(rows))

    @property
    def out_of_scope(self) -> float:
        return float(np.mean(self.in_scope < CUT_OFF))

    @property
    def new_share(self) -> Interval:
        """Storey's estimate, from how few texts pass a quantile that hardly any new one does.

        Too low a quantile gives too little, and the median is noisy, so the larger of two counts.
        """
        estimates = []
        for level in (SHARE_CUT_OFF, 0.5):
            quantile = np.interp(level, self.scope.levels, self.scope.quantiles)
            above = float(np.mean(self.in_scope + _ROUNDING > quantile))
            low, high = wilson_interval(above, self.rows)
            of_level = 1.96 * above * np.sqrt(level / (1 - level) / self.usual_rows)
            margins = np.hypot([0, high - above, above - low], [0, of_level, of_level])
            estimates.append(1 - (above + margins * [0, 1, -1]) / (1 - level))
        return Interval(*np.max(estimates, axis=0).clip(0, 1).tolist())

    def is_new(self, rows: np.ndarray) -> bool:
        """Whether a cluster of the texts fits no class."""
        least = MIN_NOVELTY_IF_UNUSUAL if self.is_unusual else MIN_NOVELTY
        return len(rows) >= MIN_CLUSTER_SIZE and self.values[rows].mean() > max(
            least, self._limit(len(rows))
        )

    def _limit(self, rows: float) -> float:
        """What the mean novelty of so many ordinary texts seldom exceeds."""
        values, shares = self._bands
        mean = shares @ values
        return mean + STANDARD_ERRORS * np.sqrt(shares @ (values - mean) ** 2 / rows)

    @cached_property
    def _bands(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean novelty between each two of the stored quantiles, and the share between them."""
        # More new texts than that share fall below a low quantile of a few rows.
        levels = (np.multiply(self.scope.levels, self.usual_rows - 1) + 1) / (self.usual_rows + 1)
        edges = np.array([0, *levels, 1])
        shares = np.diff(edges)
        return -np.diff((1 - edges) ** (POWER + 1)) / (POWER + 1) / shares, shares
