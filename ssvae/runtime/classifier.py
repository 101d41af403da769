"""Texts in, and the rows of `ssvae predict` out."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import compress, islice
from pathlib import Path
from typing import Any

import numpy as np

from .cleaner import Cleaner
from .columns import joined
from .combining import combine, with_scope
from .encoder import Encoder, EncoderHead, OnnxEncoder
from .networks import BagNetwork, Outputs, SequenceNetwork
from .ngrams import Ngrams
from .rules import decide
from .weights import INDEX_NAME, Weights
from .words import Text, Vocabulary, WordSplitter

_KINDS = {"ngrams": Ngrams, "sequences": SequenceNetwork, "bags": BagNetwork}
_TEXTS_AT_ONCE, _CHARACTERS_AT_ONCE = 2048, 2**20
_SURROGATE = re.compile("[\ud800-\udfff]")


class Classifier:
    def __init__(
        self,
        index: dict[str, Any],
        weights_of: Callable[[str], Weights],
        encoder_of: Callable[[str, dict[str, Any], Weights], Encoder],
    ) -> None:
        """The functions take a base model's name, and are called only for those that count."""
        self._index = index
        self.classes: list[str] = index["classes"]
        self.multi_label: bool = index["multi_label"]
        self.has_scope = (index["combiner"] or index)["scope"] is not None

        def base_model(name: str) -> Any:
            config, weights = index["base_models"][name], weights_of(name)
            if config["kind"] == "encoder":
                return EncoderHead(encoder_of(name, config, weights), weights)
            return _KINDS[config["kind"]](config, weights)

        names = [*(index["combiner"]["weights"] if index["combiner"] else index["base_models"])]
        names += index["cascade"]["student"]["weights"] if index["cascade"] else ()
        self.base_models = {name: base_model(name) for name in names}
        self.cleaner = Cleaner.from_json(index["cleaner"])
        self._split = WordSplitter(index["tokenizer"])
        self._vocabulary = Vocabulary(index["words"])

    @classmethod
    def load(cls, folder: Path) -> "Classifier":
        """From the `weights` folder of an export."""
        index = json.loads((folder / INDEX_NAME).read_bytes())
        return cls(
            index,
            lambda name: Weights.mapped(folder / name, index["base_models"][name]["arrays"]),
            lambda _, config, weights: OnnxEncoder(config, weights),
        )

    def predict(
        self,
        texts: Iterable[str | Mapping[str, Any]],
        *,
        top_k: int | None = None,
        min_confidence: float = 0.0,
        in_scope: float = 0.0,
    ) -> list[dict[str, Any]]:
        """For each text: `text`, `prediction`, `confidence`, `probabilities` and `in_scope`.

        A text may come in parts, under the names of the columns that the model was trained on.
        `top_k` keeps the likeliest classes, in order. The prediction is None below either limit,
        and where a decision rule leaves the text unanswered.
        """
        if isinstance(texts, str | bytes | Mapping):
            raise TypeError("predict takes a list of texts: write predict([text])")
        if top_k is not None and top_k < 1:
            raise ValueError("top_k must be at least 1")
        if in_scope and not self.has_scope:
            raise ValueError("this model has no in_scope: an earlier version trained it")
        rows: list[dict[str, Any]] = []
        columns = self._index["columns"]
        remaining = (joined(each, columns) if isinstance(each, Mapping) else each for each in texts)
        while batch := list(_next_batch(remaining)):
            rows += self._rows(batch)
        for row in rows:
            if row["confidence"] < min_confidence or row.get("in_scope", 1) < in_scope:
                row["prediction"] = None
            if top_k:
                row["probabilities"] = dict(Counter(row["probabilities"]).most_common(top_k))
        return rows

    def scores(self, texts: Sequence[str]) -> Outputs:
        """The `outputs`, what `decide` makes of them, and the mask `chosen`."""
        outputs = self.outputs(texts)
        outputs |= decide(self._index["rules"], outputs["probabilities"], outputs.get("selected"))
        guesses = outputs.get("selected", outputs["best"][:, None] == np.arange(len(self.classes)))
        return outputs | {"chosen": guesses & outputs["answered"][:, None]}

    def outputs(self, texts: Sequence[str]) -> Outputs:
        """Before any rule: `probabilities`, perhaps `in_scope`, and a multi-label `selected`."""
        parts, remaining = [], iter(texts or [""])  # One empty text shows the outputs' shapes.
        while batch := list(map(self._read, _next_batch(remaining))):
            parts.append(self._outputs(batch))
        return {
            key: np.concatenate([each[key] for each in parts])[: len(texts)] for key in parts[0]
        }

    def _outputs(self, batch: list[Text]) -> Outputs:
        index = self._index
        if index["combiner"] is None:
            (network,) = self.base_models.values()
            return with_scope(index["scope"], network.outputs(batch), batch)
        if index["cascade"] is None:
            return self._combined(index["combiner"], batch)
        outputs = self._combined(index["cascade"]["student"], batch)
        confidence = decide((), outputs["probabilities"], outputs.get("selected"))["confidence"]
        if len(unsure := np.flatnonzero(confidence < np.float32(index["cascade"]["cut_off"]))):
            for key, values in self._combined(
                index["combiner"], [batch[i] for i in unsure]
            ).items():
                outputs[key][unsure] = values
        return outputs

    def _combined(self, combiner: dict[str, Any], batch: list[Text]) -> Outputs:
        logits = {name: self.base_models[name](batch) for name in combiner["weights"]}
        return combine(combiner, logits, self.multi_label)

    def _read(self, text: str) -> Text:
        if not isinstance(text, str):
            raise TypeError(f"a text must be a str, not {type(text).__name__}")
        text = self.cleaner.clean(_SURROGATE.sub("\ufffd", text))
        words = self._split(text)
        return Text(text, words, list(map(self._vocabulary.id_of, words)))

    def _rows(self, texts: list[str]) -> Iterator[dict[str, Any]]:
        outputs = self.scores(texts)
        chances = outputs["probabilities"]
        names = (list(compress(self.classes, mask)) for mask in outputs["chosen"].tolist())
        answers = zip(names, outputs["answered"], strict=True)
        columns = {
            "text": texts,
            "prediction": [
                (each if self.multi_label else each[0]) if is_given else None
                for each, is_given in answers
            ],
            "confidence": _short(outputs["confidence"]),
            "probabilities": [dict(zip(self.classes, row, strict=True)) for row in _short(chances)],
        }
        if self.has_scope:
            columns["in_scope"] = _short(outputs["in_scope"])
        return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def _next_batch(texts: Iterator[str]) -> Iterator[str]:
    characters = 0
    for text in islice(texts, _TEXTS_AT_ONCE):
        yield text
        characters += len(text) if isinstance(text, str) else 0
        if characters >= _CHARACTERS_AT_ONCE:
            return


def _short(values: np.ndarray) -> list[Any]:
    """Nested lists of numbers with the seven digits that a float32 is sure of."""
    exact = values.astype(np.float64)
    units = 10.0 ** (6 - np.floor(np.log10(np.maximum(exact, 1e-16))))
    return (np.round(exact * units) / units).tolist()
