"""The one tokeniser. It is all graph ops, so that training and serving cannot differ."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import tensorflow as tf
import tensorflow_text as tf_text

from keras_models.tokens import RESERVED_TOKENS, UNKNOWN_ID
from ssvae.base.chunks import chunks
from ssvae.features.mark_runs import cut_mark_runs
from ssvae.features.masks import ADDRESS, NUMBER, UNSPACED_SCRIPTS, masks
from ssvae.features.network_inputs import TEXTS, compiled
from ssvae.features.rare_words import HASH_BUCKETS, HASH_MARK, MAX_HASHED_BYTES, is_hashed

# A stored vocabulary fits only the rules that made it: a change to them needs a new version.
# Version 2 folds Turkish's two i's, and drops Arabic's and Hebrew's optional marks.
# Version 3 masks addresses and long numbers, and its vocabularies hash their rare words.
TOKENIZER_VERSION = 3
PRIVATE_VERSION = 3

# Scripts written without spaces are read a character at a time, with its marks.
UNSPACED = rf"[{UNSPACED_SCRIPTS}]\pM*"
_STANDS_ALONE = rf"{UNSPACED}|[\pP\pS]"
# Arabic's vowel marks, Quranic signs and tatweel; Hebrew's points and accents.
OPTIONAL_MARKS = (
    r"[\x{610}-\x{61A}\x{640}\x{64B}-\x{65F}\x{670}\x{6D6}-\x{6DC}\x{6DF}-\x{6E8}\x{6EA}-\x{6ED}"
    r"\x{8D3}-\x{8E1}\x{8E3}-\x{8FF}\x{591}-\x{5BD}\x{5BF}\x{5C1}\x{5C2}\x{5C4}\x{5C5}\x{5C7}]+"
)
# Case folding makes i of I, whose Turkish small letter is ı; and of İ, an i with a second dot.
_OTHER_I = r"[iı]\x{307}|ı"
_SIGNS = (ADDRESS, NUMBER)


def split_words(texts: tf.Tensor, version: int = TOKENIZER_VERSION) -> tf.RaggedTensor:
    """NFKC-normalise and case-fold each text, and split it into words and punctuation marks."""
    return _splitter(version)(texts)


@cache
def _splitter(version: int) -> Callable[[tf.Tensor], tf.RaggedTensor]:
    """Every model's graph calls this one, since tracing it is slow."""
    return compiled(lambda texts: _split(texts, version), TEXTS)


def _split(texts: tf.Tensor, version: int) -> tf.RaggedTensor:
    # Replaces invalid bytes, which a client of the server can send.
    texts = tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8")
    # Only plain spaces may reach WhitespaceTokenizer: it leaves part of a wider one in the word.
    texts = with_plain_spaces(texts)
    # This also drops soft hyphens, joiners such as Persian's ZWNJ, and direction marks.
    texts = tf_text.case_fold_utf8(cut_mark_runs(texts))
    if version >= 2:
        texts = tf.strings.regex_replace(texts, OPTIONAL_MARKS, "")
        texts = tf.strings.regex_replace(texts, _OTHER_I, "i")
    if version >= PRIVATE_VERSION:
        for mask in masks():
            texts = tf.strings.regex_replace(texts, mask.pattern, f" {mask.sign} ")
    texts = tf.strings.regex_replace(texts, _STANDS_ALONE, r" \0 ")
    return tf_text.WhitespaceTokenizer().tokenize(texts)


def with_plain_spaces(texts: tf.Tensor) -> tf.Tensor:
    return tf.strings.regex_replace(texts, r"[\p{Cc}\pZ\x{200B}]", " ")


def split_documents(texts: Iterable[str], version: int = TOKENIZER_VERSION) -> Iterator[list[str]]:
    """The words of each text, as every model sees them."""
    for chunk in chunks(texts):
        for words in split_words(tf.constant(chunk), version).numpy():
            yield [word.decode() for word in words]


def joined(words: tf.RaggedTensor) -> tf.Tensor:
    """Each text's words, with spaces between them."""
    # `reduce_join` gives the same, and takes a third of a second to trace.
    return tf.strings.unsorted_segment_join(words.values, words.value_rowids(), words.nrows(), " ")


def respelt(words: Sequence[str]) -> list[str | None]:
    """Each word of another vocabulary as this tokeniser spells it.

    Several may become the same word. One that is masked, or was only marks, becomes None.
    """
    return [
        parts[0] if len(parts) == 1 and (parts == [word] or parts[0] not in _SIGNS) else None
        for word, parts in zip(words, split_documents(words), strict=True)
    ]


def hash_entries(words: tf.Tensor) -> tf.Tensor:
    """What a vocabulary holds in place of each word, if it is rare."""
    return HASH_MARK + tf.strings.as_string(_buckets(words))


def hashed(words: Sequence[str] | Sequence[bytes]) -> list[str]:
    return [entry.decode() for entry in hash_entries(tf.constant(words, tf.string)).numpy()]


def _buckets(words: tf.Tensor) -> tf.Tensor:
    starts = tf.strings.substr(words, 0, MAX_HASHED_BYTES)
    return tf.strings.to_hash_bucket_fast(starts, HASH_BUCKETS)


class Tokenizer(tf.Module):
    """Turns texts into ragged token ids. `words[i]` has the id `i + RESERVED_TOKENS`.

    A word that is not among them is looked up by its hash.
    """

    def __init__(self, words: Sequence[str], version: int = TOKENIZER_VERSION) -> None:
        super().__init__()
        self.version = version
        ids = {word: at for at, word in enumerate(words, RESERVED_TOKENS)}
        self.table = _table(ids, tf.string)
        buckets = {int(word): at for word, at in ids.items() if is_hashed(word)}
        self.hashed_table = _table(buckets, tf.int64) if buckets else None

    def __call__(self, texts: tf.Tensor) -> tf.RaggedTensor:
        return self.look_up(split_words(texts, self.version))

    def look_up(self, words: tf.RaggedTensor) -> tf.RaggedTensor:
        return words.with_flat_values(self.ids_of(words.flat_values))

    def ids_of(self, words: tf.Tensor) -> tf.Tensor:
        ids = self.table.lookup(words)
        if self.hashed_table is not None:
            by_hash = self.hashed_table.lookup(_buckets(words))
            ids = tf.where(tf.equal(ids, UNKNOWN_ID), by_hash, ids)
        return tf.cast(ids, tf.int32)


def _table(ids: dict[Any, int], key_type: tf.DType) -> tf.lookup.StaticHashTable:
    keys, values = tf.constant(list(ids), key_type), tf.constant(list(ids.values()), tf.int64)
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), UNKNOWN_ID)
