"""What a run writes as it goes, so that the same command can carry on after a stop."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np

from ssvae.base.cluster import place
from ssvae.base.errors import DivergedError, InputError
from ssvae.base.files import replacing
from ssvae.models.model import Model
from ssvae.storage.folder import save_model
from ssvae.training import devices

STAGES = ("fine-tuning", "self-training", "pre-training", "training")
FINE_TUNING, SELF_TRAINING, PRETRAINING, TRAINING = STAGES
BEST = "best"


class State(NamedTuple):
    facts: dict[str, Any]  # anything that JSON holds
    arrays: dict[str, list[np.ndarray]]


class Checkpoints:
    """One file for each stage. Without a `folder`, nothing is written.

    A file counts only if it has the same `fingerprint`, of the run's data and settings.
    """

    def __init__(self, folder: Path | None, fingerprint: str, seconds: float, started: float):
        self.folder = folder
        self.fingerprint = fingerprint
        self.seconds = seconds
        self.saved_at = started
        self.found = {stage: state for stage in STAGES if (state := self._read(stage))}
        self.spent = max((state.facts["spent"] for state in self.found.values()), default=0.0)
        self.started = started - self.spent
        if devices.agreed(self.spent) != self.spent:
            raise InputError(f"to resume, all workers need the same {folder}: share or delete it")

    def offer(self, stage: str, state: Callable[[], State], at_once: bool = False) -> None:
        """Saves `state()`, if the last save was long enough ago."""
        if self.folder is None or not (at_once or devices.now() - self.saved_at >= self.seconds):
            return
        facts, arrays = state()
        facts |= {"fingerprint": self.fingerprint, "spent": devices.now() - self.started}
        index = json.dumps([facts, {name: len(values) for name, values in arrays.items()}])
        named: dict[str, Any] = {
            f"{name}.{number}": value
            for name, values in arrays.items()
            for number, value in enumerate(values)
        }
        if place().is_chief:
            with replacing(self.folder / f"{stage}.npz") as draft:
                np.savez(draft, index=index, **named)
                draft.chmod(0o600)
        self.saved_at = devices.now()

    @contextmanager
    def keeping_best(self, model: Model) -> Iterator[None]:
        """If training diverges, saves `model`, to which `Run` has given back its best weights."""
        try:
            yield
        except DivergedError as error:
            has_learnt = model.record.history or model.record.ensemble
            if self.folder is None or not place().is_chief or not has_learnt:
                raise
            save_model(model, self.folder / BEST)
            kept = self.folder.resolve() / BEST
            raise DivergedError(f"{error}. The best model so far is in {kept}") from None

    def _read(self, stage: str) -> State | None:
        if self.folder is None:
            return None
        try:
            with np.load(self.folder / f"{stage}.npz") as file:
                facts, counts = json.loads(file["index"].item())
                if facts["fingerprint"] != self.fingerprint:
                    return None
                arrays = {
                    name: [file[f"{name}.{number}"] for number in range(count)]
                    for name, count in counts.items()
                }
                return State(facts, arrays)
        except (FileNotFoundError, BadZipFile, EOFError, KeyError, ValueError):
            return None  # A damaged checkpoint costs only the time to train again.
