"""The stacker: it weighs base models by their out-of-fold scores, and adds the class prior."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ssvae.evaluation.estimate import ClassPrior
from ssvae.models.predictions import Predictions
from ssvae.training.auto.context import FitContext
from ssvae.training.auto.cross_fit import Scores
from ssvae.training.auto.label_sets import Logistic, best_threshold, fit_logistic, predictions_of
from ssvae.training.auto.label_shift import LabelShift, Observations, fit_label_shift
from ssvae.training.auto.ridge import Linear

# The features that a base model may read.
NGRAMS, ENCODER, FINE_TUNED, LSA = "ngrams", "encoder", "fine_tuned", "lsa"
# Of the pool's rows, and of those or the labelled ones times the classes. More would only be slow.
MAX_POOL_ROWS, MAX_CELLS = 4000, 1_000_000
# In the inlier score, in standard deviations, beside the base models' own best score.
SIMILARITY_WEIGHT = 4.0
# Teaching follows a flatter prior than the estimate, or a class that is ahead would gain each step.
PRIOR_POWER = 0.75
# A text that seems to fit no class may only be worded otherwise than the labelled ones.
MIN_INLIER_WEIGHT = 0.2


class Base(NamedTuple):
    """A base model. Those that read the same features add up to one linear model."""

    reads: str  # the name of the features, and of their part of the ensemble
    scores: Scores
    default_weight: float  # until held-out rows say otherwise


@dataclass(frozen=True)
class Stack:
    """`logits = Σ weights · scores + bias`.

    `similarity` holds a text's cosine to each class's prototype, if there is an encoder.
    """

    context: FitContext
    bases: Mapping[str, Base]
    similarity: Scores | None = None
    # Models that learnt the pool under one prior would only confirm it, so earlier doubt stays.
    min_chosen: float = 0.0

    def with_base(self, name: str, base: Base, share: float = 1.0) -> "Stack":
        """It has learnt `share` of what the others did, and takes half that of their weights."""
        base = base._replace(default_weight=base.default_weight * share + 1e-3)
        others = {
            key: each._replace(default_weight=each.default_weight * (1 - share / 2))
            for key, each in self.bases.items()
        }
        return replace(self, bases=others | {name: base}, min_chosen=self.fit.chosen)

    def on_first_fold(self) -> "Stack":
        """As if no other fold had been held out."""
        context = replace(self.context, max_folds=1)
        rows = len(context.scored)
        bases = {
            name: each._replace(scores=each.scores.of_first_fold(rows))
            for name, each in self.bases.items()
        }
        similarity = self.similarity and self.similarity.of_first_fold(rows)
        return Stack(context, bases, similarity, self.fit.chosen)

    def student(self) -> "Stack":
        """Of the base models that read n-grams."""
        bases = {name: each for name, each in self.bases.items() if each.reads == NGRAMS}
        return replace(self, bases=bases, similarity=None)

    @property
    def pool_rows(self) -> int:
        """The first rows of the pool, which every base model has read."""
        return min(each.scores.pool.shape[1] for each in self.bases.values())

    @cached_property
    def fit(self) -> LabelShift | Logistic:
        if not self.context.multi_label:
            return self.shift
        scores = np.array([each.scores.held_out[: self._max_rows] for each in self.bases.values()])
        return fit_logistic(scores, self.context.scored[: self._max_rows], self._defaults)

    @property
    def weights(self) -> np.ndarray:
        return self.fit.weights

    @property
    def bias(self) -> np.ndarray:
        return self.fit.bias

    @cached_property
    def held_out(self) -> np.ndarray:
        """Logits for the scored rows, from base models and a stacker that never saw them."""
        scores = [each.scores.held_out for each in self.bases.values()]
        logits = np.tensordot(self.weights, scores, 1) + self.bias
        logits[: len(self.fit.held_out)] = self.fit.held_out
        return logits.astype(np.float32)

    @cached_property
    def predictions(self) -> Predictions:
        return predictions_of(self.held_out, self.context)

    @cached_property
    def threshold(self) -> float:
        if not self.context.multi_label:
            return 0.5
        return best_threshold(self.held_out, self.context.scored)

    def scores(self, split: int) -> np.ndarray:
        """Of the pool, from one split's fits, without the bias."""
        scores = [each.scores.pool[split, : self.pool_rows] for each in self.bases.values()]
        return np.tensordot(self.weights.astype(np.float32), scores, 1)

    def inlier_weights(self, split: int) -> np.ndarray:
        """How much each text of the pool teaches."""
        return np.maximum(self.inlier_probability(split), MIN_INLIER_WEIGHT)

    def inlier_probability(self, split: int) -> np.ndarray:
        """That a text of the pool is of some class."""
        if self.context.multi_label:
            return np.ones(self.pool_rows, np.float32)
        of_pool = [each.scores.pool[split, : self.pool_rows] for each in self.bases.values()]
        similarity = self.similarity and self.similarity.pool[split, : self.pool_rows]
        mean, deviation = self._inlier_scale
        scores = (self.inlier_scores(self._defaults, of_pool, similarity) - mean) / deviation
        return self.shift.inlier_probability(scores).astype(np.float32)

    def inlier_scores(
        self, weights: np.ndarray, scores: list[np.ndarray], similarity: np.ndarray | None
    ) -> np.ndarray:
        """What `in_scope` is made from, and what tells the pool's texts of no class."""
        best = np.tensordot(weights, scores, 1).max(axis=1)
        return best if similarity is None else best + self.similarity_weight * similarity.max(1)

    @cached_property
    def similarity_weight(self) -> float:
        assert self.similarity is not None
        best = np.tensordot(self._defaults, self._out_of_fold, 1).max(axis=1)
        nearest = self.similarity.out_of_fold(self._judged_rows).max(axis=1)
        return float(SIMILARITY_WEIGHT * best.std() / max(nearest.std(), 0.02)) if best.size else 0

    def linear(self, reads: str) -> Linear:
        """The weighted sum of the base models that read those features."""
        own = np.array([each.reads == reads for each in self.bases.values()])
        linears = (each.scores.linear for each in self.bases.values() if each.reads == reads)
        weights = self.weights[own].tolist()
        return Linear._make(
            sum(
                weight * each
                for weight, each in zip(weights, parts, strict=True)
                if each is not None
            )
            for parts in zip(*linears, strict=True)
        )

    @cached_property
    def class_prior(self) -> ClassPrior | None:
        if self.context.multi_label:
            return None
        shift, last = self.shift, len(self.context.folds.held_out)
        share = round(float(np.clip(1 - shift.prior.sum(), 0, 0.99)), 2)
        outliers = np.argsort(self.inlier_probability(last), kind="stable")
        logits = self.scores(last)[outliers[: round(share * len(outliers))]] + self.bias
        shares = np.append((1 - share) * shift.prior / shift.prior.sum(), share)
        return ClassPrior(shares, shift.prior_samples, shift.chosen, softmax(logits, axis=1))

    @cached_property
    def pool_prior(self) -> np.ndarray:
        """To teach the pool's texts by, if they have a class."""
        labeled, prior = self.context.y.sum(axis=0), self.shift.prior
        texts = len(self.context.y) + self.context.task.corpus.counts.unlabeled_rows
        counts = np.maximum(texts * prior - labeled, texts * prior / 10) ** PRIOR_POWER
        return counts / counts.sum()

    @cached_property
    def shift(self) -> LabelShift:
        context, settings = self.context, self.context.settings.auto
        scored, labeled = context.folds.scored[: self._max_rows], len(context.y)
        kept = np.r_[: len(scored), len(context.scored) : self._out_of_fold.shape[1]]
        scores, (mean, deviation) = self._out_of_fold[:, kept], self._inlier_scale
        unlabeled, pool_rows = context.task.corpus.counts.unlabeled_rows, len(kept) - len(scored)
        shares = np.repeat(
            [labeled / max(len(scored), 1), unlabeled / max(pool_rows, 1)], [len(scored), pool_rows]
        )
        inlier_scores = (self._inlier_scores[kept] - mean) / deviation
        # Labelled texts that no row stands for are one more row, which could be of any class.
        if unseen := context.task.inherited_rows + labeled * (not len(scored)) + (not len(kept)):
            scores = np.pad(scores, [(0, 0), (0, 1), (0, 0)])
            inlier_scores, shares = np.append(inlier_scores, 0), np.append(shares, unseen)
        seen = Observations(
            scores,
            inlier_scores.astype(np.float32),
            (shares / shares.sum()).astype(np.float32),
            context.y[scored].argmax(axis=1),
            context.is_suggested[scored],
        )
        ordinary = labeled - context.is_suggested.sum()
        share = ordinary / (labeled + unlabeled) if settings.label_shift else 1.0
        return fit_label_shift(
            seen, self._defaults, context.counts, share, settings.out_of_scope, self.min_chosen
        )

    @property
    def _defaults(self) -> np.ndarray:
        return np.array([each.default_weight for each in self.bases.values()], np.float32)

    @property
    def _max_rows(self) -> int:
        return MAX_CELLS // self.context.y.shape[1]

    @property
    def _judged_rows(self) -> int:
        return min(self.pool_rows, MAX_POOL_ROWS, self._max_rows)

    @cached_property
    def _out_of_fold(self) -> np.ndarray:
        scores = [each.scores.out_of_fold(self._judged_rows) for each in self.bases.values()]
        return np.array(scores, np.float32)

    @cached_property
    def _inlier_scores(self) -> np.ndarray:
        similarity = self.similarity and self.similarity.out_of_fold(self._judged_rows)
        return self.inlier_scores(self._defaults, list(self._out_of_fold), similarity)

    @cached_property
    def _inlier_scale(self) -> tuple[float, float]:
        scores = self._inlier_scores
        return (scores.mean(), scores.std() + 1e-6) if scores.size else (0.0, 1.0)
