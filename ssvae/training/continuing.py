"""The vocabulary of a model that continues from an earlier one."""

from pathlib import Path

import numpy as np

from keras_models.tokens import RESERVED_TOKENS
from ssvae.data.relabeling import renamed
from ssvae.features.rare_words import HASH_MARK, is_hashed
from ssvae.features.tokenizer import PRIVATE_VERSION, hashed, respelt
from ssvae.models.model import Model
from ssvae.settings.tree import Settings, resolved
from ssvae.storage.folder import load_model
from ssvae.storage.manifest import Contents
from ssvae.training.corpus import Corpus


def continue_from(folder: Path, corpus: Corpus, settings: Settings) -> tuple[Corpus, Model]:
    """The corpus with the earlier model's words added, and that model.

    A word or a class has the same name in both, so that its weights can be carried over; classes
    that merge share one. The earlier model is good for nothing else.
    """
    manifest, _, earlier_words = Contents.read(folder)
    is_private = manifest.tokenizer_version >= PRIVATE_VERSION
    words = corpus.words
    if is_private:
        known = set(earlier_words)
        pairs = zip(corpus.spellings, words, strict=True)
        words = [spelling if spelling in known else entry for spelling, entry in pairs]
        now_common = [word for word in words if not (is_hashed(word) or word in known)]
        spelt_out = dict(zip(hashed(now_common), now_common, strict=True))
        entries: list[str | None] = [spelt_out.get(entry, entry) for entry in earlier_words]
    else:
        entries = _private_entries(earlier_words, corpus)

    taken = {None, *words}
    added = [str(entry) for entry in dict.fromkeys(entries) if entry not in taken]
    added = added[: max(settings.words_kept - len(words), 0)]
    if not is_private:
        # Their ties were in the order of their spellings. The network still gets the commonest.
        room = max(resolved(settings.text.vocabulary_size) - len(words), 0)
        added = sorted(added[:room]) + sorted(added[room:])

    earlier = load_model(folder, words=_distinct(entries))
    relabeling = settings.relabel or {}
    earlier.record = earlier.record.relabeled(relabeling)
    for each in filter(None, (earlier, earlier.neural)):
        each.classes = [renamed(name, relabeling) for name in manifest.classes]
    if not is_private and manifest.settings.vectors is not None:
        _forget_vectors(earlier)
    return corpus.with_words([*words, *added]), earlier


def _private_entries(earlier_words: list[str], corpus: Corpus) -> list[str | None]:
    """Nothing tells which words of an old tokeniser were private, so only `corpus` can clear one.

    Digits may be a group of a long number, and are too few for a hash to hide.
    """
    entry_of = dict(zip(corpus.spellings, corpus.words, strict=True))
    words = [word or "" for word in respelt(earlier_words)]
    return [
        entry_of.get(word, entry if word and not any(map(str.isdecimal, word)) else None)
        for word, entry in zip(words, hashed(words), strict=True)
    ]


def _distinct(entries: list[str | None]) -> list[str]:
    """Every id stays. One that is dropped, or merges with a commoner one, matches no entry."""
    first_with: dict[str | None, int] = {None: -1}
    return [
        str(entry) if first_with.setdefault(entry, index) == index else f"{HASH_MARK}-{index}"
        for index, entry in enumerate(entries)
    ]


def _forget_vectors(earlier: Model) -> None:
    """A pretrained vector would tell which word is behind a hash."""
    if (neural := earlier.neural) is not None and not neural.reads_bags:
        table = neural.network.embedding.embeddings
        kept = [True] * RESERVED_TOKENS + [not is_hashed(word) for word in neural.words]
        table.assign(table.numpy() * np.array(kept)[:, None])
