"""What a run learns from."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

import numpy as np

from keras_models.tokens import RESERVED_TOKENS
from ssvae.data.examples import DataSummary, text_hash
from ssvae.features.network_inputs import within
from ssvae.features.rare_words import is_hashed
from ssvae.features.tokenizer import respelt
from ssvae.features.word_vectors import read_vectors
from ssvae.models.model import Model
from ssvae.models.network_model import Frequencies, NetworkModel
from ssvae.settings.tree import Settings, resolved
from ssvae.training.continuing import continue_from
from ssvae.training.corpus import Corpus, TokenCounts
from ssvae.training.labeled_rows import LabeledRows, encode_labels
from ssvae.training.transfer import carry_weights

# Of an earlier model's labels. So few were more likely deleted than left out.
_FEW_LABELS_MISSING = 0.1


@dataclass(frozen=True)
class Task:
    corpus: Corpus
    summary: DataSummary  # of the labelled rows
    labeled: LabeledRows
    vectors: dict[str, np.ndarray]
    earlier: Model | None  # the model to continue from
    suggested: frozenset[int] = frozenset()  # the `text_hash` of each that `ssvae suggest` chose
    inherited: frozenset[int] = frozenset()  # the same, of those that `earlier` passes on

    @classmethod
    def of(cls, corpus: Corpus, settings: Settings, suggested: Collection[int] = ()) -> "Task":
        earlier = None
        if settings.start_from is not None:
            corpus, earlier = continue_from(Path(settings.start_from), corpus, settings)
        corpus, vectors = _with_vectors(corpus, settings)
        summary = DataSummary.of(corpus.labels).with_classes(settings.auto.classes)
        targets = encode_labels(corpus.labels, list(summary.classes), summary.multi_label)
        groups, texts = np.array(corpus.groups, object), np.array(corpus.labeled_texts, object)
        known = set(earlier.record.learnt if earlier else ())
        if settings.of_network(summary.multi_label) is None and (
            len(known.difference(map(text_hash, texts))) <= _FEW_LABELS_MISSING * len(known)
        ):
            known = set()  # With the old labels and no network, nothing is carried over.
        learnt = np.array([text_hash(text) in known for text in texts], bool)
        cleaned = np.array(corpus.clean_labeled_texts, object)
        labeled = LabeledRows(
            corpus.labeled_ids, targets, groups, texts, learnt, corpus.weights, cleaned
        )
        return cls(
            corpus, summary, labeled, vectors, earlier, frozenset(suggested), frozenset(known)
        )

    def fingerprint(self, settings: Settings) -> str:
        """The same for two runs only if one can carry on from the other's checkpoint."""
        corpus, digest = self.corpus, hashlib.sha256()
        earlier = self.earlier and self.earlier.record
        labeled = corpus.labeled_texts, corpus.labels, corpus.groups, corpus.weights
        digest.update(ascii((version("ssvae"), settings, earlier, corpus.words, labeled)).encode())
        for array in (corpus.counts.occurrences, corpus.counts.documents, *self.vectors.values()):
            digest.update(array.tobytes())
        return digest.hexdigest()

    @cached_property
    def given_texts(self) -> frozenset[int]:
        """The `text_hash` of each labelled text."""
        return frozenset(map(text_hash, self.corpus.labeled_texts))

    @property
    def learnt_texts(self) -> frozenset[int]:
        """Those, and the ones that the earlier model has learnt."""
        return self.given_texts | self.inherited

    @property
    def inherited_rows(self) -> int:
        """The labels that only the earlier model has seen."""
        return len(self.inherited - self.given_texts)

    @property
    def inherited_share(self) -> float:
        return self.inherited_rows / max(len(self.learnt_texts), 1)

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
            spellings=self.corpus.spellings[:word_count],
            labeled_ids=labeled_ids,
            unlabeled=self.corpus.unlabeled.map(lambda ids: within(ids, word_count)),
        )
        return replace(self, corpus=corpus, labeled=replace(self.labeled, token_ids=labeled_ids))

    def initialise(self, model: NetworkModel) -> TokenCounts:
        """Start a network from what the data already tells: frequencies, priors, word vectors."""
        network, counts = model.network, self.corpus.counts
        labeled, classes = self.summary.labeled, list(self.summary.classes.values())
        rows = labeled + counts.unlabeled_rows
        model.adapt(Frequencies(counts.occurrences, counts.documents, classes, labeled, rows))
        if self.vectors:
            table = network.embedding.embeddings.numpy()
            for index, word in enumerate(model.words, RESERVED_TOKENS):
                table[index] = self.vectors.get(word, table[index])
            network.embedding.embeddings.assign(table)
        if self.earlier is not None and self.earlier.neural is not None:
            carry_weights(self.earlier.neural, model)
        return counts


def _with_vectors(corpus: Corpus, settings: Settings) -> tuple[Corpus, dict[str, np.ndarray]]:
    """Read the network's word vectors, if there is a file of them.

    A few labelled texts hold few words. So that `--supervised` is a fair baseline, its vocabulary
    is filled up with the file's most frequent ones. A rare word gets a vector, which would give it
    away, only as one of those: it is then the file's word, in the file's order.
    """
    if settings.vectors is None:
        return corpus, {}
    size = resolved(settings.text.vocabulary_size)
    spare = max(size - len(corpus.words), 0) if settings.supervised else 0
    common = [word for word in corpus.words[:size] if not is_hashed(word)]
    vectors = read_vectors(settings.vectors, common, spare, respelt, corpus.spellings[:size])
    pairs = zip(corpus.words, corpus.spellings, strict=True)
    own = [word for word, spelling in pairs if not (is_hashed(word) and spelling in vectors)]
    return corpus.with_words(list(dict.fromkeys([*own, *vectors]))), vectors
