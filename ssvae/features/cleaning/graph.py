"""`runtime.cleaner` in TensorFlow's own long-standing ops, for a SavedModel and for Transform."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import numpy as np
import tensorflow as tf

from ssvae.features.network_inputs import TEXTS, compiled
from ssvae.runtime import cleaner as twin
from ssvae.runtime.cleaner import Cleaner, Rule, Step

_NOT_LETTERS = "[" + "".join(rf"\x{code:02x}" for code in twin.NOT_LETTERS) + "]+"
_POWERS = [pow(256, place, twin.PRIME) for place in range(twin.MAX_KEY_BYTES)]
_DIGITS = [max("0123456789abcdef".find(chr(code).lower()), 0) for code in range(128)]

Change = Callable[[tf.Tensor], tf.Tensor]


@lru_cache(maxsize=4)
def cleaning_graph(cleaner: Cleaner) -> Change:
    """From a batch of texts to the same, cleaned. Models share it, since tracing is slow."""
    if not cleaner.steps:
        return tf.identity
    spacing = compiled(partial(_rewritten, rules=cleaner.spacing), TEXTS)

    def after(step: Step, texts: tf.Tensor) -> tf.Tensor:
        results = _rewritten(texts, step.rules)
        if step.name == twin.ENTITIES:
            results = _rewritten(results, [(twin.ENTITY, rf"{twin.CUT}\0{twin.CUT}")])
            results = _by_pieces(results, partial(_decoded, dict(cleaner.entities)))
        elif step.name == twin.BOILERPLATE:
            results = _by_pieces(results, partial(_unless_among, cleaner.boilerplate))
        results = spacing(results)
        is_undone = _has(results, step.too_little) if step.too_little else False
        if step.subject:
            is_undone |= _has(texts, step.subject) & _has(results, twin.ONE_LINE)
        return tf.where(is_undone, texts, results)

    def clean(texts: tf.Tensor) -> tf.Tensor:
        # A client of the server can send invalid bytes, which no pattern would match.
        spaced = cleaned = spacing(tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8"))
        for step in cleaner.steps:
            cleaned = _where(_has(cleaned, step.clue), partial(after, step), cleaned)
        return tf.where(cleaned == spaced, texts, cleaned)

    return compiled(clean, TEXTS)


def _has(texts: tf.Tensor, pattern: str) -> tf.Tensor:
    return tf.strings.regex_full_match(texts, rf"\C*(?:{pattern})\C*")


def _rewritten(texts: tf.Tensor, rules: Sequence[Rule]) -> tf.Tensor:
    for pattern, replacement in rules:
        texts = tf.strings.regex_replace(texts, pattern, replacement)
    return texts


def _where(chosen: tf.Tensor, change: Change, texts: tf.Tensor) -> tf.Tensor:
    """Only the chosen texts cost any work."""
    parts = tf.cast(chosen, tf.int32)
    others, own = tf.dynamic_partition(texts, parts, 2)
    places = tf.dynamic_partition(tf.range(tf.size(texts)), parts, 2)
    return tf.ensure_shape(tf.dynamic_stitch(places, [others, change(own)]), [None])


def _by_pieces(texts: tf.Tensor, change: Change) -> tf.Tensor:
    places, pieces, _ = tf.raw_ops.StringSplitV2(input=texts, sep=twin.CUT)
    return tf.strings.unsorted_segment_join(change(pieces), places[:, 0], tf.size(texts))


def _decoded(named: dict[str, str], pieces: tf.Tensor) -> tf.Tensor:
    def by_name(entities: tf.Tensor) -> tf.Tensor:
        keys = {twin.fingerprint(name.encode()): name for name in named}
        names = [keys[key] for key in sorted(keys)]
        places = _nearest(sorted(keys), _fingerprints(entities))
        characters = tf.gather([named[name] for name in names], places)
        return tf.where(tf.gather(names, places) == entities, characters, entities)

    def by_number(entities: tf.Tensor) -> tf.Tensor:
        bases = tf.where(_has(entities, "[xX]"), np.int64(16), np.int64(10))
        digits, places, rows = _bytes_of(_rewritten(entities, [("[&#xX;]", "")]))
        values = tf.gather(np.array(_DIGITS, np.int64), digits) * tf.gather(bases, rows) ** places
        codes = tf.math.unsorted_segment_sum(values, rows, tf.size(entities))[:, None]
        lows, tops = np.array(twin.CHARACTERS, np.int64).T
        is_character = tf.reduce_any((lows <= codes) & (codes <= tops), axis=1)
        return tf.raw_ops.UnicodeEncode(
            input_values=tf.cast(tf.where(is_character, codes[:, 0], ord(" ")), tf.int32),
            input_splits=tf.range(tf.size(entities) + 1),
            output_encoding="UTF-8",
        )

    def decode(entities: tf.Tensor) -> tf.Tensor:
        entities = by_name(entities)
        return _where(_has(entities, "&#"), by_number, entities)

    return _where(tf.strings.regex_full_match(pieces, twin.ENTITY), decode, pieces)


def _unless_among(known: Sequence[int], sentences: tf.Tensor) -> tf.Tensor:
    keys = _fingerprints(_rewritten(sentences, [(twin.ADDRESS, ""), (_NOT_LETTERS, "")]))
    return tf.where(
        tf.gather(np.array(known, np.int64), _nearest(known, keys)) == keys, "", sentences
    )


def _nearest(rising: Sequence[int], keys: tf.Tensor) -> tf.Tensor:
    """Where each key is, if it is there. A lookup table would need tracking and initialising."""
    return tf.minimum(tf.searchsorted(np.array(rising, np.int64), keys), len(rising) - 1)


def _fingerprints(keys: tf.Tensor) -> tf.Tensor:
    values, places, rows = _bytes_of(tf.strings.substr(keys, 0, twin.MAX_KEY_BYTES))
    terms = values * tf.gather(np.array(_POWERS, np.int64), places)
    return tf.math.unsorted_segment_sum(terms, rows, tf.size(keys)) % twin.PRIME


def _bytes_of(texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Every byte, how many follow it in its text, and which text that is."""
    lengths = tf.cast(tf.strings.length(texts), tf.int64)
    values = tf.cast(tf.io.decode_raw(tf.strings.reduce_join(texts), tf.uint8), tf.int64)
    ends, places = tf.cumsum(lengths), tf.range(tf.size(values, tf.int64))
    rows = tf.searchsorted(ends, places, side="right")
    return values, tf.gather(ends, rows) - places - 1, rows
