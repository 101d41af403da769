"""Whether some texts fit a model's classes worse than ordinary ones do, and which clusters.

A text's novelty is `(1 - u) ** POWER`, where `u` is the share of ordinary texts with a lower
`in_scope`. Over ordinary texts `u` is uniform, whatever the model, so the mean novelty can be
tested as in a rank test for two samples.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.neighbors import KNeighborsRegressor

from ssvae.clustering.partition import MAX_POINTS, NEIGHBOURS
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
# The mean novelty around a new text: twice the usual. A class's hard texts lie among its easy ones.
MIN_NOVELTY_AROUND = 2 / (POWER + 1)
# What a cluster needs where the texts as a whole are not unusual, since any traffic has a few
# hard texts together: its mean novelty, and its share of the texts.
MIN_NOVELTY_ALONE, MIN_SHARE_ALONE = 0.6, 0.01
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
        values, shares = self._bands
        usual = shares @ values
        error = np.sqrt(shares @ (values - usual) ** 2 / rows)
        return bool(self.values.mean() > usual + STANDARD_ERRORS * error)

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
            above = float(np.mean(self.in_scope + _ROUNDING > self._quantile(level)))
            low, high = wilson_interval(above, self.rows)
            of_level = 1.96 * above * np.sqrt(level / (1 - level) / self.usual_rows)
            margins = np.hypot([0, high - above, above - low], [0, of_level, of_level])
            estimates.append(1 - (above + margins * [0, 1, -1]) / (1 - level))
        return Interval(*np.max(estimates, axis=0).clip(0, 1).tolist())

    def new_parts(self, points: np.ndarray, clusters: Iterable[np.ndarray]) -> list[np.ndarray]:
        """The rows of each cluster that fit no class, if they are enough. `points` are the texts'.

        A cluster often joins a new subject to the class that is most like it.
        """
        fits_worse = self.in_scope + _ROUNDING < self._quantile(0.5)
        is_new = fits_worse & (_smoothed(self.values, points) > MIN_NOVELTY_AROUND)

        def are_enough(rows: np.ndarray) -> bool:
            return len(rows) >= MIN_CLUSTER_SIZE and (
                self.is_unusual
                or (
                    len(rows) >= MIN_SHARE_ALONE * len(points)
                    and self.values[rows].mean() > MIN_NOVELTY_ALONE
                )
            )

        parts = (rows[is_new[rows]] for rows in clusters)
        return [rows if are_enough(rows) else rows[:0] for rows in parts]

    def _quantile(self, level: float) -> float:
        return float(np.interp(level, self.scope.levels, self.scope.quantiles))

    @cached_property
    def _bands(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean novelty between each two of the stored quantiles, and the share between them."""
        # More new texts than that share fall below a low quantile of a few rows.
        levels = (np.multiply(self.scope.levels, self.usual_rows - 1) + 1) / (self.usual_rows + 1)
        edges = np.array([0, *levels, 1])
        shares = np.diff(edges)
        return -np.diff((1 - edges) ** (POWER + 1)) / (POWER + 1) / shares, shares


def _smoothed(values: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Each is averaged with its neighbours', twice. Of many, only a sample are neighbours."""
    sample = np.random.default_rng(0).permutation(len(points))[:MAX_POINTS]
    around = KNeighborsRegressor(min(NEIGHBOURS + 1, math.isqrt(len(sample))))
    once = around.fit(points[sample], values[sample]).predict(points[sample])
    return around.fit(points[sample], once).predict(points)
