"""The steps of fitting the default model. docs/methods.md explains each."""

from dataclasses import replace

import numpy as np
from sklearn.preprocessing import normalize

from ssvae.base.errors import InputError
from ssvae.base.wording import listed
from ssvae.evaluation.estimate import ClassPrior
from ssvae.features.encoder.cache import CachedEncoder
from ssvae.models.ensemble import Ensemble
from ssvae.models.record import EnsembleRecord
from ssvae.training.auto.assembly import assemble, set_cut_off
from ssvae.training.auto.context import FitContext
from ssvae.training.auto.cross_fit import CrossFit, Scores
from ssvae.training.auto.encoding import encode_texts
from ssvae.training.auto.fine_tuning import fine_tune
from ssvae.training.auto.inheritance import with_earlier
from ssvae.training.auto.inner_layers import on_layers
from ssvae.training.auto.network import add_network
from ssvae.training.auto.ngram_features import NgramFeatures
from ssvae.training.auto.ridge import DenseRidge
from ssvae.training.auto.self_training import self_train
from ssvae.training.auto.ssvae_head import class_centre, fit_ssvae_head
from ssvae.training.auto.stacking import ENCODER, FINE_TUNED, LSA, NGRAMS, Base, Stack
from ssvae.training.auto.supervised import fit_prototypes, fit_ridge, name_weights
from ssvae.training.auto.word_evidence import shared_words
from ssvae.training.footprints import record_footprints

# The stacker's prior weights: of the n-grams and of the ridge regression on the vectors, of the
# one on all the layers, and of the SSVAE head.
WITH_ENCODER, WITHOUT_ENCODER, LAYERS_WEIGHT, HEAD_WEIGHT = (1.0, 1.0), (2.0, 0.7), 1.5, 3.0


def fit_ensemble(context: FitContext) -> tuple[Ensemble, ClassPrior | None]:
    _require_something_to_learn(context)
    record, ngrams = EnsembleRecord(), NgramFeatures(context)
    encoder, layers = encode_texts(context) or (None, ngrams.reduced[0][:, None])
    vectors = np.ascontiguousarray(layers[:, -1])
    cross_fit = _cross_fit(context, vectors)
    read = cross_fit.pool_rows(vectors).stop - len(context.y)

    stack = _from_labels(context, cross_fit, ngrams, layers, encoder)
    baseline = stack if encoder else stack.student()
    if not context.multi_label and (read or encoder):
        words = shared_words(ngrams.words(read))
        inner = context.settings.auto.head.layer_weight
        head = on_layers(layers, inner, lambda x: fit_ssvae_head(cross_fit, x, words, stack))
        seen = 1 - context.task.inherited_share
        stack = stack.with_base("ssvae", Base(ENCODER if encoder else LSA, head, HEAD_WEIGHT), seen)
    tuned = frozen = None
    if encoder and (found := fine_tune(cross_fit, stack, encoder)):
        frozen = context.answers(stack.predictions)
        stack, tuned, record.fine_tuning, supervised = found
        # What it gains from the labels is not the unlabelled texts' doing.
        baseline = baseline.on_first_fold().with_base(FINE_TUNED, supervised)
        context = stack.context
        cross_fit = replace(cross_fit, folds=context.folds)
    stack = self_train(cross_fit, ngrams.solver, stack, record)
    if encoder is None:
        stack = stack.student()  # Its n-grams have learnt what the reduced ones knew.

    record.encoded = len(context.y) + read if encoder else 0
    record.counts = dict(zip(context.basis.classes, context.counts.tolist(), strict=True))
    record.kept = bool(record.rounds or (encoder and read))
    record.comparison = context.compare(baseline.predictions, stack.predictions)
    ensemble = assemble(stack, ngrams, encoder, vectors, tuned)
    ensemble.record.ensemble = record
    ensemble.frozen_held_out = frozen
    ensemble.baseline_held_out = context.answers(baseline.predictions)
    if context.settings.auto.network != "none":
        add_network(ensemble, stack)
    ensemble.weigh_classes(_class_weights(stack))
    set_cut_off(ensemble, stack)
    if encoder is not None:
        record_footprints(ensemble, encoder, tuned, context.task.corpus.some_texts())
    return ensemble, stack.class_prior


def estimate_class_prior(context: FitContext) -> ClassPrior | None:
    """For a model of another kind, from n-grams of the labels alone."""
    if context.multi_label or not len(context.pool.positions):
        return None
    ngrams = NgramFeatures(context)
    vectors = ngrams.reduced[0]
    return _from_labels(
        context, _cross_fit(context, vectors), ngrams, vectors[:, None], None
    ).class_prior


def _cross_fit(context: FitContext, vectors: np.ndarray) -> CrossFit:
    names, given = context.class_texts.classes, context.task.labeled.weights
    weights = np.ones(len(context.y)) if given is None else given
    of_names = name_weights(vectors, context.y, names, context.settings.auto.name_weight)
    return CrossFit(context.y, weights, context.folds, context.multi_label, names, of_names)


def _from_labels(
    context: FitContext,
    cross_fit: CrossFit,
    ngrams: NgramFeatures,
    layers: np.ndarray,
    encoder: CachedEncoder | None,
) -> Stack:
    of_ngrams, of_ridge = WITH_ENCODER if encoder else WITHOUT_ENCODER

    def ridge(features: np.ndarray) -> Scores:
        return fit_ridge(cross_fit, DenseRidge(features))

    bases = {
        "ngrams": Base(NGRAMS, fit_ridge(cross_fit, ngrams.solver), of_ngrams),
        "ridge": Base(ENCODER if encoder else LSA, on_layers(layers, 0, ridge), of_ridge),
    }
    similarity = None
    if encoder:
        bases["layers"] = Base(ENCODER, on_layers(layers, 1, ridge), LAYERS_WEIGHT)
        if not context.multi_label:
            vectors = layers[:, -1]
            directions = normalize(vectors - class_centre(vectors, context.y))
            similarity = fit_prototypes(cross_fit, directions)
    bases = with_earlier(bases, cross_fit, context.task, ngrams, encoder, layers)
    return Stack(context, bases, similarity)


def _require_something_to_learn(context: FitContext) -> None:
    if len(context.y):
        return
    if unnamed := np.delete(context.basis.classes, context.class_texts.classes).tolist():
        raise InputError(
            f"no row has a label, and the names {listed(unnamed)} are not words: label some rows, "
            "or give these classes a description in --classes"
        )


def _class_weights(stack: Stack) -> np.ndarray:
    """Multiplying a class's probability by its weight gives the answer of least weighted error."""
    context = stack.context
    chosen, counts = context.settings.auto.class_weights, context.y.sum(axis=0)
    if chosen == "balanced":
        prior = np.maximum(counts, 1) if context.multi_label else stack.shift.prior
        weights = prior.mean() / prior
    else:
        weights = np.array([chosen.get(name, 1.0) for name in context.basis.classes])
    if (of_rows := context.task.labeled.weights) is not None and not context.multi_label:
        weights = weights * (of_rows @ context.y + 1) / (counts + 1)
    return weights
