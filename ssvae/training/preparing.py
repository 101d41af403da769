"""Reads what the settings point to on this machine, and resolves them. It needs no TensorFlow."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ssvae.base.errors import InputError
from ssvae.data.examples import DataSummary, Example
from ssvae.data.relabeling import combined
from ssvae.features.cleaning.learning import learn_cleaner
from ssvae.features.encoder.spec import read_spec
from ssvae.features.word_vectors import vector_width
from ssvae.runtime.cleaner import Cleaner
from ssvae.settings.sizing import Earlier, relabeled, resolve
from ssvae.settings.tree import Settings
from ssvae.storage.manifest import read_cleaner, read_manifest, read_record


def with_relabeling(settings: Settings, replaced: Path | None = None) -> Settings:
    """With the relabellings that the `replaced` model, and the one to continue from, remember.

    The data must then be read with the result's `relabel`.
    """
    remembered = []
    for folder in (Path(each) for each in (settings.start_from, replaced) if each):
        with suppress(InputError):  # There is no model, or a damaged one.
            remembered.append(read_manifest(folder).settings.relabel or {})
    relabeling = combined(*remembered, settings.relabel or {})
    return relabeled(settings, relabeling) if relabeling else settings


def cleaner_for(examples: Iterable[Example], settings: Settings) -> Cleaner:
    """How a model that is trained on `examples` will clean its texts."""
    if settings.raw_text:
        return Cleaner()
    if settings.ignores_unlabeled:
        examples = (row for row in examples if row.label is not None)
    folder = None if settings.start_from is None else Path(settings.start_from)
    return learn_cleaner(examples, read_cleaner(folder, read_manifest(folder)) if folder else None)


def prepare(settings: Settings, summary: DataSummary) -> Settings:
    """Raises InputError for whatever cannot be trained. It downloads nothing."""
    earlier = None
    if settings.start_from is not None:
        manifest = read_manifest(Path(settings.start_from))
        multi_label = manifest.multi_label if manifest.classes else None
        record = read_record(Path(settings.start_from), manifest)
        fit = record.ensemble
        uses_network = bool(fit and fit.network and fit.network.kept)
        has_own = manifest.classifier is not None
        before = relabeled(manifest.settings, settings.relabel or {})
        earlier = Earlier(before, multi_label, has_own, uses_network, bool(record.warnings))
    width = None if settings.vectors is None else vector_width(settings.vectors)
    settings = resolve(settings, summary, earlier, width)
    if (name := settings.named_encoder) and Path(name).is_dir():
        read_spec(name, settings.auto.prefix)
    return settings
