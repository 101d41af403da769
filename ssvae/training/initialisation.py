"""Starting a network from what the data already tells: frequencies, priors and word vectors."""

from dataclasses import replace

import keras
import numpy as np

from keras_models import NVDM, SSVAE
from keras_models.tokens import RESERVED_TOKENS
from ssvae.corpus import Corpus, TokenCounts
from ssvae.examples import DataSummary
from ssvae.settings import Settings, resolved
from ssvae.trained_model import TrainedModel
from ssvae.vectors import read_vectors


def with_vectors(corpus: Corpus, settings: Settings) -> tuple[Corpus, dict[str, np.ndarray]]:
    """Read the corpus's word vectors, if there is a file of them.

    A few labelled texts hold few words. So that `--supervised` is a fair baseline, its vocabulary
    is filled up with the file's most frequent ones.
    """
    if settings.vectors is None:
        return corpus, {}
    spare = (
        resolved(settings.text.vocabulary_size) - len(corpus.words) if settings.supervised else 0
    )
    vectors = read_vectors(settings.vectors, corpus.words, spare)
    return replace(corpus, words=list(dict.fromkeys([*corpus.words, *vectors]))), vectors


def initialise(
    model: TrainedModel, summary: DataSummary, counts: TokenCounts, vectors: dict[str, np.ndarray]
) -> None:
    network = model.network
    rows = summary.labeled + counts.unlabeled_rows
    if isinstance(network, SSVAE | NVDM):
        network.labeled_share = summary.labeled / rows
    if isinstance(network, NVDM):
        words = slice(RESERVED_TOKENS, None)
        network.adapt(counts.occurrences[words], counts.documents[words], rows)
    if isinstance(network, SSVAE):
        network.decoder.softmax.adapt(counts.occurrences)
        if model.settings.ssvae.class_prior == "labels":
            network.set_class_prior(list(summary.classes.values()))
    if vectors:
        _load_vectors(network.embedding, model.words, vectors)


def _load_vectors(
    embedding: keras.layers.Embedding, words: list[str], vectors: dict[str, np.ndarray]
) -> None:
    table = embedding.embeddings.numpy()
    for index, word in enumerate(words, RESERVED_TOKENS):
        if word in vectors:
            table[index] = vectors[word]
    embedding.embeddings.assign(table)
