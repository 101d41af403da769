"""Transform's output as the corpus that `ssvae train` would make of the same rows."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tfx import v1 as tfx

from ssvae.base.errors import InputError
from ssvae.data.examples import DataSummary, Label
from ssvae.features.tokenizer import split_words
from ssvae.settings.presets import make_settings
from ssvae.training.auto.pool import pool_order
from ssvae.training.corpus import CHUNK_ROWS, SHARDS, Corpus, dealing, spellings_of
from ssvae_tfx.components import features
from ssvae_tfx.components.transform import cleaner_of, read_vocabulary

_PLACE = {
    features.LABELED: tf.io.FixedLenFeature([], tf.int64),
    features.POSITION: tf.io.FixedLenFeature([], tf.int64, default_value=0),
}
_TOKEN_IDS = tf.io.RaggedFeature(tf.int64, row_splits_dtype=tf.int64)
_TEXT = tf.io.FixedLenFeature([], tf.string)
_LABEL = tf.io.RaggedFeature(tf.string)
_VECTOR = tf.io.RaggedFeature(tf.float32)
_GROUP = tf.io.FixedLenFeature([], tf.string, default_value="")


def read_corpus(fn_args: tfx.components.FnArgs, scratch: Path) -> Corpus:
    """The unlabelled rows stream from files in `scratch`, which must outlive the corpus."""
    config = fn_args.custom_config
    files = _files(fn_args.train_files)
    encoded = [file for file in files if Path(file).name.startswith(features.ENCODED_FILES)]
    piles = [str(scratch / f"rows-{number}") for number in range(SHARDS + 1)]
    _deal(_records(files), make_settings(config["settings"]).seed, piles)
    labeled = tf.constant(list(_each(tf.data.TFRecordDataset(piles[SHARDS]))), tf.string)
    unlabeled = tf.data.TFRecordDataset(piles[:SHARDS]).batch(CHUNK_ROWS)
    labels: list[Label] = []
    for row in _parse(labeled, features.LABEL, _LABEL).to_list():
        names = tuple(name.decode() for name in row)
        labels.append(names if config["multi_label"] else names[0])
    words = read_vocabulary(fn_args.transform_graph_path)
    corpus = Corpus(
        words=words,
        spellings=spellings_of(words, _words_in(tf.data.TFRecordDataset(piles))),
        labeled_ids=_token_ids(labeled),
        labels=labels,
        unlabeled=unlabeled.map(_token_ids),
        groups=[name.decode() or None for name in _parse(labeled, features.GROUP, _GROUP).numpy()],
        labeled_texts=[text.decode() for text in _parse(labeled, features.TEXT, _TEXT).numpy()],
        unlabeled_texts=unlabeled.map(_texts),
        encoded=_vectors(_records(encoded)) if encoded else {},
        cleaner=cleaner_of(config),
    )
    if corpus.clean_labeled_texts != [text.decode() for text in _texts(labeled).numpy()]:
        raise InputError('custom_config["cleaner"] must be the same here as in Transform')
    return corpus


def positions_to_encode(patterns: Sequence[str], seed: int, unlabeled: int) -> set[int]:
    """Of the labelled rows, and of the first `unlabeled` of the pool that training will draw."""
    positions, pile_of = _piles(_records(_files(patterns)), seed)
    stream = positions[np.lexsort((positions, pile_of))]
    rows = int(np.sum(pile_of < SHARDS))
    return {*stream[rows:].tolist(), *stream[pool_order(rows, seed)[:unlabeled]].tolist()}


def labeled_records(split: str) -> Iterator[tf.train.Example]:
    for batch in _batches(split, labeled_only=True):
        yield from map(tf.train.Example.FromString, batch.numpy())


def texts_in(split: str, labeled_only: bool = False) -> Iterator[str]:
    for batch in _batches(split, labeled_only):
        yield from map(bytes.decode, _parse(batch, features.TEXT, _TEXT).numpy())


def _batches(split: str, labeled_only: bool) -> Iterator[tf.Tensor]:
    for batch in _records(_files([f"{split}/*"])).batch(CHUNK_ROWS):
        labeled = _parse(batch, features.LABELED, _PLACE[features.LABELED])
        yield tf.boolean_mask(batch, labeled == 1) if labeled_only else batch


def summarize(corpus: Corpus) -> DataSummary:
    return DataSummary.of(chain(corpus.labels, repeat(None, corpus.counts.unlabeled_rows)))


def _files(patterns: Sequence[str]) -> list[str]:
    return sorted(file for pattern in patterns for file in tf.io.gfile.glob(pattern))


def _records(files: Sequence[str]) -> tf.data.Dataset:
    return tf.data.TFRecordDataset(files, "GZIP")


def _piles(records: tf.data.Dataset, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's position and its pile: a shard as in `ssvae train`, or the last if it is labelled.

    Beam keeps no order, so this goes by the positions.
    """
    places = [tf.io.parse_example(batch, _PLACE) for batch in records.batch(CHUNK_ROWS)]
    labeled, positions = (np.concatenate([each[name] for each in places]) for name in _PLACE)
    order = np.argsort(positions, kind="stable")
    unlabeled = order[labeled[order] == 0]
    pile_of = np.full(len(order), SHARDS)
    pile_of[unlabeled] = np.fromiter(dealing(seed), int, len(unlabeled))
    return positions, pile_of


def _deal(records: tf.data.Dataset, seed: int, piles: Sequence[str]) -> None:
    """Write each pile in the order of its rows' positions. It holds one pile at most."""
    positions, pile_of = _piles(records, seed)
    with ExitStack() as stack:
        writers = [stack.enter_context(tf.io.TFRecordWriter(pile)) for pile in piles]
        for record, number in zip(_each(records), pile_of, strict=True):
            writers[number].write(record)
    for number, pile in enumerate(piles):
        if (np.diff(own := positions[pile_of == number]) < 0).any():
            held = list(_each(tf.data.TFRecordDataset(pile)))
            with tf.io.TFRecordWriter(pile) as writer:
                for row in np.argsort(own, kind="stable"):
                    writer.write(held[row])


def _vectors(records: tf.data.Dataset) -> dict[str, np.ndarray]:
    found: dict[str, np.ndarray] = {}
    for batch in records.batch(CHUNK_ROWS):
        texts = list(map(bytes.decode, _texts(batch).numpy()))
        vectors = _parse(batch, features.VECTOR, _VECTOR).to_tensor().numpy()
        found |= zip(texts, vectors, strict=True)
    return found


def _words_in(records: tf.data.Dataset) -> set[bytes]:
    """Transform keeps only the hash of a rare word."""
    found: set[bytes] = set()
    for batch in records.batch(CHUNK_ROWS):
        found.update(split_words(_texts(batch)).flat_values.numpy())
    return found


def _each(records: tf.data.Dataset) -> Iterator[bytes]:
    return chain.from_iterable(records.batch(CHUNK_ROWS).as_numpy_iterator())


def _parse(records: tf.Tensor, name: str, feature: Any) -> Any:
    return tf.io.parse_example(records, {name: feature})[name]


def _token_ids(records: tf.Tensor) -> tf.RaggedTensor:
    return tf.cast(_parse(records, features.TOKEN_IDS, _TOKEN_IDS), tf.int32)


def _texts(records: tf.Tensor) -> tf.Tensor:
    return _parse(records, features.CLEAN_TEXT, _TEXT)
