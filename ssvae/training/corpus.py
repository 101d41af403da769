"""The training texts as token ids: the labelled ones in memory, the others streamed."""

import pickle
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_models.tokens import END_ID, RESERVED_TOKENS
from ssvae.base.chunks import chunks
from ssvae.base.errors import InputError
from ssvae.data.examples import Example, Label
from ssvae.evaluation.drift import MIN_WORDS
from ssvae.features.network_inputs import TEXTS
from ssvae.features.rare_words import Sightings, add_sightings, is_common, is_hashed
from ssvae.features.tokenizer import Tokenizer, hashed, joined, split_words
from ssvae.runtime.cleaner import Cleaner
from ssvae.settings.tree import NO_ENCODER, Settings, resolved
from ssvae.training.preparing import cleaner_for

CHUNK_ROWS = 512
# Rows are dealt to shards at random, so a file sorted by topic is mixed without being held whole.
SHARDS = 32


class TokenCounts(NamedTuple):
    occurrences: np.ndarray  # by token id; every text counts one END
    documents: np.ndarray  # by token id: the texts that hold it
    unlabeled_rows: int
    lengths: np.ndarray  # the texts in each band of `MIN_WORDS`


@dataclass(frozen=True)
class Corpus:
    words: list[str]  # as a model keeps them: the rare ones are hashed
    # The word behind each of those, or "" if no text here has one. Never to be stored.
    spellings: list[str] = field(repr=False)
    labeled_ids: tf.RaggedTensor
    labels: list[Label]
    unlabeled: tf.data.Dataset  # of ragged batches
    groups: list[str | None]  # of the labelled rows
    labeled_texts: list[str]  # as they were given, which is how later commands know them
    # Batches of cleaned texts, in the order of their token ids. Only an encoder needs them.
    unlabeled_texts: tf.data.Dataset | None
    weights: np.ndarray | None = None  # of the labelled rows
    encoded: Mapping[str, np.ndarray] = field(default_factory=dict)  # the encoder's, by clean text
    cleaner: Cleaner = field(default_factory=Cleaner, repr=False)

    @cached_property
    def clean_labeled_texts(self) -> list[str]:
        """What the model reads of them."""
        return self.cleaner(self.labeled_texts)

    def with_words(self, words: list[str]) -> "Corpus":
        """Under another vocabulary. What was unknown stays so."""
        ids = Tokenizer(words).ids_of(tf.constant(self.spellings, tf.string))
        new_ids = tf.concat([tf.range(RESERVED_TOKENS), ids], axis=0)

        def renumbered(rows: tf.RaggedTensor) -> tf.RaggedTensor:
            return rows.with_flat_values(tf.gather(new_ids, rows.flat_values))

        return replace(
            self,
            words=words,
            spellings=spellings_of(words, [each.encode() for each in self.spellings if each]),
            labeled_ids=renumbered(self.labeled_ids),
            unlabeled=self.unlabeled.map(renumbered),
        )

    def some_texts(self) -> list[str]:
        """Enough to tell their language and their length."""
        labeled = self.clean_labeled_texts[:: len(self.labeled_texts) // CHUNK_ROWS + 1]
        batches = resolved(self.unlabeled_texts).take(3).as_numpy_iterator()
        return labeled + [text.decode() for batch in batches for text in batch]

    @cached_property
    def counts(self) -> TokenCounts:
        size = len(self.words) + RESERVED_TOKENS

        occurrences, documents = np.zeros((2, size), np.int64)
        lengths = np.zeros(len(MIN_WORDS), np.int64)
        for batch in chain([self.labeled_ids], self.unlabeled):
            ids, sizes = batch.flat_values.numpy(), np.diff(batch.row_splits.numpy())
            once_per_text = np.unique(np.repeat(np.arange(len(sizes)), sizes) * size + ids) % size
            occurrences += np.bincount(ids, minlength=size)
            occurrences[END_ID] += len(sizes)
            documents += np.bincount(once_per_text, minlength=size)
            bands = np.searchsorted(MIN_WORDS, sizes, "right") - 1
            lengths += np.bincount(bands, minlength=len(lengths))
        unlabeled_rows = int(occurrences[END_ID]) - len(self.labels)
        return TokenCounts(occurrences, documents, unlabeled_rows, lengths)


def build_corpus(examples: Iterable[Example], settings: Settings, scratch: Path) -> Corpus:
    """Read `examples` once. The corpus streams from files in `scratch`, which must outlive it."""
    if settings.ignores_unlabeled:
        examples = (example for example in examples if example.label is not None)
    examples = _Spool(examples, scratch / "examples")
    cleaner = cleaner_for(examples, settings)
    counts: Counter[bytes] = Counter()
    sightings: dict[bytes, Sightings] = {}
    labeled_lines: list[bytes] = []
    labels: list[Label] = []
    groups: list[str | None] = []
    labeled_texts: list[str] = []
    rows = 0
    shards = [str(scratch / f"words-{index}") for index in range(SHARDS)]
    text_shards = [f"{shard}-raw" for shard in shards] if settings.encoder != NO_ENCODER else []
    dealer = dealing(settings.seed)
    with ExitStack() as stack:
        writers = [stack.enter_context(tf.io.TFRecordWriter(name)) for name in shards + text_shards]
        for line, text, example in _split_and_count(examples, cleaner, counts, sightings):
            rows += 1
            if example.label is None:
                shard = next(dealer)
                writers[shard].write(line)
                if text_shards:
                    writers[SHARDS + shard].write(text.encode())
            else:
                labeled_lines.append(line)
                labels.append(example.label)
                groups.append(example.group)
                labeled_texts.append(example.text)

    words = _most_frequent(counts, sightings, settings.words_kept)
    require_words(words)
    tokenizer = Tokenizer(words)

    def to_ids(lines: tf.Tensor) -> tf.RaggedTensor:
        return tokenizer.look_up(tf.strings.split(lines))

    unlabeled = tf.data.TFRecordDataset(shards).batch(CHUNK_ROWS).map(to_ids)
    labeled_ids = to_ids(tf.constant(labeled_lines, tf.string))
    if len(labels) < rows:  # TensorFlow warns about an empty cache.
        unlabeled = unlabeled.cache(str(scratch / "ids"))
    texts = tf.data.TFRecordDataset(text_shards).batch(CHUNK_ROWS) if text_shards else None
    spellings = spellings_of(words, counts)
    corpus = Corpus(words, spellings, labeled_ids, labels, unlabeled, groups, labeled_texts, texts)
    return replace(corpus, cleaner=cleaner)


class _Spool:
    """Examples on disk, to go over twice: what is boilerplate is known only after the last."""

    def __init__(self, examples: Iterable[Example], path: Path) -> None:
        self._path = path
        with path.open("wb") as file:
            for chunk in chunks(examples, CHUNK_ROWS):
                pickle.dump(chunk, file)

    def __iter__(self) -> Iterator[Example]:
        with self._path.open("rb") as file:
            while file.peek():
                yield from pickle.load(file)


def spellings_of(words: list[str], seen: Iterable[bytes]) -> list[str]:
    """`words`, with each hash replaced by a word in `seen` that has its id, or else by ""."""
    spellings = ["" if is_hashed(word) else word for word in words]
    candidates = sorted(seen)
    ids = Tokenizer(words).ids_of(tf.constant(candidates, tf.string)).numpy()
    for index, word in zip((ids - RESERVED_TOKENS).tolist(), candidates, strict=True):
        if index >= 0:
            spellings[index] = word.decode()
    return spellings


def dealing(seed: int) -> Iterator[int]:
    """The shard of each unlabelled row in turn."""
    chooser = random.Random(seed)
    while True:
        yield chooser.randrange(SHARDS)


def require_words(words: list[str]) -> None:
    if not words:
        raise InputError("the texts hold no words: is the text column the right one?")


def _split_and_count(
    examples: Iterable[Example],
    cleaner: Cleaner,
    counts: Counter[bytes],
    sightings: dict[bytes, Sightings],
) -> Iterator[tuple[bytes, str, Example]]:
    """Each cleaned text, after its words joined by spaces, which go to `counts` and `sightings`."""
    for chunk in chunks(examples, CHUNK_ROWS):
        texts = cleaner(example.text for example in chunk)
        lines = _joined_words(texts).numpy()
        counts.update(b" ".join(lines).split())
        add_sightings(sightings, lines)
        yield from zip(lines, texts, chunk, strict=True)


@tf.function(input_signature=[TEXTS], autograph=False)
def _joined_words(texts: tf.Tensor) -> tf.Tensor:
    return joined(split_words(texts))


def _most_frequent(
    counts: Counter[bytes], sightings: dict[bytes, Sightings], size: int
) -> list[str]:
    entries: Counter[str] = Counter()
    for (word, count), entry in zip(counts.items(), hashed(list(counts)), strict=True):
        entries[word.decode() if is_common(sightings[word]) else entry] += count
    # Ties fall as in tft.vocabulary, so that the pipeline gives every word the same id. They go by
    # the entry, so a hash's place tells nothing of its word's spelling.
    return sorted(entries, key=lambda entry: (entries[entry], entry), reverse=True)[:size]
