"""Transform's output as the corpus that `ssvae train` would make of the same rows."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tfx import v1 as tfx

from ssvae.data.examples import DataSummary, Label
from ssvae.settings.presets import make_settings
from ssvae.training.corpus import CHUNK_ROWS, SHARDS, Corpus, dealing
from ssvae_tfx.components import features
from ssvae_tfx.components.transform import read_vocabulary

_PLACE = {
    features.LABELED: tf.io.FixedLenFeature([], tf.int64),
    features.POSITION: tf.io.FixedLenFeature([], tf.int64, default_value=0),
}
_TOKEN_IDS = tf.io.RaggedFeature(tf.int64, row_splits_dtype=tf.int64)
_TEXT = tf.io.FixedLenFeature([], tf.string)
_LABEL = tf.io.RaggedFeature(tf.string)
_GROUP = tf.io.FixedLenFeature([], tf.string, default_value="")


def read_corpus(fn_args: tfx.components.FnArgs, scratch: Path) -> Corpus:
    """The unlabelled rows stream from files in `scratch`, which must outlive the corpus."""
    config = fn_args.custom_config
    files = sorted(file for pattern in fn_args.train_files for file in tf.io.gfile.glob(pattern))
    piles = [str(scratch / f"rows-{number}") for number in range(SHARDS + 1)]
    _deal(tf.data.TFRecordDataset(files, "GZIP"), make_settings(config["settings"]).seed, piles)
    labeled = tf.constant(list(_each(tf.data.TFRecordDataset(piles[SHARDS]))), tf.string)
    unlabeled = tf.data.TFRecordDataset(piles[:SHARDS]).batch(CHUNK_ROWS)
    labels: list[Label] = []
    for row in _parse(labeled, features.LABEL, _LABEL).to_list():
        names = tuple(name.decode() for name in row)
        labels.append(names if config["multi_label"] else names[0])
    return Corpus(
        words=read_vocabulary(fn_args.transform_graph_path),
        labeled_ids=_token_ids(labeled),
        labels=labels,
        unlabeled=unlabeled.map(_token_ids),
        groups=[name.decode() or None for name in _parse(labeled, features.GROUP, _GROUP).numpy()],
        labeled_texts=[text.decode() for text in _texts(labeled).numpy()],
        unlabeled_texts=unlabeled.map(_texts),
    )


def summarize(corpus: Corpus) -> DataSummary:
    return DataSummary.of(chain(corpus.labels, repeat(None, corpus.counts.unlabeled_rows)))


def _deal(records: tf.data.Dataset, seed: int, piles: Sequence[str]) -> None:
    """The unlabelled rows go to the shards as in `ssvae train`, and the others to the last pile.

    Beam keeps no order, so this goes by the rows' positions. It holds one pile at most.
    """
    places = [tf.io.parse_example(batch, _PLACE) for batch in records.batch(CHUNK_ROWS)]
    labeled, positions = (np.concatenate([each[name] for each in places]) for name in _PLACE)
    order = np.argsort(positions, kind="stable")
    unlabeled = order[labeled[order] == 0]
    pile_of = np.full(len(order), SHARDS)
    pile_of[unlabeled] = np.fromiter(dealing(seed), int, len(unlabeled))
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


def _each(records: tf.data.Dataset) -> Iterator[bytes]:
    return chain.from_iterable(records.batch(CHUNK_ROWS).as_numpy_iterator())


def _parse(records: tf.Tensor, name: str, feature: Any) -> Any:
    return tf.io.parse_example(records, {name: feature})[name]


def _token_ids(records: tf.Tensor) -> tf.RaggedTensor:
    return tf.cast(_parse(records, features.TOKEN_IDS, _TOKEN_IDS), tf.int32)


def _texts(records: tf.Tensor) -> tf.Tensor:
    return _parse(records, features.TEXT, _TEXT)
