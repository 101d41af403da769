"""The training texts as token ids: the labelled ones in memory, the others streamed."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_models.tokens import END_ID, RESERVED_TOKENS
from ssvae.chunks import chunks
from ssvae.errors import InputError
from ssvae.examples import Example, Label
from ssvae.network_inputs import TEXTS, compiled
from ssvae.settings import Settings
from ssvae.tokenizer import Tokenizer, split_words

CHUNK_ROWS = 512
# Rows are dealt to shards at random, so a file sorted by topic is mixed without being held whole.
SHARDS = 32


class TokenCounts(NamedTuple):
    occurrences: np.ndarray  # by token id; every text counts one END
    documents: np.ndarray  # by token id: the texts that hold it
    unlabeled_rows: int


class Texts(NamedTuple):
    """The raw texts, in the order of their token ids."""

    labeled: list[str]
    unlabeled: tf.data.Dataset  # of batches of strings


@dataclass(frozen=True)
class Corpus:
    words: list[str]
    labeled_ids: tf.RaggedTensor
    labels: list[Label]
    unlabeled: tf.data.Dataset  # of ragged batches
    groups: list[str | None] | None = None  # of the labelled rows
    texts: Texts | None = None  # only for a pretrained encoder

    def count_tokens(self) -> TokenCounts:
        size = len(self.words) + RESERVED_TOKENS

        def add(totals: tf.Tensor, batch: tf.RaggedTensor) -> tf.Tensor:
            ids = tf.cast(batch.flat_values, tf.int64)
            ends = tf.fill([batch.nrows()], tf.constant(END_ID, tf.int64))
            once_per_text = tf.unique(tf.cast(batch.value_rowids(), tf.int64) * size + ids).y % size
            return totals + tf.stack(
                [
                    tf.math.unsorted_segment_sum(tf.ones_like(each), each, size)
                    for each in (tf.concat([ids, ends], axis=0), once_per_text)
                ]
            )

        labeled = add(tf.zeros([2, size], tf.int64), self.labeled_ids)
        occurrences, documents = self.unlabeled.reduce(labeled, add).numpy()
        return TokenCounts(occurrences, documents, int(occurrences[END_ID]) - len(self.labels))


def build_corpus(examples: Iterable[Example], settings: Settings, scratch: Path) -> Corpus:
    """Read `examples` once. The corpus streams from files in `scratch`, which must outlive it."""
    if settings.ignores_unlabeled:
        examples = (example for example in examples if example.label is not None)
    counts: Counter[bytes] = Counter()
    labeled_lines: list[bytes] = []
    labels: list[Label] = []
    groups: list[str | None] = []
    labeled_texts: list[str] = []
    rows = 0
    shards = [str(scratch / f"words-{index}") for index in range(SHARDS)]
    text_shards = [f"{shard}-raw" for shard in shards] if settings.encoder else []
    dealer = random.Random(settings.seed)
    with ExitStack() as stack:
        writers = [stack.enter_context(tf.io.TFRecordWriter(name)) for name in shards + text_shards]
        for line, example in _split_and_count(examples, counts):
            rows += 1
            if example.label is None:
                shard = dealer.randrange(SHARDS)
                writers[shard].write(line)
                if text_shards:
                    writers[SHARDS + shard].write(example.text.encode())
            else:
                labeled_lines.append(line)
                labels.append(example.label)
                groups.append(example.group)
                if text_shards:
                    labeled_texts.append(example.text)

    words = _most_frequent(counts, settings.words_kept)
    require_words(words)
    tokenizer = Tokenizer(words)

    def to_ids(lines: tf.Tensor) -> tf.RaggedTensor:
        return tokenizer.look_up(tf.strings.split(lines))

    unlabeled = tf.data.TFRecordDataset(shards).batch(CHUNK_ROWS).map(to_ids)
    labeled_ids = to_ids(tf.constant(labeled_lines, tf.string))
    if len(labels) < rows:  # TensorFlow warns about an empty cache.
        unlabeled = unlabeled.cache(str(scratch / "ids"))
    texts = None
    if text_shards:
        texts = Texts(labeled_texts, tf.data.TFRecordDataset(text_shards).batch(CHUNK_ROWS))
    return Corpus(words, labeled_ids, labels, unlabeled, groups, texts)


def require_words(words: list[str]) -> None:
    if not words:
        raise InputError("the texts hold no words: is the text column the right one?")


def _split_and_count(
    examples: Iterable[Example], counts: Counter[bytes]
) -> Iterator[tuple[bytes, Example]]:
    """Yield each text as its words joined by spaces, adding them to `counts`."""
    split = compiled(
        lambda texts: tf.strings.reduce_join(split_words(texts), axis=1, separator=" "), TEXTS
    )
    for chunk in chunks(examples, CHUNK_ROWS):
        lines = split([example.text for example in chunk]).numpy()
        counts.update(b" ".join(lines).split())
        yield from zip(lines, chunk, strict=True)


def _most_frequent(counts: Counter[bytes], size: int) -> list[str]:
    # Ties fall as in tft.vocabulary, so that the pipeline gives every word the same id.
    ranked = sorted(counts, key=lambda word: (counts[word], word), reverse=True)
    return [word.decode() for word in ranked[:size]]
