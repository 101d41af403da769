"""Transform: the vocabulary of the training texts, and their token ids."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf
import tensorflow_transform as tft
from tfx import v1 as tfx

from keras_models.tokens import RESERVED_TOKENS, UNKNOWN_ID
from ssvae.features.tokenizer import split_words
from ssvae.settings.tree import Settings
from ssvae_tfx.components import features
from ssvae_tfx.components.splits import TRAIN

_VOCABULARY = "words"


def make_transform(
    examples: tfx.types.BaseChannel, schema: tfx.types.BaseChannel, settings: Settings
) -> tfx.components.Transform:
    return tfx.components.Transform(
        examples=examples,
        schema=schema,
        preprocessing_fn="ssvae_tfx.preprocessing_fn",
        custom_config={"vocabulary_size": settings.words_kept},
        # The Evaluator gives the model raw text, as a client would.
        splits_config=tfx.proto.SplitsConfig(analyze=[TRAIN], transform=[TRAIN]),
        disable_statistics=True,
        disable_analyzer_cache=True,
    )


def preprocessing_fn(inputs: Mapping[str, Any], custom_config: Mapping[str, Any]) -> dict[str, Any]:
    """Adds `token_ids` to `text`, `label`, `labeled` and any `group` and `position`.

    `custom_config["vocabulary_size"]` is the number of words to keep.
    """
    text = inputs[features.TEXT]
    words = split_words(
        text.values if isinstance(text, tf.SparseTensor) else tf.reshape(text, [-1])
    )
    ranks = tft.compute_and_apply_vocabulary(
        words,
        top_k=custom_config["vocabulary_size"],
        default_value=UNKNOWN_ID - RESERVED_TOKENS,
        vocab_filename=_VOCABULARY,
        file_format="tfrecord_gzip",
    )
    passed_on = (features.TEXT, features.LABEL, features.LABELED, features.GROUP, features.POSITION)
    return {
        features.TOKEN_IDS: (ranks + RESERVED_TOKENS).to_sparse(),
        **{name: inputs[name] for name in passed_on if name in inputs},
    }


def read_vocabulary(transform_graph: str) -> list[str]:
    """The words, in the order of their ids."""
    words = tft.TFTransformOutput(transform_graph).vocabulary_by_name(_VOCABULARY)
    return [word.decode() for word in words]
