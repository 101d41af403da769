"""From a fitted stack to the ensemble that is saved."""

from collections.abc import Collection

import numpy as np

from ssvae.features.encoder.cache import CachedEncoder
from ssvae.features.encoder.text_encoder import TextEncoder
from ssvae.models.base_models import BaseClassifier, EncoderBase
from ssvae.models.cascade import agreeing_cut_off
from ssvae.models.combiner import Combiner
from ssvae.models.ensemble import Ensemble
from ssvae.models.predictions import Predictions
from ssvae.models.scope import Scope
from ssvae.settings.tree import resolved
from ssvae.training.auto.cross_fit import Scores
from ssvae.training.auto.ngram_features import NgramFeatures
from ssvae.training.auto.ssvae_head import class_centre
from ssvae.training.auto.stacking import ENCODER, FINE_TUNED, LSA, MAX_POOL_ROWS, NGRAMS, Stack

STUDENT = "student"
# With fewer held-out rows, the scale of `in_scope` is set by the pool.
MIN_ROWS_FOR_SCOPE = 20


def assemble(
    stack: Stack,
    ngrams: NgramFeatures,
    encoder: CachedEncoder | None,
    vectors: np.ndarray,
    fine_tuned: TextEncoder | None,
) -> Ensemble:
    context = stack.context
    parts: dict[str, BaseClassifier] = {NGRAMS: ngrams.base_model(stack.linear(NGRAMS))}
    if encoder is None:
        ensemble = Ensemble(
            context.basis, parts | {LSA: ngrams.reduced[1]}, _combiner(stack, parts)
        )
    else:
        parts[ENCODER] = base = EncoderBase(context.basis, encoder.encoder, bool(stack.similarity))
        base.head.set_weights(stack.linear(ENCODER)[:2])
        if fine_tuned is not None:
            parts[FINE_TUNED] = tuned = EncoderBase(context.basis, fine_tuned)
            tuned.head.set_weights(stack.linear(FINE_TUNED)[:2])
        if stack.similarity:
            prototypes = stack.similarity_weight * stack.similarity.linear.kernel
            resolved(base.similarity).set_weights([class_centre(vectors, context.y), prototypes])
        student = stack.student()
        small = {STUDENT: ngrams.base_model(student.linear(NGRAMS))}
        combiners = _combiner(stack, parts), _combiner(student, small)
        ensemble = Ensemble(context.basis, parts | small, *combiners)
        ensemble.small_held_out = context.answers(student.predictions)
    ensemble.held_out = context.answers(stack.predictions)
    return ensemble


def set_cut_off(ensemble: Ensemble, stack: Stack) -> None:
    """For `--fast`, by the held-out rows and the pool, each from the fits that never saw it."""
    if ensemble.small_combiner is None:
        return

    def predictions(stack: Stack, combiner: Combiner, rows: int) -> Predictions:
        scores = [each.scores.out_of_fold(rows) for each in stack.bases.values()]
        logits = np.tensordot(stack.weights, scores, 1) + stack.bias
        logits += combiner.log_class_weights or 0
        return combiner.predictions(logits.astype(np.float32), ensemble.multi_label)

    rows = min(stack.pool_rows, MAX_POOL_ROWS)
    ensemble.cut_off = agreeing_cut_off(
        predictions(stack.student(), ensemble.small_combiner, rows),
        predictions(stack, ensemble.combiner, rows),
    )


def _combiner(stack: Stack, parts: Collection[str]) -> Combiner:
    """Each of the `parts` holds its base models' weights."""
    context, threshold = stack.context, stack.threshold
    if isinstance(earlier := context.task.earlier, Ensemble) and context.task.inherited_share:
        # Only new labels are scored, and a few of them must not overrule an earlier model's.
        threshold += context.task.inherited_share * (earlier.combiner.threshold - threshold)

    # Suggested rows are harder than most, so the scale is set by the others.
    ordinary = ~context.is_suggested[context.folds.scored]

    def some(scores: Scores) -> np.ndarray:
        if ordinary.sum() >= MIN_ROWS_FOR_SCOPE:
            return scores.held_out[ordinary]
        return scores.out_of_fold(stack.pool_rows)

    scores = [some(each.scores) for each in stack.bases.values()]
    inliers = stack.inlier_scores(
        stack.weights, scores, stack.similarity and some(stack.similarity)
    )
    return Combiner(
        weights=dict.fromkeys(parts, 1.0),
        bias=stack.bias.tolist(),
        threshold=threshold,
        at_least_one=context.at_least_one,
        # With no texts, a score of 0 is where a one-against-all model changes its mind.
        scope=Scope.fit(inliers if len(inliers) > 1 else np.arange(2.0)),
        scope_weights=dict.fromkeys(parts, 1.0),
    )
