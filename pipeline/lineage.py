"""What ML Metadata knows of a folder's earlier runs, and deleting the artifacts of old ones."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ml_metadata import MetadataStore
from tfx.dsl.compiler import constants
from tfx.orchestration import metadata

from ssvae.base.files import locked
from ssvae_tfx.components import layout
from ssvae_tfx.components.example_gen import DATA_HASH
from ssvae_tfx.components.service import delete


def connection(root: Path) -> Any:
    return metadata.sqlite_metadata_connection_config(
        str(root / layout.ARTIFACTS / layout.METADATA)
    )


def span_of(data_hash: str, root: Path) -> int:
    """Data that an earlier run read keeps its number, and other data takes the next."""
    with _store(root) as store:
        spans = {
            each.custom_properties[DATA_HASH].string_value: each.properties["span"].int_value
            for each in store.get_artifacts_by_type("Examples")
            if DATA_HASH in each.custom_properties
        }
    return spans.get(data_hash, max(spans.values(), default=0) + 1)


def pushed_examples(root: Path) -> str:
    """The URI of the rows of the last run that pushed. Empty if there are none."""
    with _store(root) as store:
        artifacts = _artifacts_of(store, _runs_that_pushed(store)[-1:])
    folders = (_folder(root, each) for each in artifacts)
    return next(
        (str(each) for each in folders if each.match("ExampleGen/*/*") and each.exists()), ""
    )


def prune_artifacts(out: str | Path) -> None:
    """Deletes a pipeline's artifacts, but for those of its last run and of the last that pushed.

    Artifacts hold the raw texts. `ssvae-pipeline run` does this itself; call it after a TFX runner
    has finished. The lineage stays in ML Metadata, with the state `DELETED`.

    Args:
        out: the pipeline's folder.

    Example:
        >>> tfx.orchestration.LocalDagRunner().run(ssvae_tfx.create_pipeline(files, "run"))
        >>> ssvae_tfx.prune_artifacts("run")
    """
    with locked(Path(out), wait=False):
        prune(Path(out))


def prune(root: Path) -> None:
    """It goes by the folders, since a stage that was cut off leaves some that the store lacks."""
    with _store(root) as store:
        runs = sorted(
            each.id for each in store.get_contexts_by_type(constants.PIPELINE_RUN_CONTEXT_TYPE_NAME)
        )
        kept = _artifacts_of(store, runs[-1:] + _runs_that_pushed(store)[-1:])
        needed = {_folder(root, each) for each in kept}
        old = [
            each
            for each in store.get_artifacts()
            if each.state != each.DELETED and _folder(root, each) not in needed
        ]
        for artifact in old:
            artifact.state = artifact.DELETED
        store.put_artifacts(old)  # First, so that the cache never offers one that is half gone.
        nodes = store.get_contexts_by_type(constants.NODE_CONTEXT_TYPE_NAME)
    for stage in (root / layout.ARTIFACTS / each.name.rpartition(".")[2] for each in nodes):
        shutil.rmtree(stage / ".system", ignore_errors=True)  # TFX's scratch space
        for folder in set(stage.glob("*/*")) - needed:
            if folder.name.isdecimal():
                delete(folder)


@contextmanager
def _store(root: Path) -> Iterator[MetadataStore]:
    """An empty one in memory if the folder has none, so that looking writes nothing."""
    config = connection(root)
    if not Path(config.sqlite.filename_uri).exists():
        config.fake_database.SetInParent()
    with metadata.Metadata(config) as handle:
        yield handle.store


def _runs_that_pushed(store: MetadataStore) -> list[int]:
    of_runs = store.get_contexts_by_type(constants.PIPELINE_RUN_CONTEXT_TYPE_NAME)
    contexts = {
        context.id
        for each in store.get_artifacts_by_type("PushedModel")
        if "pushed" in each.custom_properties and each.custom_properties["pushed"].int_value
        for context in store.get_contexts_by_artifact(each.id)
    }
    return sorted(contexts.intersection(run.id for run in of_runs))


def _artifacts_of(store: MetadataStore, runs: list[int]) -> list[Any]:
    """With those that the runs took from the cache."""
    return [artifact for run in runs for artifact in store.get_artifacts_by_context(run)]


def _folder(root: Path, artifact: Any) -> Path:
    """Its stage, output and number. The rest of its URI may be of where the folder once was."""
    return root.joinpath(layout.ARTIFACTS, *Path(artifact.uri).parts[-3:])
