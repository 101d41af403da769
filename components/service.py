"""What a pipeline's folder has in service, and had before. Nothing here imports TensorFlow."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ssvae.base.errors import InputError
from ssvae.base.files import scratch_folder
from ssvae.storage.manifest import MANIFEST_NAME, Contents
from ssvae_tfx.components import layout

DEFAULT_KEEP = 3
_WITHDRAWN = "withdrawn"  # a file in the folder of a model that a rollback took out of service


@dataclass(frozen=True)
class Service:
    root: Path

    @property
    def model(self) -> Path:
        return self.root / layout.MODEL

    @property
    def serving(self) -> Path:
        return self.root / layout.SERVING

    @property
    def versions(self) -> dict[int, Path]:
        return _numbered(self.serving)

    @property
    def history(self) -> dict[int, Path]:
        """The folders of earlier models, oldest first, by the last version that each had."""
        return _numbered(self.root / layout.HISTORY)

    @property
    def withdrawn(self) -> dict[int, Path]:
        return {key: path for key, path in self.history.items() if (path / _WITHDRAWN).exists()}

    @property
    def version(self) -> int:
        """Of the model in service, whose export may have been deleted. 0 before the first push."""
        is_there = (self.model / MANIFEST_NAME).exists()
        return max(self.versions, default=max(self.history, default=0) + is_there)

    def archive(self, withdraw: bool = False) -> None:
        """Copies the model that is about to be replaced, with its rules and its report."""
        if contents_of(self.model) is None:
            return
        target = self.root / layout.HISTORY / str(self.version)
        if not target.exists():  # It does after a push that was cut off.
            with scratch_folder(target.parent) as scratch:
                shutil.copytree(self.model, scratch / "copy", ignore=shutil.ignore_patterns(".*"))
                (scratch / "copy").rename(target)
        if withdraw:
            (target / _WITHDRAWN).touch()

    def prune(self, keep: int) -> None:
        """Deletes all but the last `keep` earlier models, and the exports up to theirs."""
        for number, folder in list(self.history.items())[:-keep]:
            for export in (path for key, path in self.versions.items() if key <= number):
                delete(export)
            delete(folder)


def contents_of(folder: Path) -> Contents | None:
    """None if there is no model, or a damaged one that `--replace` is to replace."""
    with suppress(InputError):
        return Contents.read(folder)
    return None


def delete(folder: Path) -> None:
    """All at once, since a server or a later run would take a part of it for the whole."""
    with scratch_folder(folder.parent) as scratch:
        folder.rename(scratch / "deleted")


def _numbered(base: Path) -> dict[int, Path]:
    return dict(sorted((int(path.name), path) for path in base.glob("*") if path.name.isdecimal()))
