"""Transform: the vocabulary of the training texts, and their token ids."""

from collections.abc import Iterable, Mapping
from typing import Any

import apache_beam as beam
import numpy as np
import tensorflow as tf
import tensorflow_transform as tft
from tfx import v1 as tfx

from keras_models.tokens import RESERVED_TOKENS, UNKNOWN_ID
from ssvae.features.cleaning.graph import cleaning_graph
from ssvae.features.cleaning.table import make_cleaner
from ssvae.features.rare_words import Sightings, add_sightings, is_common, merge_sightings
from ssvae.features.tokenizer import hash_entries, joined, split_words
from ssvae.runtime.cleaner import Cleaner
from ssvae.settings.tree import Settings
from ssvae_tfx.components import features
from ssvae_tfx.components.splits import TRAIN

_VOCABULARY = "words"
_FORMAT = "tfrecord_gzip"
_FINGERPRINTS = 2**63 - 1


def make_transform(
    examples: tfx.types.BaseChannel,
    schema: tfx.types.BaseChannel,
    settings: Settings,
    cleaner: Cleaner,
) -> tfx.components.Transform:
    return tfx.components.Transform(
        examples=examples,
        schema=schema,
        preprocessing_fn="ssvae_tfx.preprocessing_fn",
        custom_config={"vocabulary_size": settings.words_kept, "cleaner": cleaner.as_json()},
        # The Evaluator gives the model raw text, as a client would.
        splits_config=tfx.proto.SplitsConfig(analyze=[TRAIN], transform=[TRAIN]),
        disable_statistics=True,
        disable_analyzer_cache=True,
    )


def preprocessing_fn(inputs: Mapping[str, Any], custom_config: Mapping[str, Any]) -> dict[str, Any]:
    """Adds `clean_text` and `token_ids` to `text`, `label`, `labeled`, `group` and `position`.

    `custom_config["vocabulary_size"]` is the number of words to keep. `custom_config["cleaner"]`
    is a `Cleaner.as_json()`; by default, of one that has learnt no boilerplate.
    """
    text = inputs[features.TEXT]
    text = text.values if isinstance(text, tf.SparseTensor) else tf.reshape(text, [-1])
    words = split_words(cleaned := cleaning_graph(cleaner_of(custom_config))(text))
    plain, hashes = words.flat_values, hash_entries(words.flat_values)
    vocabulary = tft.vocabulary(
        tf.where(_are_common(words), plain, hashes),
        top_k=custom_config["vocabulary_size"],
        vocab_filename=_VOCABULARY,
        file_format=_FORMAT,
    )
    # One table for both, since every trace and every load of the graph builds each anew.
    by_word, by_hash = tf.unstack(
        tft.apply_vocabulary(
            tf.stack([plain, hashes]),
            vocabulary,
            default_value=UNKNOWN_ID - RESERVED_TOKENS,
            file_format=_FORMAT,
        ),
        num=2,
    )
    ranks = words.with_flat_values(tf.where(by_word >= 0, by_word, by_hash))
    passed_on = (features.TEXT, features.LABEL, features.LABELED, features.GROUP, features.POSITION)
    return {
        features.CLEAN_TEXT: cleaned,
        features.TOKEN_IDS: (ranks + RESERVED_TOKENS).to_sparse(),
        **{name: inputs[name] for name in passed_on if name in inputs},
    }


def cleaner_of(config: Mapping[str, Any]) -> Cleaner:
    return Cleaner.from_json(config["cleaner"]) if "cleaner" in config else make_cleaner()


def read_vocabulary(transform_graph: str) -> list[str]:
    """The words, in the order of their ids. The rare ones are hashed."""
    words = tft.TFTransformOutput(transform_graph).vocabulary_by_name(_VOCABULARY)
    return [word.decode() for word in words]


def _are_common(words: tf.RaggedTensor) -> tf.Tensor:
    (common,) = tft.experimental.ptransform_analyzer(
        [joined(words)], _CommonWords(), [tf.int64], [[None]]
    )
    fingerprints = _fingerprints(words.flat_values)
    return tf.equal(tf.gather(common, tf.searchsorted(common, fingerprints)), fingerprints)


class _CommonWords(beam.PTransform):
    """From batches of texts, as their joined words, to the common words' sorted fingerprints."""

    def expand(self, batches: beam.PCollection) -> beam.PCollection:
        return (
            batches
            | beam.FlatMap(_sightings)
            | beam.CombinePerKey(beam.CombineFn.from_callable(merge_sightings))
            | beam.FlatMapTuple(_if_common)
            | beam.combiners.ToList()
            | beam.Map(_sorted_fingerprints)
        )


def _sightings(batch: tuple[np.ndarray]) -> Iterable[tuple[bytes, Sightings]]:
    by_word: dict[bytes, Sightings] = {}
    add_sightings(by_word, batch[0])
    return by_word.items()


def _if_common(word: bytes, sightings: Sightings) -> list[bytes]:
    return [word] if is_common(sightings) else []


def _sorted_fingerprints(words: list[bytes]) -> np.ndarray:
    """The last is larger than any word's, so that a search always ends on one."""
    return np.append(np.sort(_fingerprints(tf.constant(words, tf.string))), _FINGERPRINTS)


def _fingerprints(words: tf.Tensor) -> tf.Tensor:
    return tf.strings.to_hash_bucket_fast(words, _FINGERPRINTS)
