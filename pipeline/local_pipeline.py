"""The graph for this machine, with its cache and its metadata in the output folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tfx import v1 as tfx

from ssvae.base.files import check_no_pattern
from ssvae.data.reading import ReadOptions
from ssvae.settings.presets import make_settings
from ssvae.storage.manifest import MANIFEST_NAME
from ssvae_tfx.components import layout
from ssvae_tfx.components.fingerprints import hash_data, hash_files
from ssvae_tfx.components.service import DEFAULT_KEEP
from ssvae_tfx.components.splits import Sources
from ssvae_tfx.components.trainer import hashes_of_files
from ssvae_tfx.pipeline import lineage
from ssvae_tfx.pipeline.graph import Site, build_graph
from ssvae_tfx.pipeline.plan import Plan, Request, make_plan, with_its_encoder


def create_pipeline(
    data: Sequence[str | Path],
    out: str | Path,
    *,
    settings: Mapping[str, Any] | None = None,
    unlabeled: Sequence[str | Path] = (),
    eval_file: str | Path | None = None,
    read_options: Mapping[str, Any] | None = None,
    tune: bool = False,
    replace: bool = False,
    beam_args: Sequence[str] = (),
    keep: int = DEFAULT_KEEP,
) -> tfx.dsl.Pipeline:
    """The pipeline of `ssvae-pipeline run`, to give to a TFX runner. Create one for each run.

    `settings` is nested as in a settings file. `read_options` may have `text_column`,
    `label_column`, `group_column`, `label_separator`, `unlabeled_value`, `encoding`, `sheet`,
    `relabel`, `id_column` and `annotators`.
    `tune` adds a Tuner, and `replace` leaves out the comparison with the model in service. `keep`
    is the number of earlier models that stay in `out/history`. Bad input raises a `ValueError`.
    """
    check_no_pattern(Path(out), "TFX")
    sources = Sources(
        data=tuple(map(Path, data)),
        unlabeled=tuple(map(Path, unlabeled)),
        evaluation=(Path(eval_file),) if eval_file else (),
        options=ReadOptions(**(read_options or {})),
    )
    plan = make_plan(
        Request(sources, make_settings(settings or {}), Path(out), tune, replace, beam_args, keep)
    )
    return local_pipeline(with_its_encoder(plan, None), str(plan.request.out))


def local_pipeline(plan: Plan, root: str) -> tfx.dsl.Pipeline:
    """`root` is a path to the output folder, which the metadata will hold."""
    request = plan.request
    data_hash = hash_data([path for _, path in request.sources.roles])
    manifest = request.out / layout.MODEL / MANIFEST_NAME
    site = Site(
        root=root,
        push_root=str(request.out),
        # The artifacts, from Transform's graph. A fuller path would tie the cache to one place.
        workspace="../../..",
        patterns=[(role, str(path)) for role, path in request.sources.roles],
        # A trial's values are resolved as the user's would be.
        settings=request.settings if request.tune else plan.settings,
        file_hashes=hashes_of_files(plan.settings),
        data_hash=data_hash,
        span=lineage.span_of(data_hash, Path(root)),
        served_hash=hash_files([manifest]) if manifest.exists() else None,
        earlier_examples=lineage.pushed_examples(Path(root)),
    )
    connection = lineage.connection(Path(root))
    return build_graph(plan, site, enable_cache=True, metadata_connection_config=connection)
