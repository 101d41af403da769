"""The stages of fitting the default model."""

import time
from typing import TextIO

import numpy as np
import tensorflow as tf

from ssvae.features.encoder.cache import CachedEncoder
from ssvae.features.encoder.text_encoder import TextEncoder
from ssvae.models.committee_model import CommitteeModel
from ssvae.settings.tree import Settings, resolved
from ssvae.training.auto import tfidf
from ssvae.training.auto.encoding import read_texts
from ssvae.training.auto.folds import make_folds
from ssvae.training.auto.inheritance import Inheritance, inherit, with_earlier_pairs
from ssvae.training.auto.linear_stage import LinearStage
from ssvae.training.auto.network_stage import add_network
from ssvae.training.auto.pool import Pool, sample_pool, texts_at
from ssvae.training.auto.ridge import DenseRidge, NgramRidge
from ssvae.training.auto.self_training import SelfTraining
from ssvae.training.checkpoints import TRAINING, Checkpoints
from ssvae.training.corpus import Corpus
from ssvae.training.devices import now
from ssvae.training.schedule import part_way
from ssvae.training.task import Task
from ssvae.training.validation import held_out_of

# Shares of the time that is left.
ENCODING_AT_MOST = 0.7
SELF_TRAINING_AT_MOST = 0.8
# Building the network's graph takes about half of this.
FEWEST_SECONDS_FOR_NETWORK = 20


def fit_committee(
    task: Task, settings: Settings, deadline: float, stream: TextIO | None, checkpoints: Checkpoints
) -> CommitteeModel:
    labeled, classes = task.labeled, task.classes
    counts = task.corpus.counts
    pool = sample_pool(task.corpus, counts, len(classes), settings.seed)
    model, ngram_ridge, earlier = _start(task, pool, settings)
    head = _encode(model, task.corpus, pool, part_way(deadline, ENCODING_AT_MOST), stream)

    members = labeled.members(len(classes))
    folds = make_folds(labeled, settings.seed)
    training = SelfTraining(members, task.multi_label, folds, settings.auto.pseudo_weight)
    stage = LinearStage(training, labeled.link_numbers(), earlier)
    rounds = settings.auto.rounds if len(pool.positions) else 0
    panel, record = stage.fit(
        ngram_ridge, head, rounds, part_way(deadline, SELF_TRAINING_AT_MOST), stream, checkpoints
    )
    del ngram_ridge
    model.record.update(self_training=record, history=[])
    model.record["encoded"] = len(head.features) if head else 0

    committee = model.committee
    panel.install(committee)
    committee.votes.assign([1.0, 0.0])
    committee.offset.assign(np.log(_class_weights(settings, task)))
    committee.at_least_one.assign(float(stage.at_least_one))
    committee.threshold.assign(stage.threshold(panel))
    if len(folds.scored):
        model.held_out = held_out_of(labeled.take(folds.scored), classes, stage.predictions(panel))
    no_time = deadline - now() < FEWEST_SECONDS_FOR_NETWORK and TRAINING not in checkpoints.found
    model.record["out_of_time"] = model.network is not None and no_time
    if no_time:
        model.drop_network()
    if model.network is not None:
        with checkpoints.keeping_best(model):
            model.record["network"] = add_network(
                model, task, pool, stage, panel, deadline, stream, checkpoints
            )
    return model


def _start(
    task: Task, pool: Pool, settings: Settings
) -> tuple[CommitteeModel, NgramRidge, Inheritance | None]:
    words = task.corpus.words
    token_ids = tf.concat([task.labeled.token_ids, pool.token_ids], axis=0)
    pairs = tfidf.frequent_pairs(token_ids, len(words), len(task.classes))
    if isinstance(task.earlier, CommitteeModel):
        pairs = with_earlier_pairs(pairs, task.earlier, words)
    encoder = None
    if settings.encoder is not None:
        encoder = TextEncoder.pretrained(settings.encoder, settings.auto.prefix)
    model = CommitteeModel.build(
        settings, task.classes, task.multi_label, words, len(pairs), encoder
    )
    ngrams = model.committee.ngrams
    ngrams.pairs.assign(pairs)
    features, pieces = tfidf.adapt_terms(ngrams, token_ids), tfidf.adapt_pieces(ngrams, words)
    ridge = NgramRidge(features, pieces * settings.auto.piece_weight, settings.auto.penalty)
    if not isinstance(task.earlier, CommitteeModel):
        return model, ridge, None
    share = 1 - len(task.given_texts) / len(task.learnt_texts)
    return model, ridge, inherit(task.earlier, model, features, share)


def _encode(
    model: CommitteeModel, corpus: Corpus, pool: Pool, deadline: float, stream: TextIO | None
) -> DenseRidge | None:
    if model.text_encoder is None:
        return None
    positions = pool.positions[: model.settings.auto.encoded_rows]
    unlabeled = texts_at(resolved(corpus.unlabeled_texts), positions)
    # Workers' caches differ, so each reads by its own clock.
    deadline += time.monotonic() - now()
    encoder = CachedEncoder(model.text_encoder)
    return DenseRidge(read_texts(encoder, corpus.labeled_texts, unlabeled, deadline, stream))


def _class_weights(settings: Settings, task: Task) -> np.ndarray:
    """Multiplying a class's probability by its weight gives the answer of least weighted error."""
    chosen = settings.auto.class_weights
    if chosen == "balanced":
        counts = np.array(list(task.summary.classes.values()))
        return counts.mean() / counts
    return np.array([chosen.get(name, 1.0) for name in task.classes])
