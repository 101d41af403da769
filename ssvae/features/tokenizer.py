"""The one tokeniser. It is all graph ops, so that training and serving cannot differ."""

from collections.abc import Iterable, Iterator, Sequence

import tensorflow as tf
import tensorflow_text as tf_text

from keras_models.tokens import RESERVED_TOKENS, UNKNOWN_ID
from ssvae.base.chunks import chunks

# A stored vocabulary fits only the rules that made it: a change to them needs a new version.
TOKENIZER_VERSION = 1

# Scripts written without spaces are read a character at a time, with its marks.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]\pM*"
_STANDS_ALONE = rf"{_UNSPACED}|[\pP\pS]"


def split_words(texts: tf.Tensor) -> tf.RaggedTensor:
    """NFKC-normalise and case-fold each text, and split it into words and punctuation marks."""
    # Replaces invalid bytes, which a client of the server can send.
    texts = tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8")
    # Only plain spaces may reach WhitespaceTokenizer: it leaves part of a wider one in the word.
    texts = tf.strings.regex_replace(texts, r"[\p{Cc}\pZ\x{200B}]", " ")
    texts = tf.strings.regex_replace(tf_text.case_fold_utf8(texts), _STANDS_ALONE, r" \0 ")
    return tf_text.WhitespaceTokenizer().tokenize(texts)


def split_documents(texts: Iterable[str]) -> Iterator[list[str]]:
    """The words of each text, as every model sees them."""
    for chunk in chunks(texts):
        for words in split_words(tf.constant(chunk)).numpy():
            yield [word.decode() for word in words]


class Tokenizer(tf.Module):
    """Turns texts into ragged token ids. `words[i]` has the id `i + RESERVED_TOKENS`."""

    def __init__(self, words: Sequence[str]) -> None:
        super().__init__()
        ids = tf.range(len(words), dtype=tf.int64) + RESERVED_TOKENS
        initializer = tf.lookup.KeyValueTensorInitializer(tf.constant(words, tf.string), ids)
        self.table = tf.lookup.StaticHashTable(initializer, UNKNOWN_ID)

    def __call__(self, texts: tf.Tensor) -> tf.RaggedTensor:
        return self.look_up(split_words(texts))

    def look_up(self, words: tf.RaggedTensor) -> tf.RaggedTensor:
        return words.with_flat_values(tf.cast(self.table.lookup(words.flat_values), tf.int32))
