"""The model's side of a session: it reads the texts, refits, and says what to label next."""

import time
from collections.abc import Generator, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, TextIO

from ssvae.base.chunks import chunks
from ssvae.base.errors import InputError
from ssvae.base.wording import counted
from ssvae.clustering.text_map import TextMap
from ssvae.data.examples import DataSummary, Example, text_hash
from ssvae.evaluation.retraining import carry_rules, earlier_rules
from ssvae.features.encoder.cache import CachedEncoder
from ssvae.labeling.advice import TOO_FEW_CLASSES, Advice, Group, Job, News, Status
from ssvae.labeling.advising import Adviser, as_groups
from ssvae.labeling.state import State
from ssvae.models.model import Model
from ssvae.report import training_report
from ssvae.runtime.cleaner import Cleaner
from ssvae.settings.tree import Settings
from ssvae.storage.folder import save_model
from ssvae.training.encoder_choice import with_encoder
from ssvae.training.preparing import cleaner_for, prepare
from ssvae.training.routine import train_on_examples

# Between two fits, while the encoder has texts left to read.
READING_SECONDS = 10
READ_AT_ONCE = 64
# Fewer texts, of many, give poor groups. They are grouped again each time that they double.
MIN_TO_GROUP = 1000


class Learner:
    """A model learns from the texts that its encoder has read so far, so the first comes early.

    Args:
        settings: Of the default model, not yet resolved.
        folder: Where the model is saved.
        record: Fields for its `Record`.
        terminal: For what is said of the encoder's download.
    """

    def __init__(
        self, settings: Settings, folder: Path, record: Mapping[str, Any], terminal: TextIO | None
    ) -> None:
        self.settings, self.folder, self.record, self.terminal = settings, folder, record, terminal
        self.model: Model | None = None
        self._warnings: list[str] | None = None  # of the encoder, once that is settled
        self._cleaner = Cleaner()
        self._cached: set[str] = set()
        self._due = MIN_TO_GROUP  # the size at which the pool is next grouped
        self._is_whole = False  # whether all of it has been
        self._fitted: tuple[Any, ...] | None = None
        self._unsaved: Adviser | None = None
        self._saved: int | None = None

    def step(self, job: Job) -> Iterator[News]:
        """Does the next piece of work. It ends with a `Status`, which is busy if there is more."""
        try:
            yield from self._step(job)
        except (InputError, OSError) as error:
            yield Status(f"No model: {error}", False, self._saved)

    def _step(self, job: Job) -> Iterator[News]:
        state = job.state
        if self._warnings is None:
            yield self._busy("Loading the encoder")
            texts = [*job.pool.values(), *(entry.text for entry in state.labels.values())]
            self._cleaner = cleaner_for((Example(text, None) for text in texts), self.settings)
            self.settings, self._warnings = with_encoder(
                self.settings, self._cleaner(texts), len(state.labels), len(job.pool), self.terminal
            )
        pool = yield from self._read(job.pool)
        is_whole = len(pool) == len(job.pool)
        if has_grown := not self._is_whole and (is_whole or len(pool) >= self._due):
            self._due, self._is_whole = 2 * len(pool), is_whole
            yield self._busy("Grouping the texts")
            yield self._groups(pool) if pool else []

        fitted = state.labels, state.classes, state.multi_label
        if has_grown or fitted != self._fitted:
            self.model = self._unsaved = self._fitted = None
            if len(state.classes) >= 2:
                yield self._busy(f"Learning from {counted(len(state.labels), 'label')}")
                self.model = fit(state, list(pool.values()), self.settings)
                self.model.record.warnings += self._warnings
                self._cleaner = self.model.cleaner
                self._unsaved = Adviser(self.model, state, pool)
            yield self._unsaved.advice if self._unsaved else Advice()
            self._fitted = fitted
        elif self.model and self._unsaved:
            # Only in a pause, since new labels matter more.
            yield self._busy("Saving the model")
            self._save(self.model)
            self._saved, adviser, self._unsaved = len(state.labels), self._unsaved, None
            yield adviser.with_misfits()

        if self._unsaved or not is_whole:
            yield self._busy("Saving the model" if is_whole else "Reading the texts")
        else:
            message = "The model is up to date" if self.model else TOO_FEW_CLASSES
            yield Status(message, False, self._saved)

    def _busy(self, message: str) -> Status:
        return Status(message, True, self._saved)

    @cached_property
    def _encoder(self) -> CachedEncoder | None:
        name, auto = self.settings.named_encoder, self.settings.auto
        return CachedEncoder.pretrained(name, auto.prefix, auto.layers, auto.int8) if name else None

    def _read(self, pool: Mapping[str, str]) -> Generator[Status, None, dict[str, str]]:
        """Gives the texts whose vectors are in the cache by now."""
        if self._encoder is None:
            return dict(pool)
        deadline = time.monotonic() + READING_SECONDS
        unread = [key for key in pool if key not in self._cached]
        for at, keys in enumerate(chunks(unread, READ_AT_ONCE)):
            if len(unread) > READ_AT_ONCE:
                done = len(pool) - len(unread) + at * READ_AT_ONCE
                yield self._busy(f"Reading the texts: {done:,} of {len(pool):,}")
            self._encoder(self._cleaner(pool[key] for key in keys))
            self._cached.update(keys)
            if time.monotonic() > deadline:
                break
        return {key: text for key, text in pool.items() if key in self._cached}

    def _groups(self, pool: Mapping[str, str]) -> list[Group]:
        texts = self._cleaner(pool.values())
        text_map = TextMap(texts, self._encoder(texts) if self._encoder else None)
        return as_groups(text_map.clusters(), list(pool))

    def _save(self, model: Model) -> None:
        def with_earlier_rules(model: Model) -> Model:
            carried = carry_rules(model, earlier_rules(self.folder, None))
            if self.terminal and (warnings := carried.warnings()):
                print(*warnings, sep="\n", file=self.terminal)
            return model.with_rules(carried.rulebook)

        model.record = model.record.updated(**self.record)
        model.report = training_report(model)
        save_model(model, self.folder, with_earlier_rules)


def fit(state: State, unlabeled: list[str], settings: Settings) -> Model:
    """As `ssvae train` does with labels.csv, but for fine-tuning, which takes minutes."""
    entries = state.labels.values()
    examples = [Example(entry.text, state.label(entry)) for entry in entries]
    examples += (Example(text, None) for text in unlabeled)
    summary = DataSummary.of(example.label for example in examples)
    auto = settings.auto.model_copy(update={"classes": state.listed_classes, "fine_tune": False})
    relabel = state.relabeling(settings.relabel or {}) or None
    settings = settings.model_copy(update={"auto": auto, "relabel": relabel})
    suggested = [text_hash(entry.text) for entry in entries if entry.suggested]
    return train_on_examples(examples, prepare(settings, summary), suggested=suggested)
