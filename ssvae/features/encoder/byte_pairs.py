"""GPT-2's byte-pair tokeniser, which ModernBERT has, in ops that any TF Serving can run."""

import re

import numpy as np
import tensorflow as tf
import tensorflow_text as tf_text

from ssvae.features.encoder.spec import BytePairRules, EncoderSpec
from ssvae.features.mark_runs import cut_mark_runs
from ssvae.runtime.pieces import CHARACTERS_A_TOKEN, CUT, MAX_MERGED_BYTES

SPACE = r"\t-\r\x{85}\pZ"
# GPT-2's pattern also looks ahead, so that a word takes the last space before it. RE2 cannot, and
# is given a cut there instead.
_LAST_SPACE = rf"[{SPACE}][^{SPACE}]"
_WORD = rf"'(?:s|t|re|ve|m|ll|d)| ?\pL+| ?\pN+| ?[^{SPACE}\pL\pN{CUT}]+|[{SPACE}]+"


class BytePairs(tf.Module):
    """Turns texts into ragged ids: `[CLS]`, as many pieces as the encoder reads, and `[SEP]`."""

    def __init__(self, spec: EncoderSpec, rules: BytePairRules) -> None:
        super().__init__()
        self._prefix, self._rules = spec.prefix, rules
        self._room, self._size = spec.architecture.max_tokens - 2, len(spec.vocabulary)
        self._first, self._last = map(spec.vocabulary.index, (spec.first_token, spec.last_token))
        byte_ids, merges = merge_tables(spec, rules)
        keys = merges[:, 0] * self._size + merges[:, 1]
        self._byte_ids, self._merged = tf.constant(byte_ids), tf.constant(merges[:, 2])
        self._keys, self._ranks = tf.constant(np.sort(keys)), tf.constant(np.argsort(keys))
        added = {CUT: -1} | rules.added  # A table cannot be empty.
        ids = tf.constant(list(added.values()), tf.int64)
        self._added = tf.lookup.StaticHashTable(
            tf.lookup.KeyValueTensorInitializer(list(added), ids), -1
        )

    def __call__(self, texts: tf.Tensor) -> tf.RaggedTensor:
        words = self._words(texts)[:, : self._room]
        different, places = tf.unique(words.flat_values)
        pieces = words.with_flat_values(tf.gather(self._pieces(different), places))
        pieces = tf.cast(pieces.merge_dims(1, 2)[:, : self._room], tf.int32)
        column = tf.ones([pieces.nrows(), 1], tf.int32)
        return tf.concat([self._first * column, pieces, self._last * column], axis=1)

    def _words(self, texts: tf.Tensor) -> tf.RaggedTensor:
        replace = tf.strings.regex_replace
        texts = self._prefix + tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8")
        texts = tf.strings.substr(texts, 0, CHARACTERS_A_TOKEN * self._room, unit="UTF8_CHAR")
        texts = replace(texts, CUT, "\ufffd")
        if self._rules.composes:
            texts = tf_text.normalize_utf8(cut_mark_runs(texts), "NFC")
        parts = tf.strings.split(replace(texts, added_pattern(self._rules), rf"{CUT}\0{CUT}"), CUT)
        whole = parts.flat_values
        cut = replace(replace(whole, _LAST_SPACE, rf"{CUT}\0"), _WORD, rf"\0{CUT}")
        parts = parts.with_flat_values(tf.where(self._added[whole] >= 0, whole, cut))
        words = tf.strings.split(parts, CUT).merge_dims(1, 2)
        return tf.ragged.boolean_mask(words, tf.strings.length(words) > 0)

    def _pieces(self, words: tf.Tensor) -> tf.RaggedTensor:
        """In each round, every word merges its first pair of the lowest rank."""
        added = self._added[words]
        words = tf.where(added >= 0, " ", words)  # One byte, whose id is replaced at the end.
        places = tf.ragged.range(tf.strings.length(words))
        codes = tf.io.decode_raw(tf.strings.reduce_join(words), tf.uint8)
        ids = tf.gather(self._byte_ids, tf.cast(codes, tf.int32))
        runs = tf.cumsum(tf.cast(places.values % MAX_MERGED_BYTES == 0, tf.int64))
        none = tf.size(self._keys, tf.int64)

        def merge(_: tf.Tensor, ids: tf.Tensor, runs: tf.Tensor, owners: tf.Tensor) -> tuple:
            keys = ids * self._size + tf.roll(ids, -1, 0)
            found = tf.minimum(tf.searchsorted(self._keys, keys, out_type=tf.int64), none - 1)
            is_pair = (tf.gather(self._keys, found) == keys) & (runs == tf.pad(runs, [[0, 1]])[1:])
            ranks = tf.where(is_pair, tf.gather(self._ranks, found), none)
            count = tf.size(ids, tf.int64)
            order = ranks * count + tf.range(count)
            chosen = is_pair & (order == tf.gather(tf.math.segment_min(order, runs), runs))
            ids = tf.where(chosen, tf.gather(self._merged, ranks % none), ids)
            kept = tf.where(~tf.roll(chosen, 1, 0))[:, 0]
            return tf.reduce_any(chosen), *(tf.gather(each, kept) for each in (ids, runs, owners))

        _, ids, _, owners = tf.while_loop(
            lambda has_changed, *_: has_changed,
            merge,
            (tf.size(ids) > 0, ids, runs, places.value_rowids()),
            (tf.TensorShape([]), *[tf.TensorShape([None])] * 3),
        )
        ids = tf.where(tf.gather(added, owners) >= 0, tf.gather(added, owners), ids)
        return tf.RaggedTensor.from_value_rowids(ids, owners, places.nrows(), validate=False)


def added_pattern(rules: BytePairRules) -> str:
    """For RE2 or Python. It finds the tokens that are read whole, such as runs of spaces."""
    return "|".join(map(re.escape, sorted([CUT, *rules.added], key=len, reverse=True)))


def merge_tables(spec: EncoderSpec, rules: BytePairRules) -> tuple[np.ndarray, np.ndarray]:
    """Each byte's id; and by rank, the ids of two pieces and of what they make."""
    ids = {piece: index for index, piece in enumerate(spec.vocabulary)}
    # A piece spells a byte as its Latin-1 character, or if that is invisible, as one after those.
    visible = [*range(33, 127), *range(161, 173), *range(174, 256)]
    spare = iter(range(256, 512))
    letters = (chr(code if code in visible else next(spare)) for code in range(256))
    pairs = (merge.split(" ") for merge in rules.merges)
    return (
        np.array([ids.get(letter, ids[spec.unknown_token]) for letter in letters], np.int64),
        np.array([(ids[a], ids[b], ids[a + b]) for a, b in pairs], np.int64),
    )
