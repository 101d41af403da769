"""SentencePiece's unigram tokeniser as graph ops, giving the ids that Hugging Face's does."""

import base64
import string
import unicodedata

import numpy as np
import tensorflow as tf
import tensorflow_text as tf_text

from ssvae.features.encoder import sentencepiece_model
from ssvae.features.encoder.spec import EncoderSpec, Unigram
from ssvae.runtime.pieces import CHARACTERS_A_TOKEN

# "!!!!!" has several best splits. Hugging Face sums in float64, where they tie exactly. On this
# grid they tie in float32 too, so the same one wins.
_SCORE_STEP = 2.0**-14
_RESERVED = ("<pad>", "<mask>")
_ACCENTS = "".join(map(chr, range(0x300, 0x370)))
_DROPPED = "\x01"


class SentencePieces(tf.Module):
    """Turns texts into ragged ids: `<s>`, as many pieces as the encoder reads, and `</s>`."""

    def __init__(self, spec: EncoderSpec, unigram: Unigram) -> None:
        super().__init__()
        self._prefix, self._lower_case = spec.prefix, spec.lower_case
        self._room = spec.architecture.max_tokens - 2
        self._first, self._last = map(spec.vocabulary.index, (spec.first_token, spec.last_token))
        self._splitter = tf_text.SentencepieceTokenizer(model_file(spec, unigram))
        self._drops_controls = not len(self._splitter.tokenize(_DROPPED))

    def __call__(self, texts: tf.Tensor) -> tf.RaggedTensor:
        texts = self._prefix + tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8")
        if self._lower_case:
            texts = tf.strings.regex_replace(
                texts, r"\x00", ""
            )  # `lower` would end the text there.
            texts = tf.strings.lower(tf.strings.regex_replace(texts, "Σ", "σ"), "utf-8")
        # `split` takes a vertical tab for a space, and SentencePiece drops it.
        texts = tf.strings.regex_replace(texts, r"\x0B", "")
        if self._drops_controls:
            texts = _hinder_composition(texts)
        words = tf.strings.split(tf.strings.regex_replace(texts, r"\x{85}", " "))
        # Twice the room, since a word of invisible characters gives no piece.
        words = words[:, : 2 * self._room]
        # The splitter takes hundreds of bytes for each of a word's.
        words = tf.strings.substr(words, 0, CHARACTERS_A_TOKEN * self._room, unit="UTF8_CHAR")
        pieces = self._splitter.tokenize(words).merge_dims(1, 2)[:, : self._room]
        column = tf.ones([pieces.nrows(), 1], tf.int32)
        return tf.concat([self._first * column, pieces, self._last * column], axis=1)


def _hinder_composition(texts: tf.Tensor) -> tf.Tensor:
    """Hugging Face composes a letter with only its first mark, and only if all fit in five bytes.

    The encoders were trained so. A character that SentencePiece drops keeps the others apart.
    """
    pairs = (letter + accent for letter in string.ascii_letters for accent in _ACCENTS)
    composed = "|".join(pair for pair in pairs if len(unicodedata.normalize("NFC", pair)) == 1)
    texts = tf.strings.regex_replace(texts, rf"({composed})[{_ACCENTS}](\PM|$)", r"\1\2")
    # Two marks, a mark of three bytes, a Korean vowel or final, or a half-width voicing mark.
    too_long = r"\pM{2,}|[^\PM\x00-\x{7FF}]|[\x{1160}-\x{11FF}\x{FF9E}\x{FF9F}]"
    return tf.strings.regex_replace(texts, too_long, _DROPPED + r"\0")


def model_file(spec: EncoderSpec, unigram: Unigram) -> bytes:
    """A model file with the pieces in the encoder's order, so that its ids need no mapping."""
    kinds = dict.fromkeys(
        (spec.first_token, spec.last_token, *_RESERVED), sentencepiece_model.CONTROL
    )
    kinds[spec.unknown_token] = sentencepiece_model.UNKNOWN
    scores = np.round(np.divide(unigram.scores, _SCORE_STEP)) * _SCORE_STEP
    model = sentencepiece_model.model_class()()
    model.normalizer.character_map = base64.b64decode(unigram.character_map)
    for text, score in zip(spec.vocabulary, scores.tolist(), strict=True):
        model.pieces.add(text=text, score=score, kind=kinds.get(text))
    return model.SerializeToString()
