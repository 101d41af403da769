"""What a run learns from."""

from dataclasses import dataclass, replace

import numpy as np

from keras_models import NVDM, SSVAE
from keras_models.tokens import RESERVED_TOKENS
from ssvae.corpus import Corpus, TokenCounts
from ssvae.examples import DataSummary
from ssvae.network_inputs import within
from ssvae.settings import Settings, resolved
from ssvae.trained_model import TrainedModel
from ssvae.training.labeled_rows import LabeledRows, encode_labels
from ssvae.vectors import read_vectors


@dataclass(frozen=True)
class Task:
    corpus: Corpus
    summary: DataSummary  # of the labelled rows
    labeled: LabeledRows
    vectors: dict[str, np.ndarray]

    @classmethod
    def of(cls, corpus: Corpus, settings: Settings) -> "Task":
        corpus, vectors = _with_vectors(corpus, settings)
        summary = DataSummary.of(corpus.labels)
        targets = encode_labels(corpus.labels, list(summary.classes), summary.multi_label)
        groups = None if corpus.groups is None else np.array(corpus.groups, object)
        return cls(corpus, summary, LabeledRows(corpus.labeled_ids, targets, groups), vectors)

    @property
    def classes(self) -> list[str]:
        return list(self.summary.classes)

    @property
    def multi_label(self) -> bool:
        return self.summary.multi_label

    def within(self, word_count: int) -> "Task":
        """The same task, for a network that knows only the commonest words."""
        labeled_ids = within(self.corpus.labeled_ids, word_count)
        corpus = replace(
            self.corpus,
            words=self.corpus.words[:word_count],
            labeled_ids=labeled_ids,
            unlabeled=self.corpus.unlabeled.map(lambda ids: within(ids, word_count)),
        )
        return replace(self, corpus=corpus, labeled=replace(self.labeled, token_ids=labeled_ids))

    def initialise(self, model: TrainedModel) -> TokenCounts:
        """Start a network from what the data already tells: frequencies, priors, word vectors."""
        network, counts = model.network, self.corpus.count_tokens()
        rows = self.summary.labeled + counts.unlabeled_rows
        if isinstance(network, SSVAE | NVDM):
            network.labeled_share = self.summary.labeled / rows
        if isinstance(network, NVDM):
            words = slice(RESERVED_TOKENS, None)
            network.adapt(counts.occurrences[words], counts.documents[words], rows)
        if isinstance(network, SSVAE):
            network.decoder.softmax.adapt(counts.occurrences)
            if model.settings.ssvae.class_prior == "labels":
                network.set_class_prior(list(self.summary.classes.values()))
        if self.vectors:
            table = network.embedding.embeddings.numpy()
            for index, word in enumerate(model.words, RESERVED_TOKENS):
                table[index] = self.vectors.get(word, table[index])
            network.embedding.embeddings.assign(table)
        return counts


def _with_vectors(corpus: Corpus, settings: Settings) -> tuple[Corpus, dict[str, np.ndarray]]:
    """Read the network's word vectors, if there is a file of them.

    A few labelled texts hold few words. So that `--supervised` is a fair baseline, its vocabulary
    is filled up with the file's most frequent ones.
    """
    if settings.vectors is None:
        return corpus, {}
    size = resolved(settings.text.vocabulary_size)
    spare = max(size - len(corpus.words), 0) if settings.supervised else 0
    vectors = read_vectors(settings.vectors, corpus.words[:size], spare)
    return replace(corpus, words=list(dict.fromkeys([*corpus.words, *vectors]))), vectors
